package transcript

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// Turns returns the messages that a rewind can go back to, oldest first.
func (t *Transcript) Turns() []*Entry {
	return slices.DeleteFunc(slices.Clone(t.Entries), func(entry *Entry) bool { return !entry.opensTurn })
}

// rewinds takes the events of a rewind's own run, whose copy of the history is on the screen already.
func (t *Transcript) rewinds(e event.Event) bool {
	if _, ok := e.Fact.(event.Rewound); ok {
		t.take(e.RunID)
		t.rewinding = e.RunID
	}
	if t.rewinding == "" || e.RunID != t.rewinding {
		return false
	}
	switch fact := e.Fact.(type) {
	case event.Rewound:
		t.Entries = slices.DeleteFunc(t.Entries, func(entry *Entry) bool { return slices.Contains(fact.Runs, entry.RunID) })
		t.Context.Used = 0
		t.add(e, Entry{Kind: Note, Text: "Rewound " + Count(len(fact.Runs), "turn") + ". What was undone is still in Replay.", Detail: RewindEffects(fact)})
	case event.Warning:
		return false
	}
	return true
}

// RewindEffects says what went back and what did not, a line for each.
func RewindEffects(rewound event.Rewound) string {
	var lines []string
	if len(rewound.Restored) > 0 {
		lines = append(lines, "Restored: "+strings.Join(rewound.Restored, ", "))
	}
	if len(rewound.Left) > 0 {
		lines = append(lines, "Left as is: "+strings.Join(rewound.Left, ", "))
	}
	if rewound.Calls > 0 {
		lines = append(lines, "Not undone: the effects of "+Count(rewound.Calls, "call")+" to the shell or other tools")
	}
	return strings.Join(lines, "\n")
}
