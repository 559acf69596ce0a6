package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) showCommand() *cobra.Command {
	var full bool
	command := &cobra.Command{
		Use:               "show RUN",
		Short:             "Show one run, step by step",
		Long:              "Show a run's summary and events. RUN is its id, or the start of it.",
		Example:           "  mono-agent runs show 3f2a --full",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeRuns,
		RunE: a.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, args []string) error {
			run, events, err := ledger.ReadRun(args[0])
			if err != nil {
				return err
			}
			if a.json {
				a.out.json(map[string]any{"ok": true, "run": run, "events": events})
			} else {
				a.showRun(run, events, full)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&full, "full", false, "do not shorten long steps")
	return a.jsonFlag(command)
}

func (a *app) completeRuns(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
	if ledger, err := a.openLedger(ledgerFlags{}); err == nil {
		defer ledger.Close()
		runs, _ := ledger.Runs(replay.RunFilter{Limit: 30}) // a shell has no place for an error
		for _, run := range runs {
			ids = append(ids, cobra.CompletionWithDesc(run.ID, theme.Line(run.Preview, 50)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) showRun(run event.Run, events []event.Event, full bool) {
	out := a.out
	out.line("%s %s %s", out.Title.Render(run.ID), out.status(run.Status), theme.Plain(string(run.FailureKind)))
	out.field("conversation", run.ConversationID)
	out.field("received", run.ReceivedAt.Local().Format(time.DateTime)+" via "+run.Channel)
	out.field("model", transcript.Route(run.Model))
	out.field("usage", usageText(run.Usage))
	out.field("delivery", string(run.Delivery))
	out.line("")
	for _, one := range events {
		text := strings.TrimSpace(describe(one.Fact))
		if _, accepted := one.Fact.(event.Accepted); accepted && run.StartedAt.IsZero() {
			text = run.Preview
		}
		if end, ok := one.Fact.(event.Finished); ok && run.Model == "" && end.Text != "" { // no reply of a model holds it
			text += "\n" + end.Text
		}
		if !full {
			text = shorten(text)
		}
		out.hanging(out.Muted.Render(fmt.Sprintf("%8s ", transcript.Duration(one.At.Sub(run.ReceivedAt))))+out.Strong.Render(fmt.Sprintf("%-19s", one.Fact.Type())), text)
	}
}

func shorten(text string) string {
	const maxLines, maxWidth = 12, 500
	lines := strings.Split(text, "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("… %d more lines; see --full", len(lines)-maxLines))
	}
	for i, line := range lines {
		if len(line) > maxWidth {
			lines[i] = theme.Line(line, maxWidth)
		}
	}
	return strings.Join(lines, "\n")
}
