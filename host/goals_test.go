package host_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// toiler makes one new call in each turn, and then claims to be done.
func toiler() fakemodel.Script {
	var calls atomic.Int64
	return func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: "All done."}
		}
		return calling("Bash", fmt.Sprintf(`{"command":"echo ran %d >> log"}`, calls.Add(1)))
	}
}

func isJudge(req fakemodel.Request) bool { return strings.HasPrefix(req.System, "You judge") }

func goalWith(checks ...string) client.Goal {
	return client.Goal{Request: request("c", "fill the log"), Checks: checks}
}

func (a *agent) expectGoal(goal client.Goal, state string, parts ...string) event.TaskReport {
	a.t.Helper()
	return a.expectGoalEnd(must(a.StartGoal(a.ctx, goal)), state, parts...)
}

func (a *agent) expectGoalEnd(task event.Task, state string, parts ...string) event.TaskReport {
	a.t.Helper()
	report := a.endedTask(task.ID)
	if report.State != state {
		a.t.Fatalf("the goal is %s (%s), want %s\n%s", report.State, report.Summary, state, report.Text)
	}
	expectText(a.t, report.Summary+"\n"+report.Text, parts...)
	return report
}

func (a *agent) expectGoalTurns(n int) {
	a.t.Helper()
	if runs := must(a.ledger().Runs(store.RunFilter{ConversationID: "c", Source: "goal"})); len(runs) != n {
		a.t.Errorf("the goal had %d turns, want %d", len(runs), n)
	}
}

func TestGoalGoesOnUntilItsChecksPassAndTellsItsChat(t *testing.T) {
	chat := newChatChannel()
	a := newFolder(t, toiler(), "")
	a.options.Channels = []channel.Channel{chat}
	a.start()
	goal := goalWith("true", `echo "lines: $(grep -c . log)"; grep -q 'ran 2' log`)
	goal.Request = toChat("fill the log")
	goal.Request.DedupeKey = "message 1"
	report := a.expectGoal(goal, client.GoalAchieved, "after turn 2", "exit code 1", "| lines: 2")
	expectText(t, string(a.lastRequest().Body), "turn 2 of at most 20", "Passed, `true`", "exit code 1", "| lines: 1", `"Todo"`)
	expectText(t, chat.posts(t, 3), "All done. All done. Goal achieved: fill the log")
	if again := must(a.StartGoal(a.ctx, goal)); again != report.Task {
		t.Errorf("a repeat gave %+v", again)
	}
	a.expectRuns(2)
}

func TestGoalIsNotCompletedByTheModelsWordOrItsList(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case isJudge(req):
			return fakemodel.Reply{Text: `{"met": true, "evidence": ["t1c1"]}`}
		case req.Last().Role == event.Tool:
			return fakemodel.Reply{Text: "The goal is achieved."}
		}
		return calling("Todo", `{"items":[{"text":"everything","status":"done"}]}`)
	}, "")
	a.expectGoal(goalWith(), client.GoalStalled, "no successful tool result")
	a.expectGoalTurns(3)
}

func TestGoalStallsOnRepeatedWork(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: "Tried."}
		}
		return calling("Bash", `{"command":"date +%N"}`)
	}, `"work": {"goals": {"stallTurns": 2}}`)
	a.expectGoal(goalWith("false"), client.GoalStalled, "since turn 2")
	a.expectGoalTurns(3)
}

func TestGoalEndsAtEachLimit(t *testing.T) {
	for name, c := range map[string]struct {
		settings      string
		turns, tokens int
		why           string
	}{
		"its turns":  {turns: 2, why: "turn 2 was its last"},
		"its tokens": {tokens: 300, why: "used 400 tokens"},
		"config":     {settings: `"work": {"goals": {"maxTurns": 2}}`, why: "turn 2 was its last"},
		"budget":     {settings: `"budget": {"dailyTokens": 300}`, why: "budget.dailyTokens"},
	} {
		t.Run(name, func(t *testing.T) {
			work := toiler()
			a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
				reply := work(req)
				reply.Usage = event.Usage{InputTokens: 90, OutputTokens: 10}
				return reply
			}, c.settings)
			goal := goalWith("false")
			goal.MaxTurns, goal.MaxTokens = c.turns, c.tokens
			a.expectGoal(goal, client.GoalExhausted, c.why)
			a.expectGoalTurns(2)
		})
	}
}

func TestGoalJudgeHasToCiteSuccessfulResultsOfTheGoal(t *testing.T) {
	verdicts := fakemodel.Replies(
		fakemodel.Reply{Text: `{"met": true}`}, fakemodel.Reply{Text: `{"met": true, "evidence": ["t1c1", "t9c1"]}`},
		fakemodel.Reply{Text: `{"met": true, "evidence": ["t1c2"]}`}, fakemodel.Reply{Text: `{"met": true, "evidence": ["t1c3"]}`},
		fakemodel.Reply{Text: "Yes."}, fakemodel.Reply{Text: `{"met": false, "reason": "The log is short.", "evidence": ["t1c1"]}`},
		fakemodel.Reply{Text: "```json\n" + `{"met": true, "reason": "It is full.", "evidence": ["t7c1"]}` + "\n```"})
	work := toiler()
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if isJudge(req) {
			return verdicts(req)
		}
		reply := work(req)
		if len(reply.ToolCalls) > 0 {
			reply.ToolCalls = append(reply.ToolCalls, fakemodel.Call("Bash", `{"command":"false"}`), fakemodel.Call("Todo", `{"items":[]}`))
		}
		return reply
	}, "")
	a.ask("c", "before the goal")
	a.expectGoal(goalWith(), client.GoalAchieved, "after turn 7", "cited no tool result", `"t9c1", which is not among`,
		"t1c2, a call of Bash that did not succeed", `"t1c3", which is not among`, "no verdict", "The log is short.", "It is full. (cites Bash t7c1)")
	if shown := a.lastRequest().Last().Text; strings.Contains(shown, "ran 1") || strings.Contains(shown, "All done") || !strings.Contains(shown, "ran 2") {
		t.Errorf("the judge was shown %s", shown)
	}
	if judged := must(a.ledger().Runs(store.RunFilter{Channel: "goal"})); len(judged) != 7 || judged[0].Usage.Tokens() == 0 {
		t.Errorf("the judge's calls were charged as %+v", judged)
	}
}

func TestGoalRefusesWhatItCannotPursue(t *testing.T) {
	a := newAgent(t, echo, `"permissions": {"deny": ["Bash(touch *)"]}, "tools": {"allowedTools": ["Read"]}`)
	for why, change := range map[string]func(*client.Goal){
		"needs an objective":     func(g *client.Goal) { g.Request.Text = " " },
		"put long text in a":     func(g *client.Goal) { g.Judge = strings.Repeat("x", 17<<10) },
		"at most 8 commands":     func(g *client.Goal) { g.Checks = strings.Fields(strings.Repeat("true ", 9)) },
		"is a shell command":     func(g *client.Goal) { g.Checks = []string{""} },
		"work.goals.maxTurns":    func(g *client.Goal) { g.MaxTurns = 21 },
		"Bash(touch *) matches":  func(g *client.Goal) { g.Checks = []string{"true && touch x"} },
		"might match":            func(g *client.Goal) { g.Checks = []string{"$TOOL x"} },
		"plan mode":              func(g *client.Goal) { g.Request.Mode, g.Checks = "plan", []string{"mkdir x"} },
		"in a group":             func(g *client.Goal) { g.Request.Group = true },
		"does not offer Bash":    func(g *client.Goal) { g.Request.From = &event.Person{ID: "chat:1"} },
		"is not a permission mo": func(g *client.Goal) { g.Request.Mode = "lax" },
	} {
		goal := goalWith("true")
		change(&goal)
		if _, err := a.StartGoal(a.ctx, goal); !errors.Is(err, channel.ErrInvalid) || !strings.Contains(err.Error(), why) {
			t.Errorf("want %q, got %v", why, err)
		}
	}
	a.expectGoalTurns(0)
}

func TestGoalStopsWithItsTurnItsTaskOrItsModel(t *testing.T) {
	a := newAgent(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Hang: true} }, "")
	task := must(a.StartGoal(a.ctx, goalWith("echo ran >> log")))
	if _, err := a.StartGoal(a.ctx, goalWith("true")); !errors.Is(err, channel.ErrBusy) {
		t.Errorf("a second goal: %v", err)
	}
	must(a.Cancel(a.ctx, task.RunID))
	a.expectGoalEnd(task, client.GoalCancelled)

	task = must(a.StartGoal(a.ctx, goalWith("echo ran >> log")))
	if state := must(a.CancelTask(a.ctx, task.ID)).State; state != client.GoalCancelled {
		t.Errorf("the goal is %s", state)
	}
	expectFailure(t, a.wait(task.RunID), event.CancelledByUser)
	a.expectRuns(0)

	a = newAgent(t, fakemodel.Replies(fakemodel.Reply{Status: 401, Error: "bad key"}), "")
	a.expectGoal(goalWith("false"), client.GoalFailed, "bad key")
	a.expectGoalTurns(1)
}

// heldCheck would exit with 0 if it were stopped.
const heldCheck = `trap 'exit 0' TERM; echo began >> began; until [ -e go ]; do sleep 0.02; done; grep -q 'ran 2' log`

func (a *agent) awaitChecks(n int) {
	eventually(a.t, func() bool { return strings.Count(a.read("began"), "began") == n })
}

func TestGoalCheckCanBeCancelledOrTimeOut(t *testing.T) {
	a := newAgent(t, echo, "")
	task := must(a.StartGoal(a.ctx, goalWith(heldCheck)))
	a.awaitChecks(1)
	expectAnswer(t, a.ask("c", "how is it going?"), "echo how is it going?")
	must(a.CancelTask(a.ctx, task.ID))
	a.expectGoalEnd(task, client.GoalCancelled)
	a.expectGoalTurns(1)

	a = newAgent(t, echo, `"work": {"goals": {"checkTimeoutMs": 100, "maxTurns": 1}}`)
	a.expectGoal(goalWith(heldCheck), client.GoalExhausted, "checkTimeoutMs")
}

func TestGoalCheckThatIsCutShortIsNeverAPass(t *testing.T) {
	a := newAgent(t, toiler(), "")
	task := must(a.StartGoal(a.ctx, goalWith(heldCheck)))
	for attempt := 1; attempt <= 3; attempt++ {
		a.awaitChecks(attempt)
		a.restart()
	}
	a.awaitChecks(4)
	a.write("go", "")
	a.expectGoalEnd(task, client.GoalAchieved, "after turn 2", "interrupted 3 times, outcome unknown")
	a.expectRuns(2)
}

func TestGoalDoesNotRepeatATurnThatACrashLeftUnrecorded(t *testing.T) {
	a := newAgent(t, toiler(), "")
	id := a.expectGoal(goalWith("grep -q 'ran 2' log"), client.GoalAchieved).ID
	a.whileStopped(func(ledger *store.Ledger) error {
		task, record := must(ledger.Task(id)), map[string]any{}
		must(0, json.Unmarshal(task.Record, &record))
		record["turns"] = record["turns"].([]any)[:1]
		task.State, task.EndedAt, task.Record = client.GoalChecking, time.Time{}, must(json.Marshal(record))
		return ledger.PutTask(task)
	})
	a.expectGoalEnd(event.Task{ID: id}, client.GoalAchieved, "after turn 2")
	a.expectGoalTurns(2)
	a.expectRuns(2)
}

func TestGoalRestsUnderALocalHostUntilItsConversationIsUsed(t *testing.T) {
	a := newAgent(t, toiler(), "")
	task := must(a.StartGoal(a.ctx, goalWith(heldCheck)))
	a.awaitChecks(1)
	a.stop()
	a.write("go", "")
	a.options.Local = true
	a.start()
	a.ask("elsewhere", "hello")
	if report := must(a.Task(a.ctx, task.ID)); strings.Contains(report.Text, "begun again") || a.read("began") != "began\n" {
		t.Fatalf("the goal went on: %+v", report)
	}
	a.ask("c", "go on")
	a.expectGoalEnd(task, client.GoalAchieved, "after turn 1", "begun again")
}

func TestParseGoal(t *testing.T) {
	for text, want := range map[string]client.Goal{
		"don't add a --verbose flag\nto it":                   {Request: event.Request{Text: "don't add a --verbose flag\nto it"}},
		`fix it --check "make test" --check='[ "$A" = b ]'`:   {Checks: []string{"make test", `[ "$A" = b ]`}},
		`--check "echo \"a\" --judge" fix it`:                 {Checks: []string{`echo "a" --judge`}},
		"fix it --check go vet ./... --judge the docs say so": {Checks: []string{"go vet ./..."}, Judge: "the docs say so"},
		"fix it —check “make test” —judge ‘no warnings’":      {Checks: []string{"make test"}, Judge: "no warnings"},
		"--max-turns 3 fix it --max-tokens=500":               {MaxTurns: 3, MaxTokens: 500},
	} {
		if want.Request.Text == "" {
			want.Request.Text = "fix it"
		}
		if got, err := client.ParseGoal(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", text, got, err)
		}
	}
	for text, why := range map[string]string{
		"": "needs an objective", "--check true": "needs an objective", "x --check": "needs a value", `x --check "make`: "is missing",
		`x --check "a"b`: "another kind of quote", "x --max-turns 0": "above 0",
	} {
		if _, err := client.ParseGoal(text); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: want %q, got %v", text, why, err)
		}
	}
}
