package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func asked(calls ...event.ToolCall) event.Fact {
	return event.ModelReplied{Message: event.Message{ToolCalls: calls}}
}

func TestPastRunsAreTheEndedOnesOfOneConversation(t *testing.T) {
	l := newLedger(t)
	for _, run := range [][2]string{{"r1", "c"}, {"r2", "other"}, {"r3", "c"}, {"r4", "c"}} {
		l.run(run[0], run[1], succeeded)
	}
	l.run("r5", "c", event.Started{})
	list := func(past Past, before int64) (requests []string, first int64) {
		for run, err := range l.PastRuns(t.Context(), past, before) {
			requests, first = append(requests, must(run, err).Request), max(first, run.Position)
		}
		return requests, first
	}
	got, newest := list(Past{ConversationID: "c", ExceptRun: "r4"}, 0)
	if !slices.Equal(got, []string{"about r3", "about r1"}) {
		t.Errorf("runs = %q", got)
	}
	if got, _ := list(Past{ConversationID: "c", ExceptRun: "r4"}, newest); !slices.Equal(got, []string{"about r1"}) {
		t.Errorf("older runs = %q", got)
	}
	if got, _ := list(Past{}, 0); got != nil {
		t.Errorf("no conversation has %q", got)
	}
}

func TestToolUsesPairEachResultWithItsOwnArguments(t *testing.T) {
	l := newLedger(t)
	call := func(id string, n int) event.ToolCall {
		return event.ToolCall{ID: id, Arguments: json.RawMessage(fmt.Sprintf(`{"n":%d}`, n))}
	}
	result := func(id, text string) event.Fact { return event.ToolFinished{CallID: id, Text: text} }
	l.run("r1", "c", asked(call("a", 1), call("b", 2)), result("b", "two"), result("a", "one"), asked(call("a", 3)), result("a", "three"), succeeded)
	l.run("r2", "c", result("a", "unasked"), succeeded)

	var got []string
	filter := ToolFilter{ConversationID: "c"}
	for range 5 {
		for use, err := range l.ToolUses(t.Context(), filter) {
			got, filter.Before = append(got, string(must(use, err).Arguments)+use.Result), use.Seq
			break
		}
	}
	if want := []string{`{}unasked`, `{"n":3}three`, `{"n":1}one`, `{"n":2}two`}; !slices.Equal(got, want) {
		t.Errorf("uses = %q\nwant   %q", got, want)
	}
}

func TestACancelledReadEndsInAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var last error
	for _, last = range newLedger(t).PastRuns(ctx, Past{ConversationID: "c"}, 0) {
		t.Log(last)
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("error = %v", last)
	}
}
