package host_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const (
	asksFirst = `"permissions": {"mode": "default"}`
	logRun    = `Bash {"command":"echo ran >> log"}`
)

func (a *agent) attend(runID string) *client.Stream {
	stream := must(a.Attend(a.ctx, runID))
	a.t.Cleanup(func() { stream.Close() })
	return stream
}

func (a *agent) approve(asked event.ApprovalAsked) {
	must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: asked.ID, Choice: event.AllowOnce, By: "test"}))
}

func (a *agent) expectRuns(n int) {
	a.t.Helper()
	if got := strings.Count(a.read("log"), "ran"); got != n {
		a.t.Fatalf("the command ran %d times, want %d", got, n)
	}
}

func TestWithNobodyToAskACallIsRefusedAtOnce(t *testing.T) {
	a := newAgent(t, obey, asksFirst)
	a.attend("another-run")
	expectText(t, a.ask("c", logRun).Text, "nobody is there to ask", "permissions.allow")
	expectText(t, a.ask("c", `Bash {"command":"ls"}`).Text, "mono-agent.config.json")
	a.expectRuns(0)
}

func TestApprovalIsBoundToOneCall(t *testing.T) {
	a := newAgent(t, obey, asksFirst)
	prompts := a.attend("")
	id := a.send("c", logRun)
	first := next[event.ApprovalAsked](prompts)
	a.expectRuns(0)
	expectText(t, string(first.Call.Arguments), "echo ran")
	a.approve(first)
	a.wait(id)
	a.expectRuns(1)
	expectText(t, factsOf[event.ToolStarted](a, id)[0].Decision, "approved", "test")

	id = a.send("c", logRun)
	second := next[event.ApprovalAsked](prompts)
	if err := a.Decide(a.ctx, event.ApprovalSettled{ID: first.ID, Choice: event.AllowOnce}); !errors.Is(err, channel.ErrNotFound) {
		t.Errorf("a stale answer: %v", err)
	}
	must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: second.ID, Choice: event.Reject, Reason: "use the other log"}))
	expectText(t, a.wait(id).Text, "rejected", "use the other log")
	a.expectRuns(1)
}

func TestFirstAnswerWins(t *testing.T) {
	a := newAgent(t, obey, asksFirst)
	early := a.attend("")
	id := a.send("c", logRun)
	asked := next[event.ApprovalAsked](early)
	late := a.attend("")
	if again := next[event.ApprovalAsked](late); again.ID != asked.ID {
		t.Errorf("a later surface was shown %+v", again)
	}
	choices := []event.Choice{event.AllowOnce, event.Reject, event.AllowOnce, event.Reject}
	errs := make([]error, len(choices))
	var surfaces sync.WaitGroup
	for i, choice := range choices {
		surfaces.Go(func() { errs[i] = a.Decide(a.ctx, event.ApprovalSettled{ID: asked.ID, Choice: choice}) })
	}
	surfaces.Wait()
	a.wait(id)
	winner, settled := choices[slices.Index(errs, nil)], factsOf[event.ApprovalSettled](a, id)
	if len(settled) != 1 || next[event.ApprovalSettled](late).Choice != winner || (a.read("log") != "") != winner.Allows() {
		t.Errorf("answers %v, recorded %+v, log %q", errs, settled, a.read("log"))
	}
}

func TestGrantsHoldInTheirScopeUntilRevoked(t *testing.T) {
	for choice, elsewhere := range map[event.Choice]int{event.AllowConversation: 0, event.AllowAlways: 1} {
		a := newAgent(t, obey, asksFirst)
		prompts := a.attend("")
		id := a.send("c", logRun)
		asked := next[event.ApprovalAsked](prompts)
		must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: asked.ID, Choice: choice, Grants: []string{"Bash"}}))
		a.wait(id)
		a.restart() // and nobody attends, so whatever is not granted is refused

		a.ask("c", logRun)
		a.ask("c", `Bash {"command":"printf ran >> log"}`)
		a.ask("other", logRun)
		a.expectRuns(2 + elsewhere)
		grants := must(a.ledger().Grants(""))
		must(0, a.Revoke(a.ctx, []int64{grants[0].ID}))
		a.ask("c", logRun)
		a.expectRuns(2 + elsewhere)
	}
}

func TestApprovalExpires(t *testing.T) {
	a := newAgent(t, obey, `"permissions": {"ask": ["Bash"], "approvalTimeoutMs": 20}`)
	prompts := a.attend("")
	expectText(t, a.ask("c", logRun).Text, "nobody answered in time")
	if settled := next[event.ApprovalSettled](prompts); settled.Choice != event.Expired {
		t.Errorf("the surface was told %+v", settled)
	}
	a.expectRuns(0)
}

func TestApprovalWaitsThroughARestartAndEndsWithItsRun(t *testing.T) {
	a := newAgent(t, obey, asksFirst)
	prompts := a.attend("")
	id := a.send("c", logRun)
	asked := next[event.ApprovalAsked](prompts)
	a.restart()
	prompts = a.attend("")
	if again := next[event.ApprovalAsked](prompts); again.ID != asked.ID {
		t.Fatalf("after the restart the request is %+v", again)
	}
	a.approve(asked)
	a.wait(id)
	a.expectRuns(1)

	id = a.send("c", logRun)
	asked = next[event.ApprovalAsked](prompts)
	must(a.Cancel(a.ctx, id))
	if settled := next[event.ApprovalSettled](prompts); settled.ID != asked.ID || settled.Choice != event.Abandoned || must(a.Info(a.ctx)).Waiting != 0 {
		t.Errorf("after the cancel the surface was told %+v", settled)
	}
}

func TestARequestCanOnlyNarrowTheMode(t *testing.T) {
	for settings, mode := range map[string]string{"": "plan", `"permissions": {"mode": "plan"}`: "bypassPermissions"} {
		a := newAgent(t, obey, settings)
		req := request("c", logRun)
		req.Mode = mode
		expectText(t, a.wait(a.submit(req)).Text, "Not run", "plan")
		a.expectRuns(0)
	}
}

func TestAutoModeClassifiesAndFallsBackOnAPerson(t *testing.T) {
	const refusal = `{"allow": false, "reason": "too risky"}`
	for name, test := range map[string]struct {
		verdict    fakemodel.Reply
		asks       string
		classified int
	}{
		"allows":         {verdict: fakemodel.Reply{Text: "```json\n{\"allow\": true, \"reason\": \"harmless\"}\n```"}, classified: 1},
		"fails":          {verdict: fakemodel.Reply{Status: 401, Error: "no"}, asks: "classifier failed", classified: 1},
		"rambles":        {verdict: fakemodel.Reply{Text: "Sure, allow it."}, asks: "no verdict", classified: 1},
		"keeps refusing": {verdict: fakemodel.Reply{Text: refusal}, asks: "keeps refusing: too risky", classified: 3},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
				switch last := req.Last(); {
				case req.Model == "judge":
					return test.verdict
				case last.Role == event.Tool && !strings.Contains(last.Text, "too risky"):
					return fakemodel.Reply{Text: "done"}
				}
				return calling("Bash", `{"command":"echo ran >> log"}`)
			}, `"permissions": {"mode": "auto", "classifierModel": "fake:judge"}`)
			prompts := a.attend("")
			id := a.send("c", "note that it ran")
			if test.asks != "" {
				asked := next[event.ApprovalAsked](prompts)
				expectText(t, asked.Why, test.asks)
				a.approve(asked)
			}
			expectAnswer(t, a.wait(id), "done")
			a.expectRuns(1)
			judged := slices.DeleteFunc(a.model.Requests(), func(req fakemodel.Request) bool { return req.Model != "judge" })
			expectText(t, judged[0].Last().Text, "note that it ran", "echo ran")
			if len(judged) != test.classified {
				t.Errorf("classified %d times", len(judged))
			}
		})
	}
}

func TestTheAgentCannotRewriteItself(t *testing.T) {
	a := newFolder(t, obey, `"permissions": {"allow": ["Write"]}, "context": {"selectedSkills": ["tea"]}, `+webhookOn)
	a.write("skills/tea/SKILL.md", "Brew it.")
	a.start()
	a.ask("c", `Bash {"command":"ln -s mono-agent.config.json innocent"}`)
	for _, path := range []string{"mono-agent.config.json", "innocent", "x/../IDENTITY.md", "identity.MD", ".env", "mcp.json", ".mono-agent/agent.db", "skills/tea/SKILL.md", "webhook/new.md"} {
		expectText(t, a.ask(path, fmt.Sprintf(`Write {"file_path":%q,"content":"mine"}`, path)).Text, "protected")
		if a.read(path) == "mine" {
			t.Errorf("%s was written", path)
		}
	}
}

const askTea = `AskUser {"questions":[{"header":"Tea","question":"Which?","options":[{"label":"Green","description":"Light"},{"label":"Black","description":"Strong"}]}]}`

func TestAskUser(t *testing.T) {
	a := newAgent(t, obey, "")
	expectText(t, a.ask("alone", askTea).Text, `"answered":false`, "unsupported_channel")

	prompts := a.attend("")
	id := a.send("c", askTea)
	asked := next[event.FormAsked](prompts)
	if err := a.Answer(a.ctx, event.FormSettled{ID: asked.ID, Answered: true}); !errors.Is(err, channel.ErrInvalid) {
		t.Errorf("an answer to no question: %v", err)
	}
	must(0, a.Answer(a.ctx, event.FormSettled{ID: asked.ID, Answers: event.Answers{Answered: true, Answers: [][]string{{"Oolong"}}}}))
	a.wait(id)
	a.restart()
	a.ask("c", "later")
	expectText(t, transcript(a.lastRequest()), `"answered":true`, "Oolong")

	hurried := newAgent(t, obey, `"interaction": {"askUser": {"timeoutMs": 20}}`)
	hurried.attend("")
	expectText(t, hurried.ask("c", askTea).Text, `"reason":"timeout"`)
	expectText(t, hurried.ask("c", strings.Replace(askTea, `"Tea"`, `"A header that is too long"`, 1)).Text, "shorten header")
}
