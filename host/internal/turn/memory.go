package turn

import (
	"context"

	"github.com/mono-agent/mono-agent/host/event"
)

// Memory is the agent's long-term memory.
type Memory interface {
	// Recall returns the entries that are relevant to req, which are usually none.
	Recall(ctx context.Context, req event.Request) (event.Recalled, error)
	// Keep returns once the turn is durable. A resumed run may call it again.
	Keep(ctx context.Context, req event.Request, answer string, hasExternalText bool) error
}

// recallMemories adds the relevant entries to the history. A failed search is a warning, not an error.
func (t *turn) recallMemories(ctx context.Context) error {
	if t.progress.recalled.Fact != nil {
		t.history.Add(t.progress.recalled)
		return nil
	}
	if t.Memory == nil || t.isChild() || t.progress.stepCount > 0 || t.req.Compact || t.req.Cause != nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	recalled, err := t.Memory.Recall(ctx, t.req)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return t.recordWarnings(event.Warning{Code: "memory", Text: "Memory could not be searched: " + err.Error()})
	case len(recalled.Entries) == 0 && recalled.Degraded == "":
		return nil
	}
	return t.RecordFacts(recalled)
}

// saveToMemory returns a warning if the turn could not be saved.
func (t *turn) saveToMemory(ctx context.Context, answer string) []event.Fact {
	if t.Memory == nil || t.isChild() {
		return nil
	}
	if err := t.Memory.Keep(context.WithoutCancel(ctx), t.req, answer, t.history.HasOutsideText()); err != nil {
		return []event.Fact{event.Warning{Code: "memory", Text: t.Redactor.Text("This turn was not saved to memory: " + err.Error())}}
	}
	return nil
}
