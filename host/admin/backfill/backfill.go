// Package backfill sends runs that are already in the ledger to the config's trace collectors. It is safe to repeat.
package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/internal/traces"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

const (
	runsAtOnce = 50
	busyTries  = 6
)

var busyPolicy = retry.Policy{InitialDelay: 500 * time.Millisecond, MaxDelay: time.Minute}

// Outcome is what one collector was sent.
type Outcome struct {
	// Collector names the endpoint and the project, and says whether content goes there.
	Collector   string
	Runs, Spans int
	// Err is why the rest was not sent.
	Err error
}

// Send exports runs that have ended to each collector, and goes on to the next if one fails. With dryRun it only counts.
func Send(ctx context.Context, cfg *config.Config, ledger *store.Reader, runIDs []string, dryRun bool) (outcomes []Outcome) {
	for _, exporter := range traces.Exporters(cfg, secret.NewRedactor(cfg.Secrets())) {
		outcome := Outcome{Collector: exporter.String()}
		for batch := range slices.Chunk(runIDs, runsAtOnce) {
			var spans int
			if dryRun {
				spans, outcome.Err = exporter.Count(ledger, batch...)
			} else {
				spans, outcome.Err = export(ctx, exporter, ledger, batch)
			}
			if ctx.Err() != nil {
				outcome.Err = ctx.Err()
			}
			if outcome.Err != nil {
				break
			}
			outcome.Runs, outcome.Spans = outcome.Runs+len(batch), outcome.Spans+spans
		}
		exporter.Close()
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// export waits for a collector that says it is busy, as a long history can make it.
func export(ctx context.Context, exporter *traces.Exporter, ledger *store.Reader, runIDs []string) (int, error) {
	for try := 0; ; try++ {
		spans, err := exporter.Export(ctx, ledger, runIDs...)
		refusal, refused := errors.AsType[*traces.Refusal](err)
		if !refused || !refusal.Busy || try == busyTries-1 {
			return spans, err
		}
		if !retry.Sleep(ctx, max(refusal.Wait, busyPolicy.ComputeDelay(try))) {
			return 0, ctx.Err()
		}
	}
}

// SelectRun returns the ended run whose id starts with prefix, followed by the runs of its subagents.
func SelectRun(ledger replay.Ledger, prefix string) ([]event.Run, error) {
	run, events, err := ledger.ReadRun(prefix)
	if err != nil {
		return nil, err
	}
	if !run.Status.Ended() {
		return nil, fmt.Errorf("run %s is %s; a trace is sent once its run has ended", run.ID, run.Status)
	}
	runs := []event.Run{run}
	for _, recorded := range events {
		if started, ok := recorded.Fact.(event.SubagentStarted); ok {
			child, err := ledger.Run(started.RunID)
			if err == nil {
				runs = append(runs, child)
			} else if !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
		}
	}
	return runs, nil
}
