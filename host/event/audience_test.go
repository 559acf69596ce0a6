package event_test

import (
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestAudienceCanRead(t *testing.T) {
	all := []event.Audience{"owner", "shared", "user:telegram:4", "user:telegram:42", "group:telegram:-1", "caller:webhook", "caller:a2a", ""}
	for reader, expected := range map[event.Audience][]event.Audience{
		event.OwnerAudience:                  all,
		event.UserAudience("telegram:42"):    {"shared", "user:telegram:42"},
		event.GroupAudience("telegram:-1:7"): {"shared", "group:telegram:-1"},
		event.CallerAudience("webhook"):      {"shared", "caller:webhook"},
		event.SharedAudience:                 {"shared"},
		"":                                   {"shared"},
	} {
		for _, data := range all {
			if actual := reader.CanRead(data); actual != slices.Contains(expected, data) {
				t.Errorf("%q.CanRead(%q) = %v", reader, data, actual)
			}
		}
	}
}

func TestGetChatIDStripsOnlyThreads(t *testing.T) {
	for conversationID, expected := range map[string]string{
		"telegram:42": "telegram:42", "telegram:-100:7": "telegram:-100", "slack:C1:1.5": "slack:C1",
		"matrix:!room:example.org": "matrix:!room:example.org", "books": "books",
	} {
		if actual := event.GetChatID(conversationID); actual != expected {
			t.Errorf("GetChatID(%q) = %q, expected %q", conversationID, actual, expected)
		}
	}
}
