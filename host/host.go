package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/channels"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/eventbus"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/health"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
	"github.com/mono-agent/mono-agent/host/internal/httpserver/socket"
	"github.com/mono-agent/mono-agent/host/internal/mcp/apps"
	"github.com/mono-agent/mono-agent/host/internal/operator"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/internal/selfconfig"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// Version is this release of mono-agent.
const Version = "1.0.0-dev"

const (
	// responseTimeout is how long a stopping host waits for callers to read their last responses.
	responseTimeout       = 2 * time.Second
	closeTimeout          = 10 * time.Second
	directoryPollInterval = 2 * time.Second
)

// Options configures a Host. Only Config is required.
type Options struct {
	Config *config.Config
	// Load reads the config for a reload. The default reuses the variables of Config, including those from .env.
	// OnReload is called after each successful reload.
	Load     func() (*config.Config, error)
	OnReload func(*config.Config)
	// Notices returns messages for the owner about how this host is run. It is called for each Info.
	Notices func() []string
	// OnFolderLost is called once if the state directory is deleted or moved. The host should then be stopped.
	OnFolderLost func()
	// Local starts no channel, and leaves the unfinished runs of other conversations for a later host.
	Local bool
	// Command describes this host in the error of a second host that starts in the same directory.
	Command string
	// Log receives one line for each notable event, with secrets redacted.
	Log io.Writer
	// Tools and Channels are added to those of the config.
	Tools    []tool.Tool
	Channels []channel.Channel
	// Identity replaces the text of the config's identity file.
	Identity string
	// Now replaces the clock.
	Now func() time.Time

	// temporaryDirectory is deleted once the host has stopped.
	temporaryDirectory string
}

func (o Options) validate() error {
	if o.Config == nil {
		return errors.New("Options.Config is nil; get one from LoadConfig")
	}
	if i := slices.Index(o.Tools, nil); i >= 0 {
		return fmt.Errorf("Tools[%d] is nil; give a tool there, or leave the entry out", i)
	}
	if i := slices.Index(o.Channels, nil); i >= 0 {
		return fmt.Errorf("Channels[%d] is nil; give a channel there, or leave the entry out", i)
	}
	return nil
}

// Host is a running agent.
type Host struct {
	options  Options
	log      *slog.Logger
	redactor secret.Redactor

	ledger      *store.Ledger
	events      eventbus.Feed
	generations generation.Holder
	channels    channels.Set
	client      *client.Client
	broker      *approval.Broker
	agent       conversation.Agent
	health      *health.Monitor
	tasks       *task.Runner
	deferred    *task.DeferredQueue
	apps        *apps.Service
	editor      *selfconfig.Editor
	features    []feature
	info        operator.InfoSource
	operator    *httpserver.Server

	backgroundTasks  sync.WaitGroup
	cancelBackground context.CancelFunc
	stopOnce         sync.Once
	// reloadMu serializes Reload, and guards isStopping.
	reloadMu   sync.Mutex
	isStopping bool
	// isClosed is set before the ledger closes.
	isClosed atomic.Bool
	// recoveredRunIDs maps a conversation id to the ids of the program's runs that the previous host left unfinished,
	// until a promptSubscriber takes them.
	recoveredRunIDs sync.Map
}

// Start returns once the agent accepts requests. If another host has the directory, the error is a *store.LockedError.
func Start(ctx context.Context, options Options) (_ *Host, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	h := newHost(options)
	stateDir := options.Config.StateDir()
	holder := store.Holder{PID: os.Getpid(), Command: cmp.Or(options.Command, "a program that embeds mono-agent"), Since: h.options.Now()}
	h.ledger, err = store.Open(stateDir, store.Options{Holder: holder, OnCommit: h.publishEvents, OnWriteError: h.recordWriteError, Now: h.options.Now})
	if err != nil {
		return nil, err
	}
	if err := h.buildComponents(ctx); err != nil {
		return nil, errors.Join(err, h.ledger.Close())
	}
	first := h.generations.Get()
	listener, err := socket.Listen(stateDir)
	if err != nil {
		return nil, errors.Join(err, first.Close(), h.ledger.Close())
	}
	// Nothing below can fail, so a host that fails to start has changed no run.
	if !options.Local {
		h.retainRecoveredPrompts(ctx)
		if _, unfinishedCount := h.agent.CountRuns(); unfinishedCount > 0 {
			h.log.Info("continuing unfinished runs", "count", unfinishedCount)
		}
		// The channels start first, so that a resumed run can request an approval.
		h.channels.Start(ctx, h.agent, options.Config, h.buildChannelPlans(options.Config), options.Channels, h.log)
		h.agent.Resume()
	}
	first.StartBackgroundTasks()
	handler := h.newOperatorHandler(h.startFeatures())
	h.operator = httpserver.Serve(listener, handler, h.log, func(err error) { h.log.Error("the operator socket failed", "error", err) })
	return h, nil
}

// startFeatures returns a context that ends after the last run has stopped.
func (h *Host) startFeatures() (ctx context.Context) {
	ctx, h.cancelBackground = context.WithCancel(context.Background())
	for _, feature := range h.features {
		if feature.start != nil {
			feature.start(ctx)
		}
		if feature.run != nil {
			h.backgroundTasks.Go(func() { feature.run(ctx) })
		}
	}
	return ctx
}

func (h *Host) watchStateDirectory(ctx context.Context) {
	if h.options.OnFolderLost == nil {
		return
	}
	for h.ledger.InPlace() {
		if !retry.Sleep(ctx, directoryPollInterval) {
			return
		}
	}
	h.log.Error("the agent's folder or its .mono-agent was moved or deleted, so the agent stops")
	h.options.OnFolderLost()
}

// Client returns a client of this host, the same as any front end uses.
func (h *Host) Client() *client.Client { return h.client }

// Drain waits until no run is active, or until ctx ends, and rejects requests from then on.
// A short-lived host calls it before Stop, so that it does not interrupt other attached clients.
func (h *Host) Drain(ctx context.Context) {
	h.generations.Get().WaitForCapture(ctx)
	h.agent.Drain(ctx)
}

// Stop waits for running turns until ctx ends. The next host continues those that are unfinished.
func (h *Host) Stop(ctx context.Context) (err error) {
	h.stopOnce.Do(func() { err = h.stopComponents(ctx) })
	return err
}

// Close is Stop with a timeout of ten seconds.
func (h *Host) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return h.Stop(ctx)
}

func (h *Host) stopComponents(ctx context.Context) error {
	h.reloadMu.Lock()
	h.isStopping = true
	h.reloadMu.Unlock() // released now, because the rest waits for tools, one of which may call Reload
	turnCtx, cancelTurns := context.WithCancel(ctx)
	defer cancelTurns()
	// A run that waits for a person will not end within the timeout, and loses nothing by stopping.
	if runningCount, _ := h.agent.CountRuns(); runningCount > 0 && runningCount <= h.broker.CountPending() {
		cancelTurns()
	}
	h.agent.Stop(turnCtx)
	h.cancelBackground()
	h.backgroundTasks.Wait()
	h.events.Close()
	h.client.Close()

	responseCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), responseTimeout)
	defer cancel()
	err := h.channels.Stop(responseCtx)
	h.operator.Stop(responseCtx)
	err = errors.Join(err, h.generations.Get().Close())
	h.isClosed.Store(true)
	return errors.Join(err, h.closeLedger(), os.RemoveAll(h.options.temporaryDirectory))
}

// closeLedger first restores a ledger that was deleted while it was open, so that no acknowledged request is lost.
func (h *Host) closeLedger() error {
	path, err := h.ledger.RestoreDeleted()
	if path != "" {
		h.log.Warn("the ledger was deleted while the agent ran, and has been restored; to erase it, stop the agent first", "path", path)
	}
	return errors.Join(err, h.ledger.Close())
}
