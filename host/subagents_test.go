package host_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const withWorker = `"subagents": {"enabled": true, "definitions": [
	{"name": "worker", "description": "Does chores.", "prompt": "You do chores.", "allowedTools": ["Bash", "Held", "Agent", "AskUser"]}]}`

// delegation is a message that obey turns into an Agent call, with a job for each task.
func delegation(name string, tasks ...string) string {
	if len(tasks) == 1 {
		return fmt.Sprintf(`Agent {"name":%q,"prompt":%q}`, name, tasks[0])
	}
	jobs := make([]string, len(tasks))
	for i, task := range tasks {
		jobs[i] = fmt.Sprintf(`{"prompt":%q}`, task)
	}
	return fmt.Sprintf(`Agent {"name":%q,"jobs":[%s]}`, name, strings.Join(jobs, ","))
}

func isSubagent(req fakemodel.Request) bool {
	return strings.Contains(req.System, "You are a subagent")
}

func (a *agent) children(parent string) (runs []event.Run) {
	for _, started := range factsOf[event.SubagentStarted](a, parent) {
		runs = append(runs, must(a.ledger().Run(started.RunID)))
	}
	return runs
}

func (a *agent) lastChildRequest() fakemodel.Request {
	requests := slices.DeleteFunc(a.model.Requests(), func(req fakemodel.Request) bool { return !isSubagent(req) })
	return requests[len(requests)-1]
}

func offeredTo(req fakemodel.Request) string {
	var names []string
	for _, spec := range req.Tools {
		names = append(names, spec.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestSubagentToolsCostNothingWhenOff(t *testing.T) {
	for _, settings := range []string{"", withWorker + `, "tools": {"allowedTools": ["Read"]}`} {
		a := newAgent(t, obey, settings)
		expectText(t, a.ask("c", delegation("explore", "hi")).Text, `no tool named "Agent"`)
		if req := a.lastRequest(); strings.Contains(req.System, "Agent tool") || strings.Contains(offeredTo(req), "Advisor") {
			t.Errorf("with %q the model was sent %s and %s", settings, req.System, offeredTo(req))
		}
	}
}

func TestSubagentIsARunOfItsOwn(t *testing.T) {
	a := newFolder(t, obey, withWorker)
	a.write("IDENTITY.md", "You are Juniper.")
	a.write("agents/critic.md", "\uFEFF---\r\nname: critic\r\ndescription: Finds faults.\r\ntools: Read\r\nmodel: fake:small\r\n---\r\nBe blunt.\r\n")
	a.start()
	a.ask("c", "my dog is Rex")
	parent := a.ask("c", delegation("critic", "judge this"))
	expectAnswer(t, parent, "result: echo judge this")
	expectText(t, a.lastRequest().System, "Juniper", "- critic: Finds faults.", "- worker: Does chores.", "- explore:")

	child, sent := a.children(parent.ID)[0], a.lastChildRequest()
	expectText(t, sent.System, "Be blunt.")
	if body := string(sent.Body); sent.Model != "small" || offeredTo(sent) != "Read" || strings.Contains(body, "Rex") || strings.Contains(body, "Juniper") {
		t.Errorf("the child was sent %s", body)
	}
	link := must(a.ledger().Request(child.ID)).Parent
	if link.RunID != parent.ID || link.CallID != factsOf[event.ToolStarted](a, parent.ID)[0].CallID || child.Source != "critic" || child.Delivery != event.DeliveryQuiet {
		t.Errorf("child = %+v, of %+v", child, link)
	}
}

func TestInvalidSubagentFileIsSkippedWithOneWarning(t *testing.T) {
	a := newFolder(t, obey, withWorker)
	a.write("agents/critic.md", "---\ndescription: Finds faults.\nversion: 1.0\n---\nBe blunt.")
	a.write("agents/counter.md", "---\ndescription: Counts.\nmodel: fable\n---\nCount.")
	a.start()
	expectText(t, a.warned(a.ask("c", "hello")), "left out", "critic.md:3: version")
	run := a.ask("c", delegation("counter", "count"))
	expectAnswer(t, run, "result: echo count")
	if strings.Contains(a.warned(run)+a.lastRequest().System, "critic") {
		t.Error("the second run mentions the skipped agent")
	}
}

func TestSubagentGetsNoToolThatItsParentLacks(t *testing.T) {
	a := newFolder(t, obey, withWorker+`, "processJobs": {"enabled": true}, "tools": {"disallowedTools": ["WebFetch", "WebSearch"]}`)
	a.configure(`"subagents": {"inline": {"allowedTools": ["Read", "Grep", "Write"]}}`)
	a.write("agents/counter.md", "---\ndescription: Counts.\ntools: mcp__kit__count\n---\nCount.")
	a.write("agents/served.md", "---\ndescription: Served.\ntools: []\nmcpServers: kit\ndisallowedTools: shell\n---\nServe.")
	a.serveKit(0, "", "")
	a.start()
	for i, test := range []struct {
		req  event.Request
		want string
	}{
		{event.Request{Text: delegation("explore", "hi")}, "Glob Grep Read"},
		{event.Request{Text: delegation("explore", "hi"), Tools: []string{"Agent", "Grep"}}, "Grep"},
		{event.Request{Text: delegation("worker", "hi")}, "Bash"},
		{event.Request{Text: delegation("worker", "hi"), Group: true}, ""},
		{event.Request{Text: delegation("counter", "hi")}, "count"},
		{event.Request{Text: delegation("served", "hi")}, "count survey"},
		{event.Request{Text: `Agent {"prompt":"hi"}`}, "Grep Read"},
		{event.Request{Text: `Agent {"prompt":"hi","systemPrompt":"Write well.","tools":["Write"]}`}, "Write"},
	} {
		test.req.Channel, test.req.ConversationID = "tui", fmt.Sprint(i)
		expectAnswer(t, a.wait(a.submit(test.req)), "result: echo hi")
		if sent := a.lastChildRequest(); offeredTo(sent) != test.want || strings.Contains(string(sent.Body), `"background"`) {
			t.Errorf("%+v: the child was sent %s, want only %q", test.req, sent.Body, test.want)
		}
	}
	expectText(t, a.ask("c", delegation("worker", `Agent {"prompt":"deeper"}`)).Text, `no tool named "Agent"`)
	expectText(t, a.ask("c", delegation("explore", logRun)).Text, `no tool named "Bash"`)
	a.write("agents/planner.md", "---\ndescription: Plans.\ntools: Bash\npermissionMode: plan\n---\nPlan.")
	a.write("agents/bold.md", "---\ndescription: Dares.\ntools: Bash\npermissionMode: bypassPermissions\n---\nDare.")
	must(a.Reload(a.ctx))
	expectText(t, a.ask("c", delegation("planner", logRun)).Text, "plan mode allows only reading")
	strict := request("c", delegation("bold", logRun))
	strict.Mode = "default"
	expectText(t, a.wait(a.submit(strict)).Text, "nobody is there to ask")
	a.expectRuns(0)
}

func TestBadAgentCallStartsNoSubagent(t *testing.T) {
	a := newAgent(t, obey, withWorker)
	for call, want := range map[string]string{
		`{}`:                                                                     "prompt is required",
		`{"prompt":"x","name":"nobody"}`:                                         "the agents are general, explore, plan, worker",
		`{"prompt":"x","effort":"some"}`:                                         "effort has to be",
		`{"prompt":"x","jobs":[{"prompt":"y"}]}`:                                 "not both",
		`{"prompt":"x","name":"worker","systemPrompt":"y"}`:                      "has instructions of its own",
		`{"prompt":"x","systemPrompt":"y","tools":["Bash"]}`:                     `cannot have the tool "Bash"`,
		`{"jobs":[{"prompt":"x"},{"prompt":"y","tools":["Edit"]}]}`:              "because of job 2",
		`{"jobs":[` + strings.Repeat(`{"prompt":"x"},`, 20) + `{"prompt":"x"}]}`: "maxPerTurn is 20",
	} {
		expectText(t, a.ask("c", "Agent "+call).Text, want)
	}
	a.configure(`"subagents": {"inline": {"enabled": false}}`)
	must(a.Reload(a.ctx))
	expectText(t, a.ask("c", `Agent {"prompt":"x","systemPrompt":"y"}`).Text, "inline.enabled is off")
	if slices.ContainsFunc(must(a.ledger().Runs(store.RunFilter{})), func(run event.Run) bool { return run.Channel == event.Subagent }) {
		t.Error("a child was started")
	}
}

func TestOnlyTheHostStartsASubagent(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newAgent(t, obey, withWorker, held)
	parent := a.send("c", delegation("worker", "Held {}"))
	receive(t, held.started)
	for _, req := range []event.Request{
		{Channel: "test", ConversationID: "d", Parent: &event.Parent{RunID: parent}},
		{Channel: event.Subagent, ConversationID: "d"},
		{Channel: "test", ConversationID: a.children(parent)[0].BaseConversationID, Steer: true},
	} {
		req.Text = "hi"
		if _, err := a.Submit(a.ctx, req); !errors.Is(err, channel.ErrInvalid) {
			t.Errorf("%+v: %v", req, err)
		}
	}
}

func TestSubagentsRunSideBySideWithinTheirOwnLimit(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newFolder(t, obey, withWorker+`, "concurrency": {"maxConcurrentRuns": 1, "maxPendingRuns": 1}`)
	a.configure(`"subagents": {"maxConcurrent": 2}`)
	a.options.Tools = []tool.Tool{held}
	a.start()
	parent := a.send("c", delegation("worker", "Held {}", "Held {}", "third", "fourth"))
	receive(t, held.started)
	receive(t, held.started)
	if children := a.children(parent); children[2].Status != event.Queued || children[3].Status != event.Queued {
		t.Errorf("children = %+v", children)
	}
	must(a.Cancel(a.ctx, a.children(parent)[0].ID))
	close(held.release)
	expectText(t, a.wait(parent).Text, "[Job 1, worker: cancelled]", "[Job 2, worker: succeeded]\nresult: released", "[Job 4, worker: succeeded]\necho fourth")
}

func TestCancellingAParentEndsItsSubagentsFirst(t *testing.T) {
	held := newHeldTool(tool.Execute)
	a := newFolder(t, obey, withWorker)
	a.configure(`"subagents": {"maxConcurrent": 1}`)
	a.options.Tools = []tool.Tool{held}
	a.start()
	parent := a.send("c", delegation("worker", "Held {}", logRun))
	receive(t, held.started)
	expectFailure(t, must(a.Cancel(a.ctx, parent)), event.CancelledByUser)
	for _, child := range a.children(parent) {
		expectFailure(t, child, event.CancelledByUser, "has ended")
	}
	a.expectRuns(0)
}

func TestSubagentLimits(t *testing.T) {
	// The parent gives every call the same id, and never stops delegating.
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		switch task := lastLine(req.Messages[0]); {
		case task == "hang" && isSubagent(req):
			return fakemodel.Reply{Hang: true}
		case isSubagent(req):
			return calling("Glob", fmt.Sprintf(`{"pattern":"%d"}`, len(req.Messages)))
		case strings.Contains(req.Last().Text, "maxPerTurn"):
			return fakemodel.Reply{Text: req.Last().Text}
		}
		reply := calling("Agent", []string{`{"prompt":"loop"}`, `{"prompt":"hang","name":"hasty"}`}[min(1, len(req.Messages)/3)])
		reply.ToolCalls[0].ID = "call_0"
		return reply
	}, `"subagents": {"enabled": true, "maxPerTurn": 2, "maxTurns": 3, "definitions": [{"name": "hasty", "prompt": "Hurry.", "timeoutMs": 50}]}`)
	parent := a.ask("c", "go")
	expectText(t, parent.Text, "has started 2")
	children, results := a.children(parent.ID), factsOf[event.ToolFinished](a, parent.ID)
	expectFailure(t, children[0], event.StepLimit, "3 model steps")
	expectFailure(t, children[1], event.Timeout, "timeoutMs")
	if expectText(t, results[0].Text, "3 tool calls were not undone"); results[0].Outcome != event.ToolError {
		t.Errorf("result = %+v", results[0])
	}
}

func TestSubagentsShareTheirParentsBudgetAndAreChargedOnce(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		reply := obey(req)
		reply.Usage = event.Usage{InputTokens: 90, OutputTokens: 10}
		return reply
	}, `"subagents": {"enabled": true, "maxConcurrent": 1}, "budget": {"runTokens": 250}`)
	parent := a.ask("c", delegation("explore", "one", "two", "three"))
	children := a.children(parent.ID)
	expectAnswer(t, children[1], "echo two")
	expectFailure(t, children[2], event.BudgetExceeded, "300 tokens")
	expectFailure(t, parent, event.BudgetExceeded, "300 tokens")
	if spent := must(a.ledger().SpendSince(parent.ReceivedAt)); spent.Tokens != 300 || parent.Usage.Tokens() != 100 {
		t.Errorf("spent %+v, and the parent %+v", spent, parent.Usage)
	}
	expectAnswer(t, a.ask("d", delegation("explore", "again")), "result: echo again")
}

func TestSubagentsAskInTheirParentsRunAndShareItsGrants(t *testing.T) {
	a := newAgent(t, obey, withWorker+","+asksFirst)
	req := request("c", delegation("worker", logRun, logRun))
	req.ID = "parent"
	prompts := a.attend(req.ID)
	a.submit(req)
	first := next[event.ApprovalAsked](prompts)
	expectText(t, first.Why+first.Call.Name, "the subagent worker", "Bash")
	must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: first.ID, Choice: event.Reject}))
	if _, settled := must(prompts.Next()).Fact.(event.ApprovalSettled); !settled {
		t.Fatal("two children asked at once")
	}
	must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: next[event.ApprovalAsked](prompts).ID, Choice: event.AllowConversation}))
	expectText(t, a.wait(req.ID).Text, "rejected")
	a.expectRuns(1)

	a.ask("c", delegation("worker", logRun))
	expectText(t, a.ask("d", delegation("worker", logRun)).Text, "nobody is there to ask")
	a.expectRuns(2)
}

func TestSubagentsApprovalSurvivesARestart(t *testing.T) {
	a := newAgent(t, obey, withWorker+","+asksFirst)
	prompts := a.attend("")
	parent := a.send("c", delegation("worker", logRun))
	asked := next[event.ApprovalAsked](prompts)
	a.restart()
	if again := next[event.ApprovalAsked](a.attend("")); again.ID != asked.ID {
		t.Errorf("asked %+v, and then %+v", asked, again)
	}
	a.approve(asked)
	a.wait(parent)
	a.expectRuns(1)
	if all := factsOf[event.ApprovalAsked](a, parent); len(all) != 1 || len(a.children(parent)) != 1 {
		t.Errorf("approvals = %+v", all)
	}
}

func TestClassifierJudgesASubagentByTheUsersWords(t *testing.T) {
	var question atomic.Value
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case strings.Contains(req.System, "safety check"):
			question.Store(req.Last().Text)
			return fakemodel.Reply{Text: `{"allow": true}`}
		case req.Last().Role == event.Tool:
			return fakemodel.Reply{Text: "done"}
		case isSubagent(req):
			return calling("Bash", `{"command":"echo ran >> log"}`)
		}
		return calling("Agent", `{"name":"worker","prompt":"the model's words"}`)
	}, withWorker+`, "permissions": {"mode": "auto"}`)
	a.ask("c", "keep a log")
	expectText(t, fmt.Sprint(question.Load()), `"request":"keep a log"`)
}

func TestSubagentSeesItsParentsMemoryAndOnlyWhenItAsks(t *testing.T) {
	a := newAgent(t, obeyFirstLine, withWorker+","+liteMemory)
	expectText(t, a.wait(a.submit(from("telegram:7", false, rememberSeat))).Text, "Saved as")
	search := delegation("explore", `MemoryRecall {"query":"Priya"}`)
	for _, req := range []event.Request{from("telegram:7", false, search), from("telegram:7", true, search), from("telegram:8", false, search)} {
		a.wait(a.submit(req))
		if found := a.lastChildRequest().Last().Text; strings.Contains(found, "aisle") != (req.From.ID == "telegram:7" && !req.Group) {
			t.Errorf("the child of %+v found %q", req, found)
		}
	}
	a.wait(a.submit(event.Request{Channel: "tui", ConversationID: "t", Text: `Remember {"text":"Priya prefers window seats on short flights"}`}))
	a.wait(a.submit(from("telegram:7", false, delegation("explore", seatQuestion))))
	if sent := a.lastChildRequest().Last().Text; !strings.HasSuffix(sent, seatQuestion) {
		t.Errorf("the child was sent %q", sent)
	}
}

func TestSubagentMovesOnlyWithItsParent(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newAgent(t, obey, withWorker, held)
	cancelled, disabled := a.send("c", delegation("worker", "Held {}")), a.send("d", delegation("worker", "Held {}"))
	receive(t, held.started)
	receive(t, held.started)
	a.options.Local = true
	a.configure(`"subagents": {"enabled": false}`)
	a.restart()
	must(a.Cancel(a.ctx, cancelled))
	expectText(t, a.wait(disabled).Text, `no tool named "Agent"`)
	for _, parent := range []string{cancelled, disabled} {
		if child := a.children(parent)[0]; child.Status != event.Cancelled || child.Resumes != 0 || len(held.started) > 0 {
			t.Errorf("child = %+v", child)
		}
	}
}

func TestGracefulStopLeavesAQueuedSubagentAndItsParentForTheNextHost(t *testing.T) {
	held := newHeldTool(tool.Execute)
	a := newFolder(t, obey, withWorker)
	a.configure(`"subagents": {"maxConcurrent": 1}`)
	a.options.Tools = []tool.Tool{held}
	a.start()
	parent := a.send("c", delegation("worker", "Held {}", logRun))
	receive(t, held.started)
	stopped := make(chan error)
	go func() { stopped <- a.host.Stop(a.ctx) }()
	eventually(t, func() bool {
		_, err := a.Submit(a.ctx, request("probe", "hi"))
		return errors.Is(err, channel.ErrStopping)
	})
	close(held.release)
	must(0, receive(t, stopped))
	a.expectRuns(0)
	a.start()
	expectText(t, a.wait(parent).Text, "result: released", "[Job 2, worker: succeeded]")
	a.expectRuns(1)
}

func TestSubagentHasHooksOfItsOwn(t *testing.T) {
	hook := func(matcher, command string) string {
		return fmt.Sprintf(`[{"matcher": %q, "hooks": [{"type": "command", "command": %q}]}]`, matcher, command)
	}
	a := newAgent(t, obey, withWorker+fmt.Sprintf(`, "hooks": {"UserPromptSubmit": %[1]s, "Stop": %[1]s, "SubagentStart": %s, "SubagentStop": %s, "PreToolUse": %s}`,
		hook("", "cat >> parent"), hook("explore", `echo '{"hookSpecificOutput": {"additionalContext": "Look in src."}}'`), hook("explore", "cat >> child"), hook("Bash", "exit 2")))
	expectAnswer(t, a.ask("c", delegation("explore", "hi")), "result: echo Look in src.")
	expectText(t, a.ask("c", delegation("worker", logRun)).Text, "blocked the call")
	expectText(t, a.read("child"), `"agent_type":"explore"`, `"session_id":"c"`)
	if strings.Count(a.read("parent"), "\n") != 4 || strings.Count(a.read("child"), "\n") != 1 {
		t.Errorf("hooks saw %s and %s", a.read("parent"), a.read("child"))
	}
}

func TestAdvisorSeesABoundedConversationAndIsCharged(t *testing.T) {
	var down atomic.Bool
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case req.Model == "wise" && down.Load():
			return fakemodel.Reply{Status: 400, Error: "not today"}
		case req.Model == "wise":
			return fakemodel.Reply{Text: "Check the logs.", Usage: event.Usage{InputTokens: 100_000}}
		case strings.HasSuffix(req.Last().Text, "twice"):
			return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Advisor", `{"question":"What now?"}`), fakemodel.Call("Advisor", `{"question":"And then?"}`)}}
		}
		return obey(req)
	}, `"advisor": {"model": "fake:wise", "maxPerTurn": 1, "maxContextTokens": 500}, "runtime": {"fallbacks": [{"model": "fake:spare"}]}`)
	a.ask("c", "long ago")
	a.ask("c", strings.Repeat("filler ", 2000)+"lately")
	run := a.ask("c", "ask twice")
	expectText(t, run.Text, "advisor.maxPerTurn is 1")
	expectText(t, factsOf[event.ToolFinished](a, run.ID)[0].Text, "Check the logs.")
	sent := a.model.Requests()[3]
	if expectText(t, sent.Last().Text, "ask twice", "lately", "left out", "What now?"); len(sent.Tools) > 0 || len(sent.Last().Text) > 2300 || strings.Contains(sent.Last().Text, "long ago") {
		t.Errorf("the advisor was sent %s", sent.Body)
	}
	if consulted := factsOf[event.ModelConsulted](a, run.ID); len(consulted) != 1 || consulted[0].Route != "fake:wise" || run.Usage.Tokens() < 100_000 {
		t.Errorf("consulted %+v, for %+v", consulted, run.Usage)
	}

	a.configure(`"advisor": {"maxPerTurn": 2}, "budget": {"runTokens": 50000}`)
	must(a.Reload(a.ctx))
	run = a.ask("d", "ask twice")
	expectFailure(t, run, event.BudgetExceeded)
	expectText(t, factsOf[event.ToolFinished](a, run.ID)[1].Text, "budget.runTokens")
	down.Store(true)
	expectText(t, a.ask("e", `Advisor {"question":"Well?"}`).Text, "the advisor gave no answer", "not today")
}
