// Package generation builds the parts of an agent that depend on its config, and holds the current ones across reloads.
package generation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/health"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/internal/selfconfig"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/tools"
	"github.com/mono-agent/mono-agent/host/internal/tools/recall"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// Extension adds to the tools of every Generation. Each function is optional.
type Extension struct {
	// Tools returns the tools to add. The Generation's Toolbox and Runner are set before any of them runs.
	Tools func(*Generation) ([]tool.Tool, error)
	// Toolset returns the toolset for one request. A change to its tools must also change its Variant.
	Toolset func(*Generation, event.Request, turn.Toolset) turn.Toolset
}

// Dependencies are the parts of a host that all generations share.
type Dependencies struct {
	Ledger      *store.Ledger
	Broker      *approval.Broker
	Generations *Holder
	Editor      *selfconfig.Editor
	Deferred    *task.DeferredQueue
	// Extensions apply in order.
	Extensions []Extension
	// Tools are the tools of an embedding program.
	Tools []tool.Tool
	// Identity replaces the text of the identity file, unless it is empty.
	Identity string
	Health   *health.Monitor
	Redactor secret.Redactor
	Now      func() time.Time
	Log      *slog.Logger
}

// Generation is everything that is built from one config. A turn uses the generation that it started with until it ends.
type Generation struct {
	Config  *config.Config
	Toolbox *toolset.Toolbox
	Runner  *turn.Runner
	// Memory is nil if Config has no memory block.
	Memory *memory.Memory

	dependencies Dependencies
	// references counts the turns and calls that Close waits for.
	references       sync.WaitGroup
	cancelBackground context.CancelFunc
	backgroundTasks  sync.WaitGroup
}

// New builds the generation for cfg and starts its MCP servers.
func New(cfg *config.Config, dependencies Dependencies) (*Generation, error) {
	redactor := dependencies.Redactor
	sources, err := toolset.ReadSources(cfg)
	if err != nil {
		return nil, err
	}
	redactor.Learn(append(sources.Secrets(), cfg.Secrets()...)...)
	sources.Persona.Identity = cmp.Or(dependencies.Identity, sources.Persona.Identity)
	location := time.Local
	if zone := cfg.Runtime.Session.RolloverTimezone; zone != "" {
		if location, err = time.LoadLocation(zone); err != nil {
			return nil, err
		}
	}
	g := &Generation{Config: cfg, dependencies: dependencies}
	if g.Memory, err = g.openMemory(location); err != nil {
		return nil, err
	}
	addedTools, err := g.collectAddedTools()
	if err != nil {
		return nil, err
	}
	g.Toolbox, err = toolset.Open(toolset.Options{
		Config: cfg, Sources: sources, Memory: g.Memory, Extra: addedTools, Ledger: dependencies.Ledger.Reader, Redact: redactor.Text, Log: dependencies.Log,
	})
	if err != nil {
		return nil, err
	}
	if err := g.validateAllowedTools(); err != nil {
		return nil, errors.Join(err, g.Toolbox.Close())
	}
	g.Runner = &turn.Runner{
		Ledger: dependencies.Ledger, Routes: provider.NewRoutes(cfg, redactor), Toolsets: toolsets{g.Toolbox, g}, Policy: g.Toolbox.Policy, Hooks: g.Toolbox.Hooks,
		Broker: dependencies.Broker, Permissions: cfg.Permissions, FormTimeout: time.Duration(cfg.Interaction.AskUser.TimeoutMs) * time.Millisecond,
		Runtime: cfg.Runtime, Budget: cfg.Budget, Location: location, Now: dependencies.Now, Redactor: redactor, Spill: artifact.Of(cfg).Spill,
		OnUnattendedRefusal: dependencies.Health.RecordRefusal,
	}
	if g.Memory != nil {
		g.Runner.Memory = retryingMemory{recall.Turns{Memory: g.Memory, Now: dependencies.Now}, dependencies.Deferred}
	}
	return g, nil
}

// ValidateReplacement rejects cfg if it has another state directory, or if its primary route is unusable while g's is usable.
func (g *Generation) ValidateReplacement(cfg *config.Config) error {
	if cfg.StateDir() != g.Config.StateDir() {
		return fmt.Errorf("%s belongs to another folder", cfg.Path)
	}
	checkPrimary := func(cfg *config.Config) error { return provider.NewRoutes(cfg, secret.NewRedactor(nil)).CheckPrimary() }
	if err := checkPrimary(cfg); err != nil && checkPrimary(g.Config) == nil {
		return err
	}
	return nil
}

// GetCommandOptions returns the options with which Bash and Exec run.
func (g *Generation) GetCommandOptions() tools.Options {
	box := g.Toolbox
	return tools.Options{Workspace: box.Workspace, Env: box.Env, Wrap: box.Sandbox.Wrap, GetFileScope: box.GetFileScope, Spill: g.Runner.Spill, Redact: box.Redact}
}

// Retain delays Close until release is called. The caller must be a turn of g; any other uses Holder.Acquire.
func (g *Generation) Retain() (release func()) {
	g.references.Add(1)
	return g.references.Done
}

// StartBackgroundTasks starts memory's work between turns. Only one generation at a time may run it.
func (g *Generation) StartBackgroundTasks() {
	if g.Memory == nil {
		return
	}
	var ctx context.Context
	ctx, g.cancelBackground = context.WithCancel(context.Background())
	g.backgroundTasks.Go(func() { g.Memory.Work(ctx) })
}

// StopBackgroundTasks returns once the work that StartBackgroundTasks started has ended.
func (g *Generation) StopBackgroundTasks() {
	if g.cancelBackground != nil {
		g.cancelBackground()
	}
	g.backgroundTasks.Wait()
}

// Close waits for g's turns and their tools, and then stops its MCP servers.
func (g *Generation) Close() error {
	g.references.Wait()
	g.Runner.Wait()
	g.StopBackgroundTasks()
	if g.Memory != nil {
		return errors.Join(g.Toolbox.Close(), g.Memory.Close())
	}
	return g.Toolbox.Close()
}
