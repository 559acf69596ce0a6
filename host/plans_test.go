package host_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

func isOffered(req fakemodel.Request, name string) bool {
	return slices.ContainsFunc(req.Tools, func(spec tool.Spec) bool { return spec.Name == name })
}

// planner submits a plan, revises it with a rejection's reason, and carries it out with one command.
func planner(req fakemodel.Request) fakemodel.Reply {
	last := req.Last()
	_, reason, wasRejected := strings.Cut(last.Text, "and said: ")
	switch {
	case wasRejected:
		return calling("Plan", fmt.Sprintf(`{"title":"Log","document":%q}`, strings.Split(reason, "\n")[0]))
	case last.Role == event.Tool:
		return fakemodel.Reply{Text: last.Text}
	case isOffered(req, "Plan"):
		return calling("Plan", `{"title":"Log","document":"first draft"}`)
	}
	return calling("Bash", `{"command":"echo ran >> log"}`)
}

func (a *agent) planFor(text string) string {
	req := request("c", text)
	req.Mode = "plan"
	return a.submit(req)
}

func (a *agent) endedTask(id string) (report event.TaskReport) {
	a.t.Helper()
	eventually(a.t, func() bool { report = must(a.Task(a.ctx, id)); return !report.EndedAt.IsZero() })
	return report
}

func TestPlanIsRevisedAcceptedAndCarriedOutAfresh(t *testing.T) {
	a := newAgent(t, planner, `"tools": {"allowedTools": ["Bash"]}`)
	prompts := a.attend("")
	id := a.planFor("an aside that the plan leaves out")
	first := next[event.ApprovalAsked](prompts)
	must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: first.ID, Choice: event.Reject, Reason: "second draft"}))
	second := next[event.ApprovalAsked](prompts)
	want := event.Plan{ID: first.Plan.ID, Revision: 2, Title: "Log", Document: "second draft", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("second draft")))}
	if *second.Plan != want {
		t.Fatalf("asked about %+v, want %+v", second.Plan, want)
	}
	a.expectRuns(0)
	a.approve(second)
	a.wait(id)
	a.wait(client.RunAfter(id))
	a.expectRuns(1)

	sent := a.lastRequest()
	if body := string(sent.Body); !strings.Contains(body, "second draft") || strings.Contains(body, "an aside") || strings.Contains(body, "first draft") {
		t.Errorf("the run should see the accepted revision alone: %s", body)
	}
	if isOffered(sent, "Plan") || !isOffered(sent, "Todo") {
		t.Errorf("the run should have Todo and not Plan: %v", sent.Tools)
	}
	if revised := factsOf[event.PlanRevised](a, id); len(revised) != 2 || revised[0].Plan != *first.Plan || revised[1].Plan != want {
		t.Errorf("recorded revisions: %+v", revised)
	}
	if report := a.endedTask(want.ID); report.State != "accepted" || report.Text != "second draft" || !strings.Contains(string(report.Detail), "first draft") {
		t.Errorf("report: %+v", report)
	}
	if a.planFor("more"); next[event.ApprovalAsked](prompts).Plan.ID == want.ID {
		t.Error("an accepted plan was revised")
	}
}

func TestPlanAndTodoCostNothingWhenOff(t *testing.T) {
	a := newAgent(t, echo, "")
	a.ask("c", "hello")
	if sent := a.lastRequest(); isOffered(sent, "Plan") || isOffered(sent, "Todo") || strings.Contains(sent.System, "plan mode") {
		t.Errorf("an ordinary run was sent %s", sent.Body)
	}
	a = newAgent(t, echo, `"tools": {"disallowedTools": ["Plan"]}`)
	if a.wait(a.planFor("hello")); isOffered(a.lastRequest(), "Plan") {
		t.Error("a disallowed Plan was offered")
	}
}

func TestPlanWithNobodyToAskIsRecordedAndRevisedLater(t *testing.T) {
	a := newAgent(t, planner, "")
	id := a.planFor("go")
	expectText(t, a.wait(id).Text, "nobody was there")
	first := factsOf[event.PlanRevised](a, id)[0].Plan
	if state := a.endedTask(first.ID).State; state != "unanswered" {
		t.Errorf("the plan is %s", state)
	}
	prompts := a.attend("")
	id = a.planFor("again")
	if asked := next[event.ApprovalAsked](prompts); asked.Plan.ID != first.ID || asked.Plan.Revision != 2 {
		t.Errorf("asked about %+v", asked.Plan)
	}
	if report := must(a.CancelTask(a.ctx, first.ID)); report.EndedAt.IsZero() || report.State != "unanswered" {
		t.Errorf("after cancelling: %+v", report)
	}
	expectFailure(t, a.wait(id), event.CancelledByUser)
	a.expectRuns(0)
}

func TestPlanUnderAConfigInPlanModeSaysThatNothingCanChange(t *testing.T) {
	a := newAgent(t, planner, `"permissions": {"mode": "plan"}`)
	prompts := a.attend("")
	id := a.send("c", "go")
	asked := next[event.ApprovalAsked](prompts)
	a.approve(asked)
	answer := a.wait(id).Text
	for _, text := range []string{asked.Why, answer, factsOf[event.Warning](a, id)[0].Text} {
		expectText(t, text, "nothing can be changed", "permissions.mode")
	}
	if runs := must(a.ledger().Runs(store.RunFilter{})); len(runs) != 1 {
		t.Errorf("runs: %+v", runs)
	}
}

func TestPlanningRunThatGoesOnAfterAcceptanceIsStopped(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if !isOffered(req, "Plan") || req.Last().Role != event.Tool {
			return planner(req)
		}
		if req.Last().ToolName == "Plan" && strings.Contains(req.Last().Text, "The user accepted") {
			return calling("Plan", `{"title":"More","document":"a second plan"}`)
		}
		return fakemodel.Reply{Hang: true}
	}, "")
	prompts := a.attend("")
	id := a.planFor("go")
	a.approve(next[event.ApprovalAsked](prompts))
	expectFailure(t, a.wait(id), event.CancelledByUser)
	a.wait(client.RunAfter(id))
	a.expectRuns(1)
	if revised := factsOf[event.PlanRevised](a, id); len(revised) != 1 {
		t.Errorf("revisions: %+v", revised)
	}
}

func TestPlanWaitsThroughARestartAndExpires(t *testing.T) {
	a := newAgent(t, planner, "")
	prompts := a.attend("")
	id := a.planFor("go")
	asked := next[event.ApprovalAsked](prompts)
	a.restart()
	if again := next[event.ApprovalAsked](a.attend("")); again.ID != asked.ID || *again.Plan != *asked.Plan {
		t.Fatalf("asked %+v, and then %+v", asked, again)
	}
	a.ahead.Store(int64(time.Until(asked.ExpiresAt) + time.Second))
	a.restart()
	expectText(t, a.wait(id).Text, "will not be carried out")
	if report := a.endedTask(asked.Plan.ID); report.State != "unanswered" || len(factsOf[event.PlanRevised](a, id)) != 1 {
		t.Errorf("report: %+v", report)
	}
	a.expectRuns(0)
}

func TestPlanRefusesAnEmptyOrOversizedDocument(t *testing.T) {
	a := newAgent(t, obey, "")
	expectText(t, a.wait(a.planFor(`Plan {"title":"x","document":" "}`)).Text, "needs a title and a document")
	expectText(t, a.wait(a.planFor(`Plan {"title":"x","document":"`+strings.Repeat("x", 33<<10)+`"}`)).Text, "the limit is 32768")
	if tasks := must(a.ledger().Tasks(store.TaskFilter{})); len(tasks) != 0 {
		t.Errorf("tasks: %+v", tasks)
	}
}

func TestTodoIsOneListForEachConversation(t *testing.T) {
	a := newAgent(t, obey, `"work": {"todoEverywhere": true}`)
	a.ask("c", `Todo {"items":[{"text":"old","status":"pending"}]}`)
	run := a.ask("c", `Todo {"items":[{"text":"read","status":"done"},{"text":"write","status":"in_progress"}]}`)
	expectText(t, a.ask("c", `Todo {"items":[{"text":"x","status":"perhaps"}]}`).Text, "in_progress")
	a.ask("other", `Todo {"items":[]}`)
	task := factsOf[event.TaskChanged](a, run.ID)[0].Task
	if report := must(a.Task(a.ctx, task.ID)); report.Text != "- [x] read\n- [~] write" || report.Summary != "1 of 2 done; now: write" {
		t.Errorf("report: %+v", report)
	}
	if lists := must(a.ledger().Tasks(store.TaskFilter{Kind: "todo"})); len(lists) != 2 {
		t.Errorf("lists: %+v", lists)
	}
}

// whileStopped writes the ledger as a host would have just before a crash.
func (a *agent) whileStopped(write func(*store.Ledger) error) {
	a.stop()
	ledger := must(store.Open(a.options.Config.StateDir(), store.Options{}))
	must(0, errors.Join(write(ledger), ledger.Close()))
	a.start()
}

func TestPlanAcceptedJustBeforeACrashIsCarriedOut(t *testing.T) {
	a := newAgent(t, planner, "")
	prompts := a.attend("")
	id := a.planFor("go")
	asked := next[event.ApprovalAsked](prompts)
	a.whileStopped(func(ledger *store.Ledger) error {
		_, err := ledger.Append(store.Entry{RunID: id, Facts: []event.Fact{event.ApprovalSettled{ID: asked.ID, Choice: event.AllowOnce}}})
		return err
	})
	a.wait(id)
	a.wait(client.RunAfter(id))
	a.expectRuns(1)
	if state := a.endedTask(asked.Plan.ID).State; state != "accepted" || len(factsOf[event.ApprovalAsked](a, id)) != 1 {
		t.Errorf("the plan is %s, or was asked about twice", state)
	}
}
