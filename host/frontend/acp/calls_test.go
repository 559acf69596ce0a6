package acp

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestTheCallsOfAnOutsideAgentMayOverlap(t *testing.T) {
	var got []string
	titles := map[acp.ToolCallId]string{}
	shown := newRenderer("/work", func(update acp.SessionUpdate) {
		if start := update.ToolCall; start != nil {
			titles[start.ToolCallId] = fmt.Sprint(start.Kind, " ", start.Title)
		} else {
			got = append(got, fmt.Sprint(titles[update.ToolCallUpdate.ToolCallId], ": ", *update.ToolCallUpdate.Status.Ptr()))
		}
	})
	announced := func(id, name, arguments string) event.Fact {
		return event.ModelReplied{Outside: true, Message: event.Message{ToolCalls: []event.ToolCall{{ID: id, Name: name, Arguments: json.RawMessage(arguments)}}}}
	}
	for i, fact := range []event.Fact{
		announced("a", "Bash", `{"command": "make"}`), announced("b", "acp_delete", `{"title": "Remove old.txt"}`), announced("c", "Bash", `{"command": "ls"}`),
		event.ToolStarted{CallID: "a"}, event.ApprovalAsked{ID: "approval", Call: event.ToolCall{ID: "b"}},
	} {
		shown.show(event.Event{Seq: int64(i + 1), Fact: fact}, true)
	}
	got = append(got, titles[shown.waiting["approval"].call.shownID]+": asked")
	for _, result := range []event.ToolFinished{{CallID: "b", Outcome: event.ToolRefused}, {CallID: "c", Outcome: event.ToolOK}, {CallID: "a", Outcome: event.ToolOK}} {
		shown.show(event.Event{Fact: result}, true)
	}
	want := []string{"execute Bash make: in_progress", "delete Remove old.txt: asked", "delete Remove old.txt: failed", "execute Bash ls: completed", "execute Bash make: completed"}
	if !slices.Equal(got, want) {
		t.Errorf("the editor shows\n%q, want\n%q", got, want)
	}
}
