package host

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/erasure"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/channels/outbox"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/health"
	"github.com/mono-agent/mono-agent/host/internal/operator"
	"github.com/mono-agent/mono-agent/host/internal/selfconfig"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

// newHost returns a Host with the defaults of options and no components.
func newHost(options Options) *Host {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Load == nil {
		options.Load = func() (*config.Config, error) { return LoadConfig(options.Config.Options()) }
	}
	redactor := secret.NewRedactor(nil)
	log := slog.New(slog.NewTextHandler(redactor.Writer(cmp.Or(options.Log, io.Discard)), nil))
	return &Host{options: options, redactor: redactor, log: log, client: client.New(options.Config.StateDir())}
}

// buildComponents constructs the components on h.ledger in dependency order, and last the first generation. It starts no run.
func (h *Host) buildComponents(ctx context.Context) error {
	startTime := h.options.Now()
	// The scheduler would otherwise load the unfinished runs of a deleted conversation.
	erasure.LogUnfinished(h.log, erasure.Recover(context.WithoutCancel(ctx), h.ledger, h.options.Config))
	manager, err := conversation.NewManager(conversation.Options{
		Ledger: h.ledger, Turns: &h.generations, Publish: h.events.Publish, Now: h.options.Now, Redactor: h.redactor, Log: h.log,
		SendDirect: func(ctx context.Context, post store.Post) bool {
			return outbox.SendDirect(ctx, h.channels.FindSender, post)
		},
	}, conversation.Settings{})
	if err != nil {
		return err
	}
	h.broker = approval.NewBroker(h.ledger, h.redactor, h.options.Now)
	h.agent = conversation.NewAgent(manager, h.broker, &h.events)
	h.health = health.NewMonitor(ctx, health.Options{
		Ledger: h.ledger, Config: h.generations.GetConfig, Spend: h.generations.GetSpendToday, Enqueue: h.agent.Settle, Sender: h.channels.FindSender,
		CheckPrimary: func() error { return h.generations.Get().Runner.Routes.CheckPrimary() },
		Local:        h.options.Local, Now: h.options.Now, Redactor: h.redactor, Log: h.log, Publish: h.events.Publish,
	})
	h.tasks = h.newTaskRunner()
	h.deferred = h.newDeferredQueue()
	h.apps = h.newAppService()
	h.editor = &selfconfig.Editor{
		Ledger: h.ledger, Broker: h.broker, Redactor: h.redactor, Now: h.options.Now, Load: h.options.Load, Reload: h.Reload,
		Live: func() (*toolset.Toolbox, *turn.Runner) {
			g := h.generations.Get()
			return g.Toolbox, g.Runner
		},
	}
	h.features = h.newFeatures()
	h.info = operator.InfoSource{
		Version: Version, StartedAt: startTime, Generations: &h.generations, Channels: &h.channels, Agent: manager, Broker: h.broker,
		Health: h.health, Ledger: h.ledger, ListNotices: h.listNotices, Redactor: h.redactor, Now: h.options.Now,
	}
	first, err := h.newGeneration(h.options.Config)
	if err == nil {
		h.setGeneration(first)
	}
	return err
}

func (h *Host) newDeferredQueue() *task.DeferredQueue {
	handlers := map[string]task.DeferredHandler{task.DeferredMemoryWrite: h.generations.RetryMemoryWrite}
	if !h.options.Local {
		handlers[task.DeferredTurn] = h.tasks.RetryTurn
	}
	return task.NewDeferredQueue(h.ledger, h.log, handlers)
}

func (h *Host) newGeneration(cfg *config.Config) (*generation.Generation, error) {
	var extensions []generation.Extension
	for _, feature := range h.features {
		extensions = append(extensions, generation.Extension{Tools: feature.tools, Toolset: feature.toolset})
	}
	return generation.New(cfg, generation.Dependencies{
		Ledger: h.ledger, Broker: h.broker, Generations: &h.generations, Editor: h.editor, Deferred: h.deferred, Health: h.health,
		Extensions: extensions, Tools: h.options.Tools, Identity: h.options.Identity, Redactor: h.redactor, Now: h.options.Now, Log: h.log,
	})
}

func (h *Host) setGeneration(next *generation.Generation) {
	h.generations.Set(next)
	h.agent.Configure(next.GetSettings())
}

// newOperatorHandler returns the operator API, which streams prompts until ctx ends.
func (h *Host) newOperatorHandler(ctx context.Context) http.Handler {
	var routes []operator.Routes
	for _, feature := range h.features {
		routes = append(routes, feature.routes)
	}
	return operator.API{
		Agent: h.agent.Manager, Apps: h.apps, Feed: &h.events, Ledger: h.ledger, Broker: h.broker, Redactor: h.redactor, Stopped: ctx.Done(),
		Info: h.info.GetInfo, Reload: h.reloadFromDisk, Rehearse: h.editor.Rehearse, Cron: h.startScheduler(ctx),
	}.Handler(routes...)
}

func (h *Host) listNotices() (notices []string) {
	if h.options.Notices != nil {
		notices = slices.Clone(h.options.Notices())
	}
	for _, feature := range h.features {
		if feature.notices != nil {
			notices = append(notices, feature.notices()...)
		}
	}
	return notices
}

// publishEvents runs on the ledger's writer, so it must not block.
func (h *Host) publishEvents(events []event.Event) {
	h.events.Publish(events...)
	for _, recorded := range events {
		for _, feature := range h.features {
			if feature.committed != nil {
				feature.committed(recorded)
			}
		}
	}
}

// recordWriteError ignores a failure before h.health exists, which the failed call returns.
func (h *Host) recordWriteError(err error) {
	if h.health != nil {
		h.health.RecordWriteError(err)
	}
}
