package generation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"uuid"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/tools/recall"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/store"
)

// MemoryConversationID is the conversation of the runs that record memory's model calls, so that retention finds them by index.
const MemoryConversationID = event.MemoryChannel + ":capture"

const captureTimeout = 30 * time.Second

// openMemory returns nil if g.Config has no memory block.
func (g *Generation) openMemory(location *time.Location) (*memory.Memory, error) {
	cfg, dependencies := g.Config, g.dependencies
	if cfg.Memory == nil {
		return nil, nil
	}
	options := memory.Options{Now: func() time.Time { return dependencies.Now().In(location) }, Log: dependencies.Log, Redact: dependencies.Redactor.Text}
	if llm := cfg.Memory.LLM; llm != nil {
		runner := &turn.Runner{
			Ledger: dependencies.Ledger, Routes: provider.NewRoutes(buildMemoryConfig(cfg), dependencies.Redactor),
			Budget: cfg.Budget, Location: location, Now: dependencies.Now, Redactor: dependencies.Redactor,
		}
		options.Complete = func(ctx context.Context, call memory.Call) (string, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Duration(llm.TimeoutMs)*time.Millisecond)
			defer cancel()
			answer, facts, err := runner.CompletePrompt(ctx, call.Purpose, call.System, call.User)
			return answer, errors.Join(err, g.recordMemoryCall(call, facts, answer, err))
		}
	}
	return memory.Open(cfg, options)
}

// buildMemoryConfig returns a copy of cfg whose only route is memory.llm, so that text for a local model never falls back to a remote one.
func buildMemoryConfig(cfg *config.Config) *config.Config {
	result, llm := *cfg, cfg.Memory.LLM
	result.Runtime.Model, result.Runtime.Effort, result.Runtime.Fallbacks = cmp.Or(llm.Model, cfg.Runtime.Model), "", nil
	if llm.Provider == "ollama" {
		result.Runtime.Model = "ollama:" + llm.Model
	}
	if llm.Provider == "ollama" && llm.Endpoint != "" {
		result.Providers.Entries = map[string]config.Provider{}
		maps.Copy(result.Providers.Entries, cfg.Providers.Entries)
		result.Providers.Entries["ollama"] = config.Provider{Enabled: true, BaseURL: llm.Endpoint}
	}
	return &result
}

// recordMemoryCall records call as a run, which counts against the budget. The run contains answer only if memory.llm.trace is set.
func (g *Generation) recordMemoryCall(call memory.Call, facts []event.Fact, answer string, callErr error) error {
	if len(facts) == 0 {
		return nil
	}
	req := event.Request{
		ID: uuid.New().String(), ConversationID: MemoryConversationID, Channel: event.MemoryChannel, Source: call.RunID,
		Text: fmt.Sprintf("%s for run %s", call.Purpose, call.RunID),
	}
	outcome := event.Finished{Status: event.Succeeded, Delivery: event.DeliveryQuiet}
	if callErr != nil {
		outcome.Status, outcome.FailureKind, outcome.Error = event.Failed, event.ProviderUnavailable, g.dependencies.Redactor.Text(callErr.Error())
	}
	if g.Config.Memory.LLM.Trace && g.isAwaitingCapture(call.RunID) {
		outcome.Text = answer
	}
	_, err := g.dependencies.Ledger.Accept(req, MemoryConversationID, append(facts, outcome)...)
	return err
}

// isAwaitingCapture is false if the run with runID was deleted or forgotten while memory's model call was in flight.
func (g *Generation) isAwaitingCapture(runID string) bool {
	currentMemory := g.dependencies.Generations.Get().Memory
	if _, err := g.dependencies.Ledger.Run(runID); err != nil || currentMemory == nil {
		return false
	}
	_, err := currentMemory.Inspect(runID)
	return err == nil
}

// WaitForCapture waits at most captureTimeout until no turn is due for capture, so that a short-lived host still writes memory.
func (g *Generation) WaitForCapture(ctx context.Context) {
	for deadline := time.Now().Add(captureTimeout); g.Memory != nil && ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if queued, _ := g.Memory.Inspect(""); !slices.ContainsFunc(queued, func(item memory.Queued) bool { return item.State == "due" }) {
			return
		}
	}
}

// retryingMemory implements turn.Memory, and queues each turn that Keep fails to save.
type retryingMemory struct {
	recall.Turns
	queue *task.DeferredQueue
}

func (m retryingMemory) Keep(ctx context.Context, req event.Request, answer string, hasOutsideText bool) error {
	err := m.Turns.Keep(ctx, req, answer, hasOutsideText)
	if err == nil {
		return nil
	}
	m.queue.Add(task.DeferredMemoryWrite, req.ID, task.DeferredItem{HasOutsideText: hasOutsideText})
	return fmt.Errorf("%w. It is retried until it is saved", err)
}

// RetryMemoryWrite is the task.DeferredHandler that saves runID's turn from the ledger, dated at the run's end.
func (h *Holder) RetryMemoryWrite(ctx context.Context, runID string, item task.DeferredItem) error {
	g := h.Get()
	run, runErr := g.dependencies.Ledger.Run(runID)
	req, requestErr := g.dependencies.Ledger.Request(runID)
	switch err := errors.Join(runErr, requestErr); {
	case g.Memory == nil, errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !run.Status.Ended():
		return task.ErrRunActive
	case run.Status != event.Succeeded:
		return nil
	}
	return recall.Turns{Memory: g.Memory, Now: func() time.Time { return run.CompletedAt }}.Keep(ctx, req, run.Text, item.HasOutsideText)
}
