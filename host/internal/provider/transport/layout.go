package transport

import (
	"encoding/json"

	"github.com/mono-agent/mono-agent/host/event"
)

// Slot is one block of a reply on a wire that wants its blocks back in order. It holds signed state whole,
// and only the place of text and calls, because the host may redact the first and rename the second.
type Slot struct {
	Signed json.RawMessage `json:"signed,omitempty"`
	IsCall bool            `json:"call,omitempty"`
	// Length is the size of a block of text, and Phase the provider's label for it.
	Length int    `json:"length,omitempty"`
	Phase  string `json:"phase,omitempty"`
}

// Block is a Slot filled again: signed state, a call or text.
type Block struct {
	Signed      json.RawMessage
	Call        *event.ToolCall
	Text, Phase string
}

// KeepSlots stores the order of a reply's blocks, if any of them has state to return.
func (a *Attempt) KeepSlots(slots []Slot) {
	for _, s := range slots {
		if s.Signed != nil || s.Phase != "" {
			a.Keep(slots)
			return
		}
	}
}

// Blocks returns an assistant message in the order that KeepSlots stored, or else as its text and then its calls.
func Blocks(m event.Message) []Block {
	slots := Kept[[]Slot](m)
	total := 0
	for _, s := range slots {
		total += max(s.Length, 0)
	}
	var blocks []Block
	text, calls := m.Text, m.ToolCalls
	addText := func(n int, phase string) {
		if n > 0 {
			blocks, text = append(blocks, Block{Text: text[:n], Phase: phase}), text[n:]
		}
	}
	for _, s := range slots {
		switch {
		case s.Signed != nil:
			blocks = append(blocks, Block{Signed: s.Signed})
		case s.IsCall && len(calls) > 0:
			blocks, calls = append(blocks, Block{Call: &calls[0]}), calls[1:]
		case s.Length > 0 && total == len(m.Text):
			addText(s.Length, s.Phase)
		case s.Length > 0:
			// The text has changed since, so its first place takes all of it.
			addText(len(text), s.Phase)
		}
	}
	addText(len(text), "")
	for i := range calls {
		blocks = append(blocks, Block{Call: &calls[i]})
	}
	return blocks
}
