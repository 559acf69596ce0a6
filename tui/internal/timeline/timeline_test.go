package timeline

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// of makes a timeline of facts that are a second apart.
func of(facts ...event.Fact) *transcript.Timeline {
	t := new(transcript.Timeline)
	for i, fact := range facts {
		t.Add(event.Event{Seq: int64(i + 1), At: time.Unix(int64(i), 0), Fact: fact})
	}
	return t
}

func calling(command string) event.ModelReplied {
	call := event.ToolCall{ID: "same", Name: "Bash", Arguments: json.RawMessage(fmt.Sprintf(`{"command":%q}`, command))}
	return event.ModelReplied{DurationMs: 1000, Message: event.Message{ToolCalls: []event.ToolCall{call}}}
}

func TestARunIsCutIntoStepsOnOneAxis(t *testing.T) {
	run := of(event.Accepted{Request: event.Request{Text: "go"}}, event.Started{}, event.UserSaid{Text: "go"},
		calling("one"), event.ApprovalAsked{Call: event.ToolCall{ID: "same"}}, event.ApprovalSettled{Choice: event.Reject},
		event.ToolFinished{CallID: "same", Outcome: event.ToolRefused}, event.UserSaid{Text: "try two", SteeredBy: "other"},
		calling("two"), event.ToolStarted{CallID: "same"}, event.Resumed{}, event.Finished{Status: event.Cancelled})
	want := []string{
		"┄╸          ❯ Message go, fork at 2 go",
		"  ━         ◆ Model calls Bash, fork at 4 ",
		"    ┄┄╸     ⊘ Bash one, fork at 7 ",
		"       ╸    ❯ Steering try two, fork at 7 try two",
		"       ━    ◆ Model calls Bash, fork at 9 ",
		"         ━━ ? Bash two, fork at 10 ",
		"          ╸ • Resumed after the agent restarted, fork at 11 ",
		"          ╸ ⊘ End cancelled, fork at 12 ",
	}
	var got []string
	start, length := run.Span(time.Time{})
	for _, step := range run.Steps {
		label := FormatLabel(step)
		seq, draft := step.Fork()
		got = append(got, fmt.Sprintf("%-11s %s %s %s, fork at %d %s", RenderBar(step, theme.Theme{}, 0, start, length, 11), label.Sign, label.Name, label.Text, seq, draft))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	for step, want := range []int{1, 1, 4, 4, 4, 4, 4, 4} {
		if reply, _ := run.Reply(step); reply != want {
			t.Errorf("step %d belongs to the reply at %d, want %d", step, reply, want)
		}
	}
}

func TestASteerNamesTheRunThatAnsweredIt(t *testing.T) {
	run := of(event.Accepted{}, event.Finished{Status: event.Succeeded, SteeredInto: "5eed0000-1111"})
	if got := FormatLabel(run.Steps[1]).Text; got != "steered run 5eed0000" {
		t.Errorf("the end reads %q", got)
	}
}

func TestATitleIsShownInWords(t *testing.T) {
	if got := fmt.Sprint(FormatLabel(of(event.Titled{Title: "Totals"}).Steps[0])); !strings.Contains(got, "Titled Totals") {
		t.Errorf("the step reads %s", got)
	}
}
