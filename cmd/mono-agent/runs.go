package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) runsCommand() *cobra.Command {
	command := a.reportCommand()
	command.Use, command.Short = "runs", "Look at what the agent was asked, did and said"
	command.Long = "Read the ledger, whether or not the agent is running. With no subcommand this is `runs report`."
	command.Example = "  mono-agent runs list --status failed\n  mono-agent runs show 3f2a\n  mono-agent runs report --since 7d --by model"
	command.AddCommand(a.listCommand(), a.showCommand(), a.retryCommand(), a.exportCommand(), a.reportCommand(), a.auditCommand(), a.salvageCommand())
	return command
}

// ledgerFlags selects a ledger and some of its runs.
type ledgerFlags struct {
	consumer, artifacts string
	filter              replay.RunFilter
	includeMemory       bool
}

func (f *ledgerFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	timeFlag(command, &f.filter.Since, "since", "runs from this `time`: a date, a timestamp, or an age such as 7d", false)
	timeFlag(command, &f.filter.Until, "until", "runs up to this `time`", true)
	flags.StringVar(&f.filter.Channel, "channel", "", "runs of this channel `name`")
	flags.StringVar(&f.filter.ConversationID, "conversation", "", "runs of this conversation `id`")
	flags.StringVar(&f.consumer, "consumer", "", "the agent's `folder`")
	flags.StringVar(&f.artifacts, "artifacts", "", "an agent's .mono-agent or .mono-agent/artifacts `folder`")
	flags.BoolVar(&f.includeMemory, "include-memory", false, "also the runs in which memory consulted a model; a report always includes their cost")
}

func (a *app) openLedger(f ledgerFlags) (replay.Ledger, error) {
	if f.artifacts != "" {
		return replay.OpenAt(f.artifacts)
	}
	stateDir, err := config.FindStateDir(cmp.Or(a.configPath, f.consumer))
	if err != nil {
		return replay.Ledger{}, err
	}
	return replay.Open(stateDir)
}

// withLedger runs a command on an open ledger. An agent that has never run has an empty one.
func (a *app) withLedger(f *ledgerFlags, run func(ledger replay.Ledger, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		if !f.includeMemory && f.filter.Channel == "" {
			f.filter.ExceptChannels = []string{event.MemoryChannel}
		}
		ledger, err := a.openLedger(*f)
		if err != nil {
			return err
		}
		defer ledger.Close()
		return run(ledger, args)
	}
}

func (a *app) listCommand() *cobra.Command {
	var f ledgerFlags
	var limit uint
	command := &cobra.Command{
		Use:     "list",
		Short:   "List runs, newest first",
		Example: "  mono-agent runs list --channel webhook --since 2h\n  mono-agent runs list --json --limit 100",
		Args:    cobra.NoArgs,
		RunE: a.withLedger(&f, func(ledger replay.Ledger, _ []string) error {
			f.filter.Limit = int(limit)
			runs, err := ledger.Runs(f.filter)
			if err != nil {
				return err
			}
			if a.json {
				a.out.json(map[string]any{"ok": true, "runs": runs})
			} else {
				a.showRuns(runs)
			}
			return nil
		}),
	}
	f.addTo(command)
	command.Flags().UintVar(&limit, "limit", 50, "at most this `many`; 0 is all")
	choiceFlag(command, &f.filter.Status, "status", "runs with this status", "queued", "running", "succeeded", "failed", "cancelled", "interrupted")
	choiceFlag(command, &f.filter.Delivery, "delivery", "runs with this delivery", "pending", "delivered", "quiet", "failed")
	return a.jsonFlag(command)
}

func (a *app) showRuns(runs []event.Run) {
	if len(runs) == 0 {
		a.out.line("No runs.")
		return
	}
	header := []string{"RUN", "RECEIVED", "CHANNEL", "STATUS", "DELIVERY", "MODEL", "REQUEST"}
	narrow := a.out.isTerminal() && a.out.width < 110
	var rows [][]string
	for _, run := range runs {
		rows = append(rows, []string{
			run.ID[:min(len(run.ID), 8)], run.ReceivedAt.Local().Format("Jan 02 15:04"), theme.Line(run.Channel, 12),
			a.out.status(run.Status), string(run.Delivery), theme.Line(transcript.Route(run.Model), 40), theme.Line(run.Preview, 160),
		})
	}
	if narrow {
		header = append(header[:5], header[6])
		for i, row := range rows {
			rows[i] = append(row[:5], row[6])
		}
	}
	a.out.table(header, rows)
}
