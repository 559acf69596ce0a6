package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

var groupings = map[string]func(event.Run) string{
	"model":       func(run event.Run) string { return cmp.Or(run.Model, "none") },
	"channel":     func(run event.Run) string { return run.Channel },
	"failureKind": func(run event.Run) string { return cmp.Or(string(run.FailureKind), "none") },
}

func (a *app) reportCommand() *cobra.Command {
	var f ledgerFlags
	var by string
	command := &cobra.Command{
		Use:     "report",
		Short:   "Sum up outcomes, durations, tokens and cost",
		Example: "  mono-agent runs report --since 7d --by model",
		Args:    cobra.NoArgs,
		RunE: a.withLedger(&f, func(ledger replay.Ledger, _ []string) error {
			total, groups, err := ledger.Report(f.filter, groupings[by])
			if err != nil {
				return err
			}
			if a.json {
				a.out.json(map[string]any{"ok": true, "total": total, "by": by, "groups": groups})
				return nil
			}
			total.Group = "total"
			var rows [][]string
			for _, totals := range append(groups, total) {
				rows = append(rows, totalsRow(totals))
			}
			a.out.table([]string{"", "RUNS", "OK", "FAILED", "P50", "P95", "TOKENS", "COST"}, rows)
			return nil
		}),
	}
	f.addTo(command)
	choiceFlag(command, &by, "by", "one row for each", "model", "channel", "failureKind")
	return a.jsonFlag(command)
}

func totalsRow(t replay.Totals) []string {
	return []string{
		theme.Line(transcript.Route(t.Group), 40), strconv.Itoa(t.Runs), strconv.Itoa(t.Statuses[event.Succeeded]),
		strconv.Itoa(t.Statuses[event.Failed] + t.Statuses[event.Interrupted]), took(t.P50Ms), took(t.P95Ms),
		strconv.Itoa(t.Usage.Tokens()), fmt.Sprintf("$%.4f", t.Usage.CostUSD),
	}
}

func (a *app) auditCommand() *cobra.Command {
	var f ledgerFlags
	var staleMs uint32
	command := &cobra.Command{
		Use:   "audit",
		Short: "Check the ledger, and list runs that need a look",
		Long: `Check the ledger's integrity, and list stale runs, undelivered answers and tool calls with an unknown outcome.
The exit code is 1 for a damaged ledger or a stale run.`,
		Example: "  mono-agent runs audit --since 7d",
		Args:    cobra.NoArgs,
		RunE: a.withLedger(&f, func(ledger replay.Ledger, _ []string) error {
			findings, err := ledger.Audit(f.filter, time.Now().Add(-time.Duration(staleMs)*time.Millisecond))
			if err != nil {
				return err
			}
			return a.showFindings(findings)
		}),
	}
	f.addTo(command)
	command.Flags().Uint32Var(&staleMs, "stale-after-ms", 1_800_000, "an unfinished run is stale after this many `milliseconds` with no event")
	return a.jsonFlag(command)
}

func (a *app) showFindings(findings []replay.Finding) error {
	sound := !slices.ContainsFunc(findings, func(f replay.Finding) bool { return f.Fault })
	switch {
	case a.json:
		a.out.json(map[string]any{"ok": sound, "findings": findings})
	case len(findings) == 0:
		a.out.line("%s", a.out.Success.Render("The ledger is sound, and no run needs a look."))
	default:
		for _, finding := range findings {
			a.out.hanging(a.out.Warning.Render(fmt.Sprintf("%-16s", finding.Kind)), finding.RunID+": "+finding.Detail)
		}
	}
	if !sound {
		return errShown
	}
	return nil
}
