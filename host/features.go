package host

import (
	"context"

	"github.com/mono-agent/mono-agent/host/admin/erasure"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a/remote"
	"github.com/mono-agent/mono-agent/host/internal/channels/outbox"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/mcp/apps"
	"github.com/mono-agent/mono-agent/host/internal/operator"
	"github.com/mono-agent/mono-agent/host/internal/retention"
	"github.com/mono-agent/mono-agent/host/internal/subagent"
	"github.com/mono-agent/mono-agent/host/internal/traces"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/internal/workspace/checkpoint"
	"github.com/mono-agent/mono-agent/host/tool"
)

// feature connects a component that lasts through every reload to the host. Each field is optional.
type feature struct {
	// tools and toolset are the fields of generation.Extension.
	tools   func(*generation.Generation) ([]tool.Tool, error)
	toolset func(*generation.Generation, event.Request, turn.Toolset) turn.Toolset
	// start is called once the host accepts requests, and run then runs in h.backgroundTasks. ctx ends after the last run has stopped.
	start, run func(ctx context.Context)
	// reloaded is called after a reload.
	reloaded func()
	// committed runs on the ledger's writer, so it must not block.
	committed func(event.Event)
	// notices returns the messages to add to those of Options.Notices.
	notices func() []string
	// routes are added to the operator API, and cannot replace a route.
	routes operator.Routes
}

// newFeatures returns the features in the order in which they change a toolset.
func (h *Host) newFeatures() []feature {
	pruner := retention.Pruner{Ledger: h.ledger, GetConfig: h.generations.GetConfig, Now: h.options.Now, Log: h.log}
	subagents := subagent.Extension{Ledger: h.ledger, Runs: h.agent, Redact: h.redactor.Text, Log: h.log}
	return []feature{
		{run: func(context.Context) { h.registerConfig() }},
		{run: pruner.Run},
		{run: h.watchStateDirectory},
		h.newOutboxFeature(),
		h.newTasksFeature(),
		h.newJobsFeature(),
		h.newContinuationsFeature(),
		h.newPlansFeature(),
		h.newGoalsFeature(),
		h.newRewindFeature(),
		{toolset: new(generation.ProjectInstructions).AddToToolset},
		{tools: func(g *generation.Generation) ([]tool.Tool, error) { return remote.Tools(g.Config), nil }},
		h.newAppsFeature(),
		{toolset: generation.AddConsoleTools},
		h.newTracesFeature(),
		{run: h.health.Run, reloaded: h.health.RequestCheck, committed: h.health.ObserveEvent},
		h.newErasureFeature(),
		{run: h.deferred.Run, reloaded: h.deferred.RequestRetry, committed: h.deferred.ObserveEvent},
		{tools: subagents.BuildTools, toolset: subagent.AdaptToolset},
	}
}

func (h *Host) newOutboxFeature() feature {
	if h.options.Local {
		return feature{}
	}
	signal := make(outbox.Signal, 1)
	options := outbox.Options{
		Ledger: h.ledger, Sender: h.channels.FindSender, GetHistoryID: h.agent.GetHistoryID, Owner: h.generations.FindOwnerDestination,
		OnSendError: h.health.RecordSendError, Now: h.options.Now, Redactor: h.redactor, Log: h.log, Wake: signal,
	}
	return feature{run: func(ctx context.Context) { outbox.Run(ctx, options) }, committed: signal.ObserveEvent}
}

func (h *Host) newRewindFeature() feature {
	var keeper checkpoint.Keeper
	rewinder := &checkpoint.Rewinder{
		Ledger: h.ledger, Redact: h.redactor.Text, GetHistoryID: h.agent.GetHistoryID,
		Files: func() checkpoint.Files {
			g := h.generations.Get()
			return checkpoint.Files{Saved: artifact.Of(g.Config), Workspace: g.Toolbox.Workspace}
		},
	}
	finishRewinds := func() {
		if err := rewinder.Settle(); err != nil {
			h.log.Error("cannot finish a rewind", "error", err)
		}
	}
	return feature{
		start: func(context.Context) { finishRewinds() },
		toolset: func(g *generation.Generation, _ event.Request, toolset turn.Toolset) turn.Toolset {
			finishRewinds()
			toolset.Tools = keeper.Wrap(toolset.Tools, func() artifact.Folder { return artifact.Of(g.Config) })
			return toolset
		},
		routes: operator.NewRewindRoutes(rewinder),
	}
}

func (h *Host) newAppService() *apps.Service {
	return &apps.Service{
		Shelf: apps.NewShelf(h.options.Config.StateDir(), h.redactor), Ledger: h.ledger, Broker: h.broker, GetHistoryID: h.agent.GetHistoryID,
		Go: h.backgroundTasks.Go, Redactor: h.redactor, Now: h.options.Now, Log: h.log,
		Hold: func() (apps.Setting, func()) {
			g, release := h.generations.Acquire()
			return apps.Setting{Config: g.Config, Pool: g.Toolbox.Pool, Policy: g.Toolbox.Policy, Hooks: g.Toolbox.Hooks, Consult: g.Runner.CompletePrompt}, release
		},
	}
}

func (h *Host) newAppsFeature() feature {
	return feature{
		start: h.apps.Start,
		toolset: func(_ *generation.Generation, _ event.Request, toolset turn.Toolset) turn.Toolset {
			toolset.Tools, toolset.Deferred = h.apps.WrapTools(toolset.Tools), h.apps.WrapTools(toolset.Deferred)
			return toolset
		},
	}
}

func (h *Host) newTracesFeature() feature {
	sender := &traces.Sender{Ledger: h.ledger, Log: h.log, Go: h.backgroundTasks.Go, Exporters: func() []*traces.Exporter {
		return traces.Exporters(h.generations.GetConfig(), h.redactor)
	}}
	return feature{
		start: sender.Start, reloaded: sender.Reload,
		committed: func(recorded event.Event) {
			if _, isFinished := recorded.Fact.(event.Finished); isFinished {
				sender.Ended(recorded.RunID)
			}
		},
	}
}

func (h *Host) newErasureFeature() feature {
	canceler := erasure.Canceler{Client: h.client, Ledger: h.ledger.Reader, WhileIdle: h.agent.WhileIdle}
	eraser := erasure.New(erasure.Options{
		Ledger: h.ledger, WhileStopped: canceler.WhileStopped, Publish: h.events.Publish, Now: h.options.Now,
		Acquire: func() (erasure.Resources, func()) {
			g, release := h.generations.Acquire()
			return erasure.Resources{Config: g.Config, Memory: g.Memory}, release
		},
	})
	worker := erasure.NewWorker(eraser, h.log)
	return feature{
		run: worker.Run, committed: worker.ObserveEvent, routes: operator.NewErasureRoutes(eraser),
		tools: func(g *generation.Generation) ([]tool.Tool, error) {
			if g.Memory == nil {
				return nil, nil
			}
			return []tool.Tool{eraser.NewForgetTool(g.Memory)}, nil
		},
		toolset: func(_ *generation.Generation, _ event.Request, toolset turn.Toolset) turn.Toolset {
			erasure.LogUnfinished(h.log, eraser.FollowUp(context.Background()))
			return toolset
		},
	}
}
