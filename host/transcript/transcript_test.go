package transcript

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// of puts a fact in another run than "a".
type of struct {
	run string
	event.Fact
}

func events(facts ...event.Fact) []event.Event {
	var list []event.Event
	for i, fact := range facts {
		e := event.Event{Seq: int64(i + 1), RunID: "a", At: time.Unix(int64(i), 0), Fact: fact}
		if other, ok := fact.(of); ok {
			e.RunID, e.Fact = other.run, other.Fact
		}
		if _, transient := e.Fact.(event.Delta); transient {
			e.Seq = 0
		}
		list = append(list, e)
	}
	return list
}

func reduce(list []event.Event) *Transcript {
	t := new(Transcript)
	for _, e := range list {
		t.Apply(e)
	}
	return t
}

func describe(t *Transcript) string {
	var lines []string
	for _, entry := range t.Entries {
		line := []string{"user", "thought", "reply", "tool", "note", "warning", "failure", "summary"}[entry.Kind] + ": " + entry.Text
		if entry.Call != nil {
			line += fmt.Sprintf("%s %s", entry.Call.Name, entry.Call.Result.Outcome)
		}
		if entry.Detail != "" {
			line += " (" + entry.Detail + ")"
		}
		lines = append(lines, line)
	}
	for _, req := range t.Waiting {
		lines = append(lines, "waiting: "+req.Text)
	}
	return strings.Join(lines, "\n")
}

func accepted(text string) event.Accepted {
	return event.Accepted{Request: event.Request{Text: text, Channel: Channel}}
}

func replied(route, text string, tools ...string) event.ModelReplied {
	reply := event.ModelReplied{Route: route, Message: event.Message{Text: text}}
	for _, name := range tools {
		reply.Message.ToolCalls = append(reply.Message.ToolCalls, event.ToolCall{ID: name, Name: name})
	}
	return reply
}

var (
	opening   = []event.Fact{accepted("hi"), event.Started{}, event.UserSaid{Text: "hi"}}
	succeeded = event.Finished{Status: event.Succeeded}
	cancelled = event.Finished{Status: event.Cancelled, FailureKind: event.CancelledByUser, Error: "cancelled"}
)

var stories = map[string]struct {
	facts []event.Fact
	want  string
}{
	"the recorded reply replaces deltas, some of which were missed": {
		[]event.Fact{
			event.Delta{Text: "Hel"}, event.Delta{Reasoning: "hm"},
			event.ModelReplied{Route: "x:m", Message: event.Message{Text: "Hello", Reasoning: "hmm"}, Usage: event.Usage{InputTokens: 1200, CostUSD: 0.004}},
			succeeded,
		},
		"thought: hmm\nreply: Hello\nsummary: x:m · 5s · 1.2k tokens · $0.0040",
	},
	"the summary includes the usage of a failed attempt": {
		[]event.Fact{
			event.ModelFailed{Route: "x:m", Usage: event.Usage{InputTokens: 200, CostUSD: 0.001}},
			event.ModelReplied{Route: "x:m", Message: event.Message{Text: "Hello"}, Usage: event.Usage{InputTokens: 1200, CostUSD: 0.004}},
			succeeded,
		},
		"warning: x:m failed.\nreply: Hello\nsummary: x:m · 4s · 1.4k tokens · $0.0050",
	},
	"a retry drops the half reply, and a fallback is named": {
		[]event.Fact{
			event.Delta{Text: "half"},
			event.ModelFailed{Route: "x:m", Kind: "rate_limited", Error: "429", Next: "x:m", WaitMs: 2000},
			event.ModelFailed{Route: "x:m", Kind: "unavailable", Error: "503", Next: "demo:tour"},
			replied("demo:tour", "ok"), succeeded,
		},
		"warning: x:m is rate limited. Trying again in 2s. (429)\n" +
			"warning: x:m is unavailable. Switching to demo:tour (scripted demo, not an AI). (503)\n" +
			"reply: ok\nsummary: answered by fallback demo:tour (scripted demo, not an AI) · 6s",
	},
	"the last attempt's error is given once": {
		[]event.Fact{
			event.ModelFailed{Route: "x:m", Kind: "unauthorized", Error: "bad key"},
			event.Finished{Status: event.Failed, FailureKind: event.ProviderAuth, Error: "x:m: bad key"},
		},
		"failure: The provider did not accept the credentials. (x:m: bad key)",
	},
	"an error that opens with the heading does not repeat it": {
		[]event.Fact{event.Finished{Status: event.Failed, FailureKind: event.ProvidersExhausted, Error: "no model answered.\n- x:m: 503"}},
		"failure: No model answered. (- x:m: 503)",
	},
	"a steer waits": {
		[]event.Fact{replied("x:m", "", "Bash"), of{"b", accepted("left")}},
		"tool: Bash \nwaiting: left",
	},
	"a steer is taken in, and its own end shows nothing": {
		[]event.Fact{
			replied("x:m", "", "Bash"), of{"b", accepted("left")}, event.ToolFinished{CallID: "Bash", Outcome: event.ToolOK},
			event.UserSaid{Text: "left", SteeredBy: "b"}, of{"b", event.Finished{Status: event.Succeeded, SteeredInto: "a"}},
			replied("x:m", "done"), succeeded,
		},
		"tool: Bash ok\nuser: left (steered the run)\nreply: done\nsummary: x:m · 8s",
	},
	"a cancel keeps the partial reply": {
		[]event.Fact{
			event.Delta{Reasoning: "hm"}, event.Delta{Text: "Once up"}, of{"b", accepted("next")}, of{"b", cancelled},
			event.Finished{Status: event.Cancelled, Partial: "Once upon"},
		},
		"note: Cancelled before it ran. (next)\nreply: Once upon\nnote: Cancelled.",
	},
	"no card is left running": {
		[]event.Fact{replied("x:m", "", "Bash", "Read"), event.ToolStarted{CallID: "Bash"}, cancelled},
		"tool: Bash unknown\ntool: Read refused\nnote: Cancelled.\nsummary: x:m · 4s",
	},
	"a resumed run starts its reply again": {
		[]event.Fact{event.Delta{Text: "lost"}, event.Resumed{Count: 1}, event.Unknown{Name: "later.fact"}, replied("x:m", "again")},
		"note: The agent restarted and took this run up where it had stopped.\nreply: again",
	},
	"a request that fails before the model sees it still shows": {
		[]event.Fact{replied("x:m", ""), succeeded, of{"b", accepted("more")}, of{"b", event.Finished{Status: event.Failed, FailureKind: "new_kind", Error: "why"}}},
		"note: The model ended its turn without a reply.\nsummary: x:m · 3s\nuser: more\nfailure: The run failed. (why)",
	},
}

func TestStoriesReadTheSameLiveAndFromTheLedger(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			live := events(slices.Concat(opening, story.facts)...)
			stored := slices.DeleteFunc(slices.Clone(live), func(e event.Event) bool { return e.Seq == 0 })
			for how, list := range map[string][]event.Event{"live": live, "stored": stored, "stored twice": slices.Concat(stored, stored)} {
				if got, want := describe(reduce(list)), "user: hi\n"+story.want; got != want {
					t.Errorf("%s:\n%s\nwant:\n%s", how, got, want)
				}
			}
		})
	}
}

func TestAnEndAnnouncedBeforeItIsStoredShowsOnce(t *testing.T) {
	end := event.Finished{Status: event.Failed, FailureKind: event.StorageFailure}
	list := events(slices.Concat(opening, []event.Fact{end, end})...)
	list[3].Seq = 0
	transcript := reduce(list)
	if got := describe(transcript); got != "user: hi\nfailure: The run could not be saved." || transcript.Busy() {
		t.Errorf("busy: %v\n%s", transcript.Busy(), got)
	}
}

func TestExportFencesOutputThatHoldsFences(t *testing.T) {
	document := reduce(events(slices.Concat(opening, []event.Fact{
		replied("x:m", "Look\x1b[2J", "Read"), event.ToolFinished{CallID: "Read", Outcome: event.ToolOK, Text: "```go\nx\n```"},
	})...)).Markdown("title", "Ada")
	for _, want := range []string{"# title\n\n## You, ", "\n\nhi\n\n## Ada, ", "Look\n\n**Read** (ok)\n\n````text\n```go\nx\n```\n````\n"} {
		if !strings.Contains(document, want) {
			t.Errorf("no %q in:\n%s", want, document)
		}
	}
}
