package tui

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
)

// retelling is the chat as it stood at some event, by the chat's own reducer and renderer.
type retelling struct {
	*session
	events   []event.Event
	children map[string]transcript.Progress

	// transcript is nil, or has the first told events.
	transcript         *transcript.Transcript
	told               int
	pane               *pane.Pane
	details, reasoning bool
}

func (r *retelling) forget() { r.transcript = nil }

func (r *retelling) whole() *retelling { return r.first(len(r.events)) }

func (r *retelling) through(seq int64) *retelling {
	return r.first(1 + slices.IndexFunc(r.events, func(e event.Event) bool { return e.Seq == seq }))
}

// first starts afresh to go back, since the reducer only goes forward.
func (r *retelling) first(count int) *retelling {
	if r.transcript == nil || count < r.told {
		r.transcript, r.told = new(transcript.Transcript), 0
		r.pane = pane.New(r.transcript, r.theme, r.now)
		if r.details {
			r.pane.ToggleDetails()
		}
		if r.reasoning {
			r.pane.ToggleReasoning()
		}
	}
	for ; r.told < count; r.told++ {
		r.transcript.Apply(r.events[r.told])
	}
	r.transcript.Learn(r.children)
	return r
}

func (r *retelling) toggleDetails() { r.details = r.pane.ToggleDetails() }

func (r *retelling) toggleReasoning() { r.reasoning = r.pane.ToggleReasoning() }
