package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/backfill"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
)

type backfillFlags struct {
	ledgerFlags
	run         string
	all, dryRun bool
}

func (a *app) backfillCommand() *cobra.Command {
	var f backfillFlags
	command := &cobra.Command{
		Use:   "backfill",
		Short: "Send recorded runs to the trace collectors",
		Long: `Send runs from the ledger to each of observability.exporters, whether or not the agent is running.
A span has the same id every time, so it is safe to send a run again.`,
		Example: "  mono-agent backfill --all --since 7d --dry-run\n  mono-agent backfill --run 3f2a",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.validate(); err != nil {
				return err
			}
			return a.withLedger(&f.ledgerFlags, func(ledger replay.Ledger, _ []string) error { return a.backfill(command.Context(), ledger, f) })(command, args)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.run, "run", "", "one run and its subagents, by the start of its `id`")
	flags.BoolVar(&f.all, "all", false, "every run that has ended")
	timeFlag(command, &f.filter.Since, "since", "with --all, runs from this `time`: a date, a timestamp, or an age such as 7d", false)
	timeFlag(command, &f.filter.Until, "until", "with --all, runs up to this `time`", true)
	flags.BoolVar(&f.includeMemory, "include-memory", false, "with --all, also the runs in which memory consulted a model")
	flags.BoolVar(&f.dryRun, "dry-run", false, "count the runs and spans, and send nothing")
	return command
}

func (f backfillFlags) validate() error {
	switch since, until := f.filter.Since, f.filter.Until; {
	case f.all == (f.run != ""):
		return misuse("give either --run ID or --all")
	case !f.all && (!since.IsZero() || !until.IsZero()):
		return misuse("--since and --until choose among all runs; use them with --all")
	case !until.IsZero() && since.After(until):
		return misuse("--since is later than --until; swap them")
	}
	return nil
}

func (f backfillFlags) runs(ledger replay.Ledger) ([]event.Run, error) {
	if f.all {
		runs, err := ledger.Runs(f.filter)
		slices.Reverse(runs)
		return runs, err
	}
	return backfill.SelectRun(ledger, f.run)
}

func (a *app) backfill(ctx context.Context, ledger replay.Ledger, f backfillFlags) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	if len(cfg.Observability.Exporters) == 0 {
		return errors.New(`the config names no collector; add "observability": {"exporters": [{"endpoint": "http://127.0.0.1:6006/v1/traces"}]}`)
	}
	runs, err := f.runs(ledger)
	if err != nil {
		return err
	}
	var ids []string
	for _, run := range runs {
		if run.Status.Ended() {
			ids = append(ids, run.ID)
		}
	}
	if left := len(runs) - len(ids); left > 0 {
		a.err.warning("left out " + transcript.Count(left, "unfinished run"))
	}
	verb := "Sent"
	if f.dryRun {
		verb = "Would send"
	}
	var failures []error
	for _, outcome := range backfill.Send(ctx, cfg, ledger.Reader, ids, f.dryRun) {
		if outcome.Err != nil {
			failures = append(failures, fmt.Errorf("sent %d of %s to %s: %w", outcome.Runs, transcript.Count(len(ids), "run"), outcome.Collector, outcome.Err))
		} else {
			a.out.hanging("", fmt.Sprintf("%s %s (%s) to %s.", verb, transcript.Count(outcome.Runs, "run"), transcript.Count(outcome.Spans, "span"), outcome.Collector))
		}
	}
	return errors.Join(failures...)
}
