package erasure

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/store"
)

func TestRedactMatchesByExposure(t *testing.T) {
	const seatFact = "Priya prefers aisle seats on long flights"
	for _, test := range []struct {
		fact, retained string
		exposure       exposure
		text, expected string
	}{
		{"The user has diabetes", "", exposureSource, "Hi. I got a diabetes diagnosis. My cat is Tom.", "Hi. [forgotten] My cat is Tom."},
		{"The user has diabetes", "", exposureNone, "Diabetes is common.", "Diabetes is common."},
		{"The user takes metformin daily", "", exposureConversation, "Mind your METFORMIN!\nBye", "[forgotten]\nBye"},
		{seatFact, "", exposureConversation, "Book a flight to Rome.", "Book a flight to Rome."},
		{seatFact, "", exposureNone, "On a long flight, Priya would prefer an aisle seat.", "[forgotten]"},
		{seatFact, "Tom prefers aisle seats on long flights", exposureSource, "Tom prefers aisle seats.", "Tom prefers aisle seats."},
		{"The user lives in Berlin", "", exposureNone, "Tom lives in Berlin.", "Tom lives in Berlin."},
		{"The user's locker code is 4417", "", exposureNone, "Code 4417 opens it. Write code.", "[forgotten] Write code."},
		{"The user's favourite colour is teal", "", exposureConversation, "My favourite film is Alien.", "My favourite film is Alien."},
		{"Zoë sees Dr. Müller in Zürich", "", exposureNone, "Well. Zoe saw Dr. Muller in Zurich. Fine.", "Well. [forgotten] Fine."},
		{"用户患有糖尿病", "", exposureSource, "你好。我有糖尿病。今天下雨。", "你好。[forgotten]今天下雨。"},
	} {
		criteria := rule{matcher: newMatcher(memory.Entry{Text: test.fact}, getStems(test.retained)), exposure: test.exposure, introduced: true}
		if actual := criteria.redact(test.text); actual != test.expected {
			t.Errorf("fact %q at exposure %d: got %q, expected %q", test.fact, test.exposure, actual, test.expected)
		}
	}
}

func TestRewriteKeepsTheStructureOfAReply(t *testing.T) {
	redactor := runRedactor{matcher: newMatcher(memory.Entry{Text: "Remember the diabetes"}, nil), exposure: exposureSource}
	original := must(json.Marshal(event.ModelReplied{Route: "diabetes", Message: event.Message{
		Role: event.Assistant, Native: &event.Native{Data: []byte(`"signature"`)},
		ToolCalls: []event.ToolCall{
			{ID: "1", Name: "Remember", Arguments: []byte(`{"z":12345678901234567890,"diabetes":["diabetes"]}`)},
			{ID: "2", Name: "Read", Arguments: []byte(`{"path":"a.txt"}`)},
		},
	}}))
	var reply event.ModelReplied
	must(0, json.Unmarshal(redactor.rewrite(store.Document{Type: modelRepliedType, JSON: original}), &reply))
	calls := reply.Message.ToolCalls
	if string(calls[0].Arguments) != `{"z":12345678901234567890,"diabetes":["[forgotten]"]}` || !calls[0].Redacted || calls[1].Redacted {
		t.Errorf("calls = %s", must(json.Marshal(calls)))
	}
	if reply.Message.Native != nil || reply.Route != "diabetes" {
		t.Errorf("reply = %+v", reply)
	}
}

func TestSplitSentencesPreservesText(t *testing.T) {
	for _, text := range []string{" ", "\n\na. b", "a。", "\xff. \xff", strings.Repeat("word ", 500)} {
		var joined strings.Builder
		for sentence := range splitSentences(text) {
			joined.WriteString(sentence)
		}
		if joined.String() != text {
			t.Errorf("got %q, expected %q", joined.String(), text)
		}
	}
}
