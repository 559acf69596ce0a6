// Package retention deletes the runs and files that are past the limits of the config.
package retention

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a"
	"github.com/mono-agent/mono-agent/host/internal/channels/cron"
	"github.com/mono-agent/mono-agent/host/internal/channels/webhook"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/mcp/apps"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/internal/task/continuation"
	"github.com/mono-agent/mono-agent/host/internal/task/goal"
	"github.com/mono-agent/mono-agent/store"
)

const pruneInterval = time.Hour

// automatedChannels are the channels on which a program, not a person, sends the requests.
var automatedChannels = []string{cron.Name, webhook.Name, a2a.Name, continuation.Kind, goal.Kind, event.Subagent}

// Pruner applies retention to one ledger.
type Pruner struct {
	Ledger    *store.Ledger
	GetConfig func() *config.Config
	Now       func() time.Time
	Log       *slog.Logger
}

// Run prunes immediately and then every pruneInterval, until ctx ends.
func (p Pruner) Run(ctx context.Context) {
	for {
		p.prune(ctx, p.GetConfig())
		if !retry.Sleep(ctx, pruneInterval) {
			return
		}
	}
}

// prune applies a default limit only to automated runs, and a limit that cfg sets to all runs.
func (p Pruner) prune(ctx context.Context, cfg *config.Config) {
	memoryRuns := convertLimits(config.Retention(cfg.Artifacts.MemoryRetention))
	memoryRuns.Only.ConversationID, memoryRuns.Only.Channel = generation.MemoryConversationID, event.MemoryChannel
	p.pruneRuns(ctx, cfg, memoryRuns)

	allRuns := convertLimits(cfg.Artifacts.Retention)
	automatedRuns := allRuns
	automatedRuns.AutomatedChannels = automatedChannels
	if !cfg.IsSet("artifacts.retention.maxAgeDays") {
		allRuns.MaxAge = 0
	}
	if !cfg.IsSet("artifacts.retention.maxCount") {
		allRuns.MaxCount = 0
	}
	p.pruneRuns(ctx, cfg, allRuns)
	p.pruneRuns(ctx, cfg, automatedRuns)
	if err := attach.Prune(cfg, p.Now()); err != nil {
		p.Log.Error("cannot delete old attachments", "error", err)
	}
}

func convertLimits(limits config.Retention) store.Retention {
	return store.Retention{MaxAge: time.Duration(limits.MaxAgeDays) * 24 * time.Hour, MaxCount: limits.MaxCount, DryRun: limits.DryRun}
}

func (p Pruner) pruneRuns(ctx context.Context, cfg *config.Config, limits store.Retention) {
	runIDs, err := p.Ledger.Prune(ctx, limits)
	if err != nil && ctx.Err() == nil {
		p.Log.Error("retention failed", "error", err)
	}
	if len(runIDs) == 0 {
		return
	}
	p.Log.Info("old runs are past retention", "count", len(runIDs), "deleted", !limits.DryRun)
	if !limits.DryRun {
		if err := errors.Join(artifact.Of(cfg).Remove(runIDs), apps.Remove(cfg.StateDir(), runIDs)); err != nil {
			p.Log.Error("cannot delete the files of old runs", "error", err)
		}
	}
}
