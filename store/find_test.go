package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestFindSearchesTitlesAndWhatWasSaid(t *testing.T) {
	l := newLedger(t)
	answer := func(text string) event.Fact { return event.Finished{Status: event.Succeeded, Text: text} }
	l.run("a", "trip", event.UserSaid{Text: "Plan ÉVORA", Context: "context"}, event.ToolFinished{Text: "output"}, answer(strings.Repeat("é", 50)+"\nthe Hotel "+strings.Repeat("x", 200)))
	l.run("b", "work", event.UserSaid{Text: `100% "done" [a*]`}, event.UserSaid{Text: "whisper", Host: true}, answer("good"))
	l.run("c", "trip", event.UserSaid{Text: "and a train"}, answer("booked"))
	must(l.Accept(event.Request{ID: "d", ConversationID: "notes", Channel: "memory", Text: "x"}, "notes", event.UserSaid{Text: "train"}))
	must(0, l.SetTitle("work", event.Titled{Title: "Überblick"}))

	for search, want := range map[string]string{
		"":             "trip 2 about a: ; work 1 Überblick: ",
		"évora  TRAIN": "trip 2 about a: Plan ÉVORA",
		"hotel":        "trip 2 about a: …" + strings.Repeat("é", 35) + " the Hotel " + strings.Repeat("x", 99) + "…",
		"überb":        "work 1 Überblick: ",
		"ÜBERB good":   "work 1 Überblick: good",
		`% "done" [a*`: `work 1 Überblick: 100% "done" [a*]`,
		"train\x00bo":  "trip 2 about a: and a train",
		"train good":   "", "_": "", `' OR 1=1 --`: "", `\`: "", "é*": "", "\xff": "", "context": "", "output": "", "whisper": "",
	} {
		var got []string
		for _, c := range must(l.FindConversations(t.Context(), ConversationFilter{Search: search, Without: []string{"memory"}})) {
			got = append(got, fmt.Sprintf("%s %d %s: %s", c.ID, c.Runs, c.Title, c.Excerpt))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%q finds %q", search, got)
		}
	}
	for _, search := range []string{"", "train"} {
		if got := must(l.FindConversations(t.Context(), ConversationFilter{Search: search, Limit: 1})); len(got) != 1 || got[0].ID != "notes" {
			t.Errorf("the newest for %q is %+v", search, got)
		}
	}
	if got := must(l.Conversations(t.Context(), "BLICK", 0)); len(got) != 1 || got[0].Title != "Überblick" {
		t.Errorf("the terminal's list has %+v", got)
	}
	if _, err := l.FindConversations(t.Context(), ConversationFilter{Search: strings.Repeat("a ", 17)}); !errors.Is(err, ErrLongSearch) {
		t.Errorf("a long search gives %v", err)
	}
}

func TestATitleLastsWhileItsConversationHasARun(t *testing.T) {
	l := newLedger(t)
	l.run("a", "trip", succeeded)
	must(0, l.SetTitle("trip", event.Titled{Title: "Lisbon"}))
	l.run("b", "trip", succeeded)
	l.run("c", "work", succeeded)
	for keep, want := range []string{"Lisbon", ""} {
		must(l.Prune(t.Context(), Retention{MaxCount: 2 - keep}))
		if got := must(l.Title(t.Context(), "trip")); got != want {
			t.Errorf("with %d runs the title is %q", 2-keep, got)
		}
	}
}
