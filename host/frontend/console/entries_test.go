package console

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/frontend/console/internal/markup"
)

func newRunningPage() *pageTranscript {
	page := new(pageTranscript)
	page.Apply(event.Event{RunID: "a", Fact: event.Started{}})
	return page
}

func TestPatchesAddUpToTheReplyHoweverItIsCut(t *testing.T) {
	pieces := []string{"word", " ", "\n", "\n\n", "```", "**", "- ", "| a |", "|---|", "===", "[x]", ": https://a.example", "é"}
	rapid.Check(t, func(t *rapid.T) {
		page := newRunningPage()
		var onPage []markup.Node
		written := ""
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 40).Draw(t, "deltas") {
			page.Apply(event.Event{RunID: "a", Fact: event.Delta{Text: piece, Offset: len(written)}})
			if written += piece; rapid.Bool().Draw(t, "due") {
				changes, _ := page.collectChanges()
				onPage = slices.Concat(onPage[:changes[0].KeepCount], changes[0].Blocks)
				if want := markup.Blocks(written); !reflect.DeepEqual(onPage, want) {
					t.Fatalf("%q is shown as %+v, want %+v", written, onPage, want)
				}
			}
		}
	})
}

func TestStreamingReplyMarksGapAndEndsWithItsOwnRun(t *testing.T) {
	page := newRunningPage()
	page.Apply(event.Event{RunID: "a", Fact: event.Delta{Text: "the end", Offset: 40}})
	page.Apply(event.Event{RunID: "steer", Fact: event.Finished{SteeredInto: "a"}})
	changes, _ := page.collectChanges()
	if text := changes[0].Blocks[0].Children[0].Text; text != "… the end" {
		t.Errorf("text after a gap = %q", text)
	}
	page.Apply(event.Event{RunID: "a", Fact: event.Delta{Text: "!", Offset: 47}})
	page.Apply(event.Event{RunID: "a", Fact: event.ModelReplied{}})
	if changes, state := page.collectChanges(); len(changes) > 0 || state.EntryCount != 0 {
		t.Errorf("after an empty reply: changes = %+v, state = %+v", changes, state)
	}
}

func TestReasoningPatchHasOnlyNewText(t *testing.T) {
	page := newRunningPage()
	for i, delta := range []string{"one", " two", " three"} {
		page.Apply(event.Event{RunID: "a", Fact: event.Delta{Reasoning: delta}})
		if changes, _ := page.collectChanges(); changes[0].Text != delta || changes[0].IsPatch != (i > 0) {
			t.Errorf("change %d = %+v, expected text %q", i, changes[0], delta)
		}
	}
}

func TestEntriesOmitHostOnlyFields(t *testing.T) {
	const private = "host-only"
	files := []event.File{{Name: "a.txt", Path: private}}
	var page pageTranscript
	for i, fact := range []event.Fact{
		event.Accepted{Request: event.Request{Text: "hi", Env: map[string]string{"KEY": private}}}, event.Started{}, event.UserSaid{Text: "hi"},
		event.ToolFinished{Outcome: event.ToolOK, Files: files, App: &event.App{Page: private, Call: private}},
		event.Finished{Status: event.Succeeded, Files: files},
	} {
		page.Apply(event.Event{Seq: int64(i + 1), RunID: "a", Fact: fact})
		changes, state := page.collectChanges()
		if encoded, err := json.Marshal([]any{changes, state}); err != nil || strings.Contains(string(encoded), private) {
			t.Errorf("after %s: %s, %v", fact.Type(), encoded, err)
		}
	}
	if len(page.Entries) != 3 {
		t.Errorf("entry count = %d, expected 3", len(page.Entries))
	}
}

func TestAnApprovalShowsArgumentsAsTheyWereWritten(t *testing.T) {
	got := fieldsOf(event.ToolCall{Arguments: json.RawMessage(`{"id": 9007199254740993, "command": "ls", "command": "rm\n-r", "to": null}`)})
	if want := []field{{"id", "9007199254740993"}, {"command", "ls"}, {"command", "rm\n-r"}, {"to", "null"}}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsOnlyTheHostsStaysBehind(t *testing.T) {
	const private = "host-only"
	files := []event.File{{Name: "a.txt", Path: private}}
	for _, fact := range []event.Fact{
		event.Accepted{Request: event.Request{Env: map[string]string{"KEY": private}}},
		event.ModelReplied{Message: event.Message{Native: &event.Native{Route: private}}},
		event.ToolFinished{Files: files, App: &event.App{Page: private, Call: private}},
		event.Finished{Files: files},
	} {
		if sent, err := json.Marshal(present(event.Event{Fact: fact})); err != nil || strings.Contains(string(sent), private) {
			t.Errorf("%s, %v", sent, err)
		}
	}
}
