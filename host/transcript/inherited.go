package transcript

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// ForkChannel is the channel of the run that holds a fork's copy of the history.
const ForkChannel = "fork"

// inherit adds a copied message. It is in the form that the model gets, and has no times or costs.
func (t *Transcript) inherit(e event.Event, message event.Message) {
	switch message.Role {
	case event.User:
		if text, isSummary := strings.CutPrefix(message.Text, "[Summary of the conversation so far, written by the host]\n"); isSummary {
			t.add(e, hostNote("Earlier messages had been summarised.", text))
			return
		}
		t.add(e, Entry{Kind: User, Text: withoutContext(message.Text), Detail: caption(event.Request{}, event.UserSaid{Images: message.Images})})
	case event.Assistant:
		t.settle(e, nil, Reasoning, message.Reasoning)
		t.settle(e, nil, Reply, message.Text)
		for _, call := range message.ToolCalls {
			t.add(e, Entry{Kind: Tool, Call: &Call{ToolCall: call, Inherited: true, Result: event.ToolFinished{Outcome: event.ToolUnknown}}})
		}
	case event.Tool:
		t.inheritResult(message)
	}
}

func (t *Transcript) inheritResult(message event.Message) {
	for _, entry := range slices.Backward(t.Entries) {
		if call := entry.Call; call != nil && call.ID == message.CallID {
			call.Result = event.ToolFinished{Outcome: event.ToolOK, Text: message.Text, Images: make([]event.Image, len(message.Images))}
			if message.IsError {
				call.Result.Outcome = event.ToolError
			}
			entry.Version++
			return
		}
	}
}

// withoutContext drops the line of time and channel that the host puts before a message.
func withoutContext(text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	if strings.HasPrefix(first, "[") && strings.HasSuffix(first, "]") && strings.Contains(first, "), via ") {
		return strings.TrimPrefix(rest, "\n")
	}
	return text
}

func forkNote(req event.Request) Entry {
	return Entry{Kind: Note, Request: &req, Text: "Forked from run " + req.Source[:min(len(req.Source), 8)] + ". What is above is a copy; nothing in it ran again."}
}

// hostNote shows the start of something that the host wrote to the model.
func hostNote(heading, text string) Entry {
	const shown = 400
	if runes := []rune(strings.TrimSpace(text)); len(runes) > shown {
		text = string(runes[:shown]) + "…"
	}
	return Entry{Kind: Note, Text: heading, Detail: text}
}
