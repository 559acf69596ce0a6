package generation

import (
	"context"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// Holder holds the current Generation. Its methods give components that outlive a reload access to whichever is current.
type Holder struct {
	mu      sync.RWMutex
	current *Generation
}

// Get returns the current generation, which a reload may close at any time.
func (h *Holder) Get() *Generation {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.current
}

// Acquire returns the current generation, which stays open until release is called.
func (h *Holder) Acquire() (g *Generation, release func()) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.current, h.current.Retain()
}

// Set makes next the current generation.
func (h *Holder) Set(next *Generation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = next
}

// Run implements conversation.Turns.
func (h *Holder) Run(ctx context.Context, run event.Run, req event.Request, journal turn.Journal) turn.Outcome {
	g, release := h.Acquire()
	defer release()
	return g.Runner.Run(ctx, run, req, journal)
}

// RunScript runs script as Bash would for the audience and conversation of origin.
func (h *Holder) RunScript(ctx context.Context, origin event.Request, script string) (process.Result, error) {
	g, release := h.Acquire()
	defer release()
	command, err := g.GetCommandOptions().For(tool.Call{ConversationID: origin.ConversationID, Request: origin}).Script(script, "")
	if err != nil {
		return process.Result{}, err
	}
	return process.Run(ctx, command)
}

// GetConfig returns the current config.
func (h *Holder) GetConfig() *config.Config { return h.Get().Config }

// CheckDailyBudget returns an error while the daily budget is spent.
func (h *Holder) CheckDailyBudget() error { return h.Get().Runner.CheckDailyBudget() }

// GetSpendToday returns today's usage, and the current time in the budget's time zone.
func (h *Holder) GetSpendToday() (store.Spend, time.Time, error) {
	runner := h.Get().Runner
	spend, err := runner.GetSpendToday()
	return spend, runner.Now().In(runner.Location), err
}

// FindOwnerDestination returns the first owner chat, or nil if there is none.
func (h *Holder) FindOwnerDestination() *event.Destination {
	cfg := h.GetConfig()
	if chats := cfg.ListOwnerChats(); len(chats) > 0 {
		return cfg.NotifyDestination(chats[0])
	}
	return nil
}
