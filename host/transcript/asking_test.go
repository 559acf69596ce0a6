package transcript

import (
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestARunWaitsFromTheQuestionUntilItsEnd(t *testing.T) {
	asked := slices.Concat(opening, []event.Fact{replied("x:a", "", "Bash"), event.ApprovalAsked{ID: "1", Call: event.ToolCall{ID: "Bash"}}})
	for want, more := range map[string][]event.Fact{
		"Waiting for approval":  {event.Resumed{}, event.ApprovalSettled{ID: "other"}},
		"Working":               {event.ApprovalSettled{ID: "1", Choice: event.Reject}},
		"Waiting for an answer": {event.ApprovalSettled{ID: "1"}, event.ToolStarted{CallID: "Bash"}, event.FormAsked{ID: "2", CallID: "Bash"}},
		"Running Bash":          {event.ToolStarted{CallID: "Bash"}, event.FormAsked{ID: "2", CallID: "Bash"}, event.FormSettled{ID: "2"}},
	} {
		if got := reduce(events(slices.Concat(asked, more)...)).Run.Activity; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if call := reduce(events(append(asked, cancelled)...)).Entries[1].Call; call.Wait != "" {
		t.Errorf("a cancelled call still waits for %s", call.Wait)
	}
}

func TestWhatNoPersonSaidInThisRun(t *testing.T) {
	copied := func(message event.Message) event.Fact { return event.Inherited{Message: message} }
	for want, facts := range map[string][]event.Fact{
		"user: hi\ntool: Read ok\nreply: Done.\nnote: Forked from run 12345678. What is above is a copy; nothing in it ran again.": {
			event.Accepted{Request: event.Request{Channel: "fork", Source: "1234567890", Text: "Fork of run"}},
			copied(event.Message{Role: event.User, Text: "[Monday 2026-03-02 12:00 UTC (+00:00), via tui]\n\nhi"}),
			copied(event.Message{Role: event.Assistant, ToolCalls: []event.ToolCall{{ID: "Read", Name: "Read"}}}), copied(event.Message{Role: event.Tool, CallID: "Read"}),
			copied(event.Message{Role: event.Assistant, Text: "Done."}), succeeded,
		},
		"user: hi\nnote: mono-agent told the model: (Stop repeating.)": append(slices.Clone(opening), event.UserSaid{Host: true, Text: "Stop repeating."}),
		"user: /compact names\nwarning: No history.": {
			event.Accepted{Request: event.Request{Compact: true, Text: "names"}}, event.Started{}, event.Warning{Text: "No history."}, succeeded,
		},
	} {
		if got := describe(reduce(events(facts...))); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
