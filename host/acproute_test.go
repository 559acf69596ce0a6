package host_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// These are steps for the scripted agent, which does what a message says.
const (
	outsideStarts = `update tool_call "toolCallId":"1","title":"Log","kind":"execute","status":"in_progress","rawInput":{"command":"echo ran >> log"}`
	outsideEnds   = `update tool_call_update "toolCallId":"1","status":"completed","content":[{"type":"content","content":{"type":"text","text":"logged"}}]`
	outsideAsks   = `ask "toolCallId":"1","kind":"execute","rawInput":{"command":"make all"}`
	outsideFails  = `respond "error":{"code":-32603,"message":"overloaded"}`

	thenOurModel = `"runtime": {"fallbacks": [{"model": "fake:main"}]}`
)

type outsideAgent struct{ *agent }

func (a outsideAgent) heard() string { return a.read("heard") }

func (a outsideAgent) expectCalls(prompts, modelCalls int) {
	a.t.Helper()
	if got := strings.Count(a.heard(), `"session/prompt"`); got != prompts || len(a.model.Requests()) != modelCalls {
		a.t.Errorf("%d prompts and %d model calls were sent, want %d and %d", got, len(a.model.Requests()), prompts, modelCalls)
	}
}

func (a outsideAgent) expectReaped() {
	a.t.Helper()
	expectText(a.t, a.heard(), "pid ")
	for line := range strings.Lines(a.heard()) {
		if pid, ok := strings.CutPrefix(strings.TrimSpace(line), "pid "); ok {
			eventually(a.t, func() bool {
				state, _ := os.ReadFile("/proc/" + pid + "/stat")
				return syscall.Kill(must(strconv.Atoi(pid)), 0) != nil || strings.Contains(string(state), ") Z ")
			})
		}
	}
}

func (a outsideAgent) outcomes(runID string) string {
	var all []string
	for _, result := range factsOf[event.ToolFinished](a.agent, runID) {
		all = append(all, result.Name+" "+string(result.Outcome))
	}
	return strings.Join(all, ", ")
}

func (a outsideAgent) validation() string {
	report := doctor.Examine(a.ctx, doctor.Options{Config: config.Options{Path: a.dir, Environ: []string{"HOME=" + a.t.TempDir()}}, Offline: true})
	return fmt.Sprint(report.Sections[slices.IndexFunc(report.Sections, func(s doctor.Section) bool { return s.ID == "routes" })])
}

// routeCase runs a test on an agent of its own, whose model is the scripted program.
type routeCase func(name string, test func(*testing.T, outsideAgent), settings ...string)

func agentWith(members string) string {
	return `"providers": {"acp": {"agents": {"test": {` + members + `}}}}`
}

func TestACPRoute(t *testing.T) {
	program := filepath.Join(t.TempDir(), "scripted")
	if out, err := exec.Command("go", "build", "-o", program, "./internal/provider/acp/testdata/scripted").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run := func(name string, test func(*testing.T, outsideAgent), settings ...string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := outsideAgent{newFolder(t, echo, `"runtime": {"model": "acp:test", "routeSafety": "per-route-native"}`)}
			a.configure(fmt.Sprintf(`"providers": {"acp": {"agents": {"test": {"command": %q, "args": [%q], "passEnv": ["AGENT_API_KEY", "SIGNED_OUT"]}}}}`, program, a.dir+"/heard"))
			for _, more := range settings {
				a.configure(more)
			}
			a.write(".env", "AGENT_API_KEY=key-of-the-outside-agent\nOTHER=not-passed\n")
			a.start()
			test(t, a)
		})
	}
	for _, cases := range []func(routeCase){outsideTurns, outsideAdmission, outsidePermissions, outsideFailures, outsideFeatures} {
		cases(run)
	}
}

func outsideTurns(run routeCase) {
	run("calls are recorded, never run, and retold", func(t *testing.T, a outsideAgent) {
		second := strings.NewReplacer(`"1"`, `"2"`, "logged", "second result")
		done := a.ask("c", strings.Join([]string{
			"say Looking.", outsideStarts, second.Replace(outsideStarts), second.Replace(outsideEnds), outsideEnds, `update some_later_kind "a":1`, "say Done.",
			`update usage_update "used":1,"size":2,"cost":{"amount":0.25,"currency":"USD"}`,
			`respond "result":{"stopReason":"end_turn","usage":{"inputTokens":10,"cachedReadTokens":900000,"outputTokens":5,"totalTokens":900015}}`,
		}, " | "))
		expectAnswer(t, done, "Done.")
		a.expectRuns(0)
		if got := a.outcomes(done.ID); got != "Bash ok, Bash ok" || done.Usage.Tokens() != 900015 || done.Usage.CostUSD != 0.25 {
			t.Errorf("the calls are %q and the usage %+v", got, done.Usage)
		}
		for _, one := range must(a.ledger().Events(store.EventFilter{RunID: done.ID})) {
			if _, replied := one.Fact.(event.ModelReplied); replied && len(must(replay.Sent(a.ledger(), one)).Tools) > 0 {
				t.Error("replay shows our tools as sent")
			}
		}
		a.restart()
		expectAnswer(t, a.ask("c", "say Again."), "Again.")
		expectText(t, a.heard(), "assistant: Looking.", "result of Bash: logged", "result of Bash: second result", "assistant: Done.", `"modeId":"ask"`)

		other := request("c", "hello")
		other.Model = "fake:main" // which refuses a history with a call that lacks its result
		expectAnswer(t, a.wait(a.submit(other)), "echo hello")
		expectText(t, transcript(a.lastRequest()), "tool: logged", "tool: second result")
		a.expectCalls(2, 1)
		a.expectReaped()
	}, agentWith(`"mode": "ask"`))

	run("a burst of updates is not lost", func(t *testing.T, a outsideAgent) {
		expectAnswer(t, a.ask("c", "flood"), strings.Repeat("x", 5000))
	})
	run("the environment is an allow-list", func(t *testing.T, a outsideAgent) {
		text := a.ask("c", "env").Text
		if expectText(t, text, "AGENT_API_KEY=", "HOME="); strings.Contains(text, "OTHER") || strings.Contains(text, "key-of-the") {
			t.Errorf("the answer shows %q", text)
		}
	})
}

func outsideAdmission(run routeCase) {
	run("uniform refuses it", func(t *testing.T, a outsideAgent) {
		expectFailure(t, a.ask("c", "say hi"), event.ProviderUnavailable, "runs its own tools", `set it to "per-route-native"`)
		expectText(t, a.validation(), " error ", `set it to "per-route-native"`)
		if a.heard() != "" {
			t.Error("the program was started")
		}
	}, `"runtime": {"routeSafety": "uniform"}`)
	run("validate says what is not enforced", func(t *testing.T, a outsideAgent) {
		expectText(t, a.validation(), " ok ", "not enforced on an outside agent: the sandbox")
	})
	run("an old folder loads and falls back", func(t *testing.T, a outsideAgent) {
		done := a.ask("c", "hi")
		expectAnswer(t, done, "echo hi")
		expectText(t, factsOf[event.ModelFailed](a.agent, done.ID)[0].Error, "add providers.acp.agents.old")
	}, thenOurModel, `"runtime": {"model": "acp:old"}`)
	run("it is a fallback", func(t *testing.T, a outsideAgent) {
		expectAnswer(t, a.ask("c", "say here"), "here")
	}, `"runtime": {"model": "acp:old", "fallbacks": [{"model": "acp:test"}]}`)
}

func outsidePermissions(run routeCase) {
	run("the policy answers its requests", func(t *testing.T, a outsideAgent) {
		for call, want := range map[string]string{
			`"kind":"execute","rawInput":{"command":"git status"}`:                          "yes",
			`"kind":"execute","rawInput":{"command":"rm x"}`:                                "no",
			`"kind":"execute","rawInput":{"command":["bash","-lc","rm x"]}`:                 "no",
			`"kind":"execute","rawInput":{"command":"echo key-of-the-outside-agent"}`:       "no",
			`"kind":"execute","title":"Something"`:                                          "no",
			`"kind":"other","rawInput":{"command":"ls"}`:                                    "no",
			`"kind":"read","locations":[{"path":"notes.md"}]`:                               "yes",
			`"kind":"read","rawInput":{"filePath":".env"}`:                                  "no",
			`"kind":"edit","content":[{"type":"diff","path":"notes.md","newText":"x"}]`:     "yes",
			`"kind":"edit","locations":[{"path":"a"},{"path":"mono-agent.config.json"}]`:    "no",
			`"kind":"edit","rawInput":{"path":"a","content":""},"locations":[{"path":"/"}]`: "no",
			`"kind":"delete","locations":[{"path":"."}]`:                                    "no",
			`"kind":"fetch","rawInput":{"url":"https://example.com"}`:                       "no",
		} {
			// The key has to reach the agent by another way than a message, from which it would be redacted.
			if done := a.ask(call[:12], `ask "toolCallId":"1",`+strings.Replace(call, "key-of", `\u006bey-of`, 1)+" | tell"); done.Text != "selected "+want {
				t.Errorf("%s got %q (%s), want %s", call, done.Text, done.Error, want)
			}
		}
	}, `"permissions": {"deny": ["Bash(rm *)"]}, "tools": {"disallowedTools": ["WebFetch"]}`)
	run("a person answers, and a grant is ours", func(t *testing.T, a outsideAgent) {
		desk := a.attend("")
		id := a.send("c", outsideAsks+" | "+outsideEnds+" | tell")
		asked := next[event.ApprovalAsked](desk)
		expectText(t, asked.Call.Name+string(asked.Call.Arguments), `Bash{"command":"make all"}`)
		must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: asked.ID, Choice: event.AllowConversation, By: "test"}))
		expectAnswer(t, a.wait(id), "selected yes")
		expectAnswer(t, a.ask("c", outsideAsks+" | tell"), "selected yes")

		id = a.send("other", outsideAsks+" | "+outsideEnds+" | tell")
		must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: next[event.ApprovalAsked](desk).ID, Choice: event.Reject, By: "test"}))
		expectAnswer(t, a.wait(id), "selected no")
		expectText(t, a.outcomes(id)+fmt.Sprint(factsOf[event.Warning](a.agent, id)), "Bash refused", "though it was refused")
	}, asksFirst)
	run("a hook blocks a request", func(t *testing.T, a outsideAgent) {
		expectAnswer(t, a.ask("c", outsideAsks+" | tell"), "selected no")
	}, `"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "grep -q 'make all' && exit 2"}]}]}`)
}

func outsideFailures(run routeCase) {
	run("cancel reaches it", func(t *testing.T, a outsideAgent) {
		id := a.send("c", "spawn | "+outsideStarts+" | await")
		next[event.ToolStarted](a.watch(id))
		must(a.Cancel(a.ctx, id))
		expectFailure(t, a.wait(id), event.CancelledByUser)
		expectText(t, a.heard()+a.outcomes(id), `"session/cancel"`, "Bash unknown")
		a.expectReaped()
	})
	run("cancel ends a question, and an agent that is deaf", func(t *testing.T, a outsideAgent) {
		desk := a.attend("")
		id := a.send("c", outsideAsks+" | hang")
		next[event.ApprovalAsked](desk)
		must(a.Cancel(a.ctx, id))
		expectFailure(t, a.wait(id), event.CancelledByUser)
		expectText(t, a.heard()+a.outcomes(id), `"outcome":"cancelled"`, "Bash refused")
		a.expectReaped()
	}, asksFirst)

	run("an error before any call is retried, and falls back", func(t *testing.T, a outsideAgent) {
		expectAnswer(t, a.ask("c", outsideFails), "echo "+outsideFails)
		a.expectCalls(2, 1)
	}, thenOurModel)
	for name, failure := range map[string]struct{ script, want string }{
		"an error after a call": {outsideStarts + " | " + outsideEnds + " | " + outsideFails, "error -32603: overloaded"},
		"a refusal after one":   {outsideStarts + ` | respond "result":{"stopReason":"refusal"}`, "refused the request"},
		"an exit":               {"die out of memory", "exit code 3: out of memory"},
		"a malformed frame":     {`raw {"jsonrpc": | await`, "not valid JSON"},
		"a malformed update":    {`update tool_call "toolCallId":7 | await`, "not a valid tool_call"},
		"an oversized frame":    {"huge | await", "over the limit of 8388608 bytes"},
	} {
		run(name+" is not sent again", func(t *testing.T, a outsideAgent) {
			failed := a.ask("c", failure.script)
			if expectFailure(t, failed, event.ProviderUnavailable, failure.want, "was not sent again"); strings.Contains(failed.Error, "key-of-the") {
				t.Errorf("the error shows the key: %s", failed.Error)
			}
			a.expectCalls(1, 0)
			a.expectReaped()
			expectAnswer(t, a.ask("c", "say still here"), "still here")
		}, thenOurModel)
	}
	run("silence is not sent again", func(t *testing.T, a outsideAgent) {
		expectFailure(t, a.ask("c", "say well | await"), event.ProviderUnavailable, "runtime.timeouts.idleMs")
		a.expectCalls(1, 0)
	}, thenOurModel, `"runtime": {"timeouts": {"idleMs": 50}}`)
	run("a restart does not send it again", func(t *testing.T, a outsideAgent) {
		id := a.send("c", "say unreported work | await")
		eventually(t, func() bool { return strings.Contains(a.heard(), "unreported work") })
		a.restart()
		expectFailure(t, a.wait(id), event.ProcessDeath, "acp:test", "was not sent again")
		a.expectCalls(1, 0)
		a.expectReaped()
	}, thenOurModel)

	run("a missing program", func(t *testing.T, a outsideAgent) {
		expectFailure(t, a.ask("c", "hi"), event.ProviderUnavailable, "could not be started", "install it")
		expectText(t, a.validation(), " waiting ")
	}, agentWith(`"command": "no-such-agent-program"`))
	run("an unknown mode", func(t *testing.T, a outsideAgent) {
		expectFailure(t, a.ask("c", "hi"), event.ProviderUnavailable, `no mode "safe", only ["free" "ask"]`)
		a.expectCalls(0, 0)
	}, agentWith(`"mode": "safe"`))
	run("signed out", func(t *testing.T, a outsideAgent) {
		a.write(".env", "SIGNED_OUT=1")
		a.restart()
		expectFailure(t, a.ask("c", "hi"), event.ProviderAuth, "is not signed in")
	})
}

func outsideFeatures(run routeCase) {
	run("narrowed runs are kept from it", func(t *testing.T, a outsideAgent) {
		for want, narrow := range map[string]func(*event.Request){
			"group":         func(req *event.Request) { req.Group = true },
			"SELF-CONFIG":   func(req *event.Request) { req.Channel, req.ConversationID = event.SelfConfig, "self-config:test" },
			"plan mode":     func(req *event.Request) { req.Mode = "plan" },
			"list of tools": func(req *event.Request) { req.Tools = []string{"Read"} },
		} {
			req := request(want, "say hi")
			narrow(&req)
			expectFailure(t, a.wait(a.submit(req)), event.ProviderUnavailable, "cannot take this run", want)
		}
		a.expectCalls(0, 0)
	})
	run("so is a config in plan mode", func(t *testing.T, a outsideAgent) {
		expectFailure(t, a.ask("c", "say hi"), event.ProviderUnavailable, "plan mode")
		a.expectCalls(0, 0)
	}, `"permissions": {"mode": "plan"}`)
	run("so is a subagent in plan mode", func(t *testing.T, a outsideAgent) {
		a.configure(fmt.Sprintf(`"providers": {"fake": {"baseUrl": %q}}`, fakemodel.Chat(t, obey).URL))
		a.write("agents/planner.md", "---\nname: planner\ndescription: Plans.\nmodel: acp:test\ntools: Bash\npermissionMode: plan\n---\nPlan.")
		a.restart()
		expectText(t, a.ask("c", delegation("planner", "say hi")).Text, "cannot be restricted to plan mode")
	}, `"runtime": {"model": "fake:main"}, "subagents": {"enabled": true}`)
	run("a script in the workspace is protected", func(t *testing.T, a outsideAgent) {
		a.write("work/agent.js", "")
		a.configure(`"runtime": {"workspace": "work"}, "providers": {"acp": {"agents": {"other": {"command": "node", "args": ["agent.js"]}}}}`)
		a.restart()
		for file, want := range map[string]string{"agent.js": "selected no", "notes.md": "selected yes"} {
			expectAnswer(t, a.ask(file, `ask "toolCallId":"1","kind":"edit","rawInput":{"content":"x","path":"`+file+`"} | tell`), want)
		}
	})
	run("a subagent that may run commands can use it", func(t *testing.T, a outsideAgent) {
		a.configure(fmt.Sprintf(`"providers": {"fake": {"baseUrl": %q}}`, fakemodel.Chat(t, obey).URL))
		a.restart()
		desk := a.attend("")
		id := a.send("c", delegation("coder", outsideAsks+" | "+outsideAsks+" | tell"))
		first := next[event.ApprovalAsked](desk)
		a.approve(first)
		second := next[event.ApprovalAsked](desk)
		if a.approve(second); second.ID == first.ID || second.Subagent != "coder" {
			t.Errorf("the approvals are %+v and %+v", first, second)
		}
		expectText(t, a.wait(id).Text, "selected yes")
		expectText(t, a.ask("c", delegation("reader", "say hi")).Text, "subagent's list of tools")
	}, asksFirst, `"runtime": {"model": "fake:main"}, "subagents": {"enabled": true, "definitions": [
		{"name": "coder", "description": "Codes.", "prompt": "Code.", "model": "acp:test", "allowedTools": ["Bash"]},
		{"name": "reader", "description": "Reads.", "prompt": "Read.", "model": "acp:test"}]}`)
	run("rewind lists its edits as not undone", func(t *testing.T, a outsideAgent) {
		edit := `update tool_call "toolCallId":"2","title":"Edit","kind":"edit","status":"completed","rawInput":{"file_path":"a.txt","content":"x"}`
		done := a.ask("c", outsideStarts+" | "+edit+" | "+outsideEnds)
		expectText(t, fmt.Sprint(must(a.RewindPreview(a.ctx, done.ID)).NotUndone), "a.txt", "echo ran")
	})
	run("a summary may use no tools", func(t *testing.T, a outsideAgent) {
		a.ask("c", "say "+strings.Repeat("long ", 200))
		compact := func(focus string) event.Run {
			req := request("c", focus)
			req.Compact = true
			return a.wait(a.submit(req))
		}
		expectFailure(t, compact("| "+outsideStarts+" | await"), event.ProviderUnavailable, "allows no tools")
		done := compact("| " + outsideAsks + " | tell")
		expectText(t, fmt.Sprint(factsOf[event.Compacted](a.agent, done.ID)), "selected no")
		if strings.Count(a.heard(), `"cwd":"`+a.dir+`"`) != 1 || strings.Count(a.heard(), `"session/new"`) != 3 {
			t.Errorf("a summary's session has to be in another folder, and its program in the workspace: %s", a.heard())
		}
	}, agentWith(`"args": ["heard"]`))
}
