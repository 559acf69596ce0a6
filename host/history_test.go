package host_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

var overflow = fakemodel.Reply{Status: 400, Error: "This model's maximum context length is 8000 tokens. Please reduce the length of the messages."}

const smallWindow = `"providers": {"fake": {"models": [{"name": "main", "capabilities": {"context_window": 8000}}]}}`

func isSummary(req fakemodel.Request) bool { return strings.HasPrefix(req.System, "You summarize") }

func filler(tag string, bytes int) string { return strings.Repeat("word ", bytes/5) + "\n" + tag }

func TestLongHistoryIsCompactedAndReplaysExactly(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if isSummary(req) {
			return fakemodel.Reply{Text: "SUMMARY"}
		}
		return echo(req)
	}, smallWindow)
	compactions := 0
	for i := range 20 {
		run := a.ask("c", filler(fmt.Sprint("m", i), 3000))
		expectAnswer(t, run, fmt.Sprint("echo m", i))
		compactions += len(factsOf[event.Compacted](a, run.ID))
		if i == 10 {
			a.restart()
		}
	}
	expectText(t, transcript(a.lastRequest()), "m18", "m19")
	expectText(t, a.lastRequest().Messages[0].Text, "SUMMARY")
	if compactions < 2 || compactions > 10 {
		t.Errorf("%d compactions", compactions)
	}

	ledger := a.ledger()
	var replies []event.Event
	for _, one := range must(ledger.Events(store.EventFilter{})) {
		if _, ok := one.Fact.(event.ModelReplied); ok {
			replies = append(replies, one)
		}
	}
	for _, req := range a.model.Requests() {
		if len(req.Body) > 8000*4 {
			t.Errorf("a request of %d bytes", len(req.Body))
		}
		if isSummary(req) {
			continue
		}
		sent := must(replay.Sent(ledger, replies[0]))
		if sent.System != req.System || len(sent.Tools) != len(req.Tools) || !reflect.DeepEqual(sent.Messages, req.Messages) {
			t.Fatalf("replay of event %d differs from what was sent: %s", replies[0].Seq, transcript(req))
		}
		replies = replies[1:]
	}
}

func TestOverflowInAToolLoopCompactsAndGoesOn(t *testing.T) {
	var steps atomic.Int32
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case len(req.Body) > 30_000:
			return overflow
		case isSummary(req):
			return fakemodel.Reply{Text: "SUMMARY"}
		case steps.Load() == 12:
			return fakemodel.Reply{Text: "all read"}
		}
		return calling("Bash", fmt.Sprintf(`{"command":"seq %d 1200"}`, steps.Add(1)))
	}, "")
	run := a.ask("c", "read the twelve lists")
	expectAnswer(t, run, "all read")
	expectText(t, a.lastRequest().Messages[0].Text, "SUMMARY", "read the twelve lists")
	for _, compacted := range factsOf[event.Compacted](a, run.ID) {
		if compacted.TokensAfter >= compacted.TokensBefore {
			t.Errorf("a compaction did not shrink the request: %+v", compacted)
		}
	}
	if refusals := a.model.Refusals(); len(refusals) > 0 || run.ToolCalls != 12 {
		t.Errorf("%d calls, refusals %v", run.ToolCalls, refusals)
	}
}

func TestFailedCompactionDoesNotLockLaterTurns(t *testing.T) {
	var summary atomic.Pointer[fakemodel.Reply]
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case isSummary(req):
			return *summary.Load()
		case len(req.Messages) > 3:
			return overflow
		}
		return echo(req)
	}, "")
	a.ask("c", filler("one", 4000))
	a.ask("c", filler("two", 4000))
	summary.Store(&fakemodel.Reply{Status: 500, Error: "broken"})
	expectFailure(t, a.ask("c", "three"), event.ContextLimit, "could not be shortened", "broken")
	summary.Store(&fakemodel.Reply{Text: filler("longer than the history", 20_000)})
	expectFailure(t, a.ask("c", "three"), event.ContextLimit, "no shorter")
	summary.Store(&fakemodel.Reply{Text: "SUMMARY"})
	expectAnswer(t, a.ask("c", "three"), "echo three")
}

func TestOversizedMessageIsNamedAndLeftOutOfLaterTurns(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if len(req.Body) > 50_000 {
			return overflow
		}
		return echo(req)
	}, "")
	a.ask("c", "before")
	expectFailure(t, a.ask("c", filler("huge", 100_000)), event.ContextLimit, "shorter message")
	a.ask("c", "after")
	if got := transcript(a.lastRequest()); got != "user: before | assistant: echo before | user: after" || len(a.model.Requests()) != 3 {
		t.Errorf("after %d requests the model saw %s", len(a.model.Requests()), got)
	}
}

func TestPromptThatAloneOverflowsIsNamed(t *testing.T) {
	a := newFolder(t, echo, smallWindow)
	a.write("IDENTITY.md", filler("", 40_000))
	a.start()
	expectFailure(t, a.ask("c", "hello"), event.ContextLimit, "system prompt 10", "window 8000", "Shorten the identity")
	if calls := len(a.model.Requests()); calls != 0 {
		t.Errorf("%d model calls", calls)
	}
}

func TestHugeResultIsCutOnEntryAndSavedWhole(t *testing.T) {
	a := newAgent(t, obey, smallWindow)
	run := a.ask("c", `Bash {"command":"seq 3500"}`)
	result := factsOf[event.ToolFinished](a, run.ID)[0].Text
	saved := regexp.MustCompile(`All of it is in (\S+)\.\]`).FindStringSubmatch(result)
	if len(result) > 8500 || saved == nil {
		t.Fatalf("a result of %d bytes ends %q", len(result), result[len(result)-200:])
	}
	expectText(t, string(must(os.ReadFile(saved[1]))), "\n1750\n")
	expectText(t, a.ask("d", fmt.Sprintf(`Read {"file_path":%q,"offset":1750,"limit":3}`, saved[1])).Text, "1751")
}

func TestRepeatBreaker(t *testing.T) {
	for name, test := range map[string]struct {
		patterns string
		calls    int
	}{"one call": {"a", 5}, "a cycle": {"ab", 9}} {
		t.Run(name, func(t *testing.T) {
			var step atomic.Int32
			a := newAgent(t, func(fakemodel.Request) fakemodel.Reply {
				reply := calling("Glob", fmt.Sprintf(`{"pattern":"%c"}`, test.patterns[int(step.Add(1))%len(test.patterns)]))
				reply.ToolCalls[0].ID = "call_0"
				return reply
			}, "")
			run := a.ask("c", "go")
			expectFailure(t, run, event.RepeatedCalls, "Glob")
			if warnings := strings.Count(transcript(a.lastRequest()), "You are repeating"); run.ToolCalls != test.calls || warnings != 1 {
				t.Errorf("stopped after %d calls and %d warnings", run.ToolCalls, warnings)
			}
		})
	}
}

func TestStepCap(t *testing.T) {
	for settings, want := range map[string]int{"": 200, `"runtime": {"maxTurns": 3}`: 3} {
		var step atomic.Int32
		a := newAgent(t, func(fakemodel.Request) fakemodel.Reply {
			// Every other call repeats, with a new one between: that is work, and no reason for the breaker.
			n := step.Add(1)
			return calling("Glob", fmt.Sprintf(`{"pattern":"%d"}`, n*(n%2)))
		}, settings)
		if run := a.ask("c", "go"); run.FailureKind != event.StepLimit || int(step.Load()) != want {
			t.Errorf("%s after %d steps, want %d", run.FailureKind, step.Load(), want)
		}
	}
}

func TestCallsThatCannotRunGetAnErrorResult(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{ToolCalls: []event.ToolCall{
		{Name: "Bash", Malformed: `{"command":"touch ran`},
		fakemodel.Call("Teleport", `{}`),
		fakemodel.Call("Write", `{"file_path":"ran","content":"x"}`),
	}}, fakemodel.Reply{Text: "I sent it"}), `"tools": {"disallowedTools": ["Write"]}`)
	run := a.ask("c", "go")
	expectAnswer(t, run, "I sent it")
	expectText(t, transcript(a.lastRequest()), "not one complete JSON object", `no tool named "Teleport"`, `no tool named "Write"`)
	if started := factsOf[event.ToolStarted](a, run.ID); len(started) > 0 || a.read("ran") != "" || len(a.model.Refusals()) > 0 {
		t.Errorf("started %v, refusals %v", started, a.model.Refusals())
	}
}

func TestCompactOnRequest(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: filler("long", 2000)}, fakemodel.Reply{Text: "SUMMARY"}), "")
	a.ask("c", "one")
	req := request("c", "keep the dates")
	req.Compact = true
	expectAnswer(t, a.wait(a.submit(req)), "")
	expectText(t, a.lastRequest().Last().Text, "keep the dates")
	a.ask("c", "two")
	if messages := a.lastRequest().Messages; len(messages) != 1 || !strings.Contains(messages[0].Text, "SUMMARY") {
		t.Errorf("the model saw %v", messages)
	}
}

func TestForkCopiesHistoryAndRunsNothing(t *testing.T) {
	a := newAgent(t, obey, "")
	a.ask("c", "one")
	source := a.ask("c", `Bash {"command":"echo ran | tee -a log"}`)
	a.ask("c", "later")
	var at int64
	for _, one := range must(a.ledger().Events(store.EventFilter{RunID: source.ID})) {
		if _, ok := one.Fact.(event.ToolFinished); ok {
			at = one.Seq
		}
	}
	fork := must(a.Fork(a.ctx, source.ID, at))
	a.ask(fork.BaseConversationID, "instead")
	seen := transcript(a.lastRequest())
	if !strings.HasPrefix(seen, "user: one") || strings.Contains(seen, "result:") || len(a.lastRequest().Messages) != 6 || a.read("log") != "ran\n" {
		t.Errorf("the fork saw %s, and the log is %q", seen, a.read("log"))
	}
}

func TestRefusedToolResultDoesNotLockTheConversation(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(string(req.Body), "unspeakable") {
			return fakemodel.Reply{Status: 400, Error: "content_filter"}
		}
		return obey(req)
	}, "")
	a.write("note", "unspeakable")
	expectFailure(t, a.ask("c", `Read {"file_path":"note"}`), event.ProviderRefused)
	expectAnswer(t, a.ask("c", "hi"), "echo hi")
	if messages := a.lastRequest().Messages; len(messages) != 3 || !strings.Contains(messages[1].Text, "left out: Read") {
		t.Errorf("the model saw %v", messages)
	}
}
