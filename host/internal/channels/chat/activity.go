package chat

import (
	"fmt"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
)

const (
	maxVisibleCalls = 5
	maxSummaryUnits = 60
)

// activity renders the transcript of one run as a status card. It is safe for concurrent use.
type activity struct {
	// hideArguments is set in group chats.
	hideArguments bool

	mu         sync.Mutex
	transcript transcript.Transcript
}

func (a *activity) applyEvent(e event.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.transcript.Apply(e)
}

// renderCard returns the status card, whose Code is empty until a tool has started, and whether the run awaits user input.
func (a *activity) renderCard() (card Card, waiting bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var calls []*transcript.Call
	for _, entry := range a.transcript.Entries {
		if entry.Call != nil && !entry.Call.StartedAt.IsZero() {
			calls = append(calls, entry.Call)
		}
	}
	var lines []string
	if hiddenCount := len(calls) - maxVisibleCalls; hiddenCount > 0 {
		lines = append(lines, fmt.Sprintf("(%d earlier)", hiddenCount))
		calls = calls[hiddenCount:]
	}
	for _, call := range calls {
		lines = append(lines, a.formatCall(call))
	}
	card = Card{Text: "Working…", Code: strings.Join(lines, "\n"), Silent: true, Progress: true}
	if run := a.transcript.Run; run != nil && run.Waiting() {
		card.Text, waiting = "Waiting for an answer…", true
	}
	return card, waiting
}

func (a *activity) formatCall(call *transcript.Call) string {
	line := "✗ "
	if call.Running() {
		line = "… "
	} else if call.Result.Outcome == event.ToolOK {
		line = "✓ "
	}
	line += label(call.Name)
	if !a.hideArguments {
		line += " " + oneLine(transcript.SummarizeCall(call.ToolCall), maxSummaryUnits)
	}
	return strings.TrimSpace(line)
}
