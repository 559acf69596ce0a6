package task_test

import (
	"reflect"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
)

func TestNewRequestInheritsLimitsAndDropsTheMessage(t *testing.T) {
	origin := event.Request{
		ID: "run", Text: "secret", ConversationID: "chat:1", Channel: "chat", Group: true, Audience: event.OwnerAudience, Mode: "plan", Tools: []string{"Read"},
		DeliverTo: &event.Destination{Channel: "chat", ReplyTo: "7"}, Cause: &event.Cause{Depth: 2},
	}
	expected := event.Request{
		Text: "done", ConversationID: "chat:1", Channel: "chat", Group: true, Audience: event.OwnerAudience, Mode: "plan", Tools: []string{"Read"},
		DeliverTo: &event.Destination{Channel: "chat"}, Cause: &event.Cause{Kind: "job", TaskID: "job-1", Depth: 3},
		Source: "job", DedupeKey: "job-1/end", Steer: true,
	}
	if actual := task.NewRequest(origin, event.Task{ID: "job-1", Kind: "job"}, "end", "done"); !reflect.DeepEqual(actual, expected) {
		t.Errorf("NewRequest = %+v, expected %+v", actual, expected)
	}
	expectEqual(t, "origin's ReplyTo", origin.DeliverTo.ReplyTo, "7")
}
