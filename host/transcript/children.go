package transcript

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// Child is a subagent under the call that started it.
type Child struct {
	event.SubagentStarted
	Progress
	card *Entry
}

// Progress is how a subagent's run stands. Its Run has no Status until that has been read.
type Progress struct {
	Run event.Run
	// Gone is true once retention has deleted the run.
	Gone bool
	// Doing is the call in hand, and has no Name while the model has the turn.
	Doing event.ToolCall
	// Seq is the last event that was applied.
	Seq   int64
	calls []event.ToolCall
}

// Ended reports whether there is no more to learn.
func (p *Progress) Ended() bool { return p.Gone || p.Run.Status != "" && p.Run.Status.Ended() }

// Apply takes in the next event of the subagent's run.
func (p *Progress) Apply(e event.Event) {
	switch fact := e.Fact.(type) {
	case event.ModelReplied:
		p.calls = fact.Message.ToolCalls
	case event.ToolFinished:
		p.calls = slices.DeleteFunc(slices.Clone(p.calls), func(call event.ToolCall) bool { return call.ID == fact.CallID })
	}
	if p.Seq, p.Doing = e.Seq, (event.ToolCall{}); len(p.calls) > 0 {
		p.Doing = p.calls[0]
	}
}

func (t *Transcript) subagentStarted(e event.Event, started event.SubagentStarted) {
	call := t.call(e, started.CallID, "Agent")
	child := &Child{SubagentStarted: started, card: t.Run.calls[started.CallID]}
	call.Children, t.children = append(call.Children, child), append(t.children, child)
}

// Children lists the runs of the subagents.
func (t *Transcript) Children() []string {
	ids := make([]string, len(t.children))
	for i, child := range t.children {
		ids[i] = child.RunID
	}
	return ids
}

// Learn takes in how the subagents stand, by the ids of their runs.
func (t *Transcript) Learn(known map[string]Progress) {
	for _, child := range t.children {
		if progress, found := known[child.RunID]; found && !child.Ended() {
			child.Progress = progress
			child.card.Version++
		}
	}
}

// Effort is what a run has used so far, or nothing.
func Effort(run event.Run) string {
	var parts []string
	if run.ToolCalls > 0 {
		parts = append(parts, Count(run.ToolCalls, "call"))
	}
	if tokens := run.Usage.Tokens(); tokens > 0 {
		parts = append(parts, Tokens(tokens)+" tokens")
	}
	if took := run.Duration(); took > 0 {
		parts = append(parts, Duration(took))
	}
	return strings.Join(parts, " · ")
}
