package host_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func commandHook(moment, command string) string {
	return fmt.Sprintf(`%q: [{"hooks": [{"type": "command", "command": %q}]}]`, moment, command)
}

func TestPreToolUseHookBlocksAndSoDoesAFailingOne(t *testing.T) {
	for command, want := range map[string]string{"echo not on Fridays >&2; exit 2": "not on Fridays", "exit 1": "hook"} {
		a := newAgent(t, obey, `"hooks": {`+commandHook("PreToolUse", command)+`}`)
		expectText(t, a.ask("c", logRun).Text, "Not run", want)
		a.expectRuns(0)
	}
}

func TestPromptHookIsChargedToTheRun(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if len(req.Tools) == 0 {
			return fakemodel.Reply{Text: `{"ok": false, "reason": "looks wrong"}`}
		}
		return obey(req)
	}, `"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "prompt", "prompt": "Is this safe? $ARGUMENTS"}]}]}`)
	run := a.ask("c", logRun)
	expectText(t, run.Text, "looks wrong")
	if consulted := factsOf[event.ModelConsulted](a, run.ID); len(consulted) != 1 || consulted[0].Usage.Tokens() == 0 {
		t.Errorf("consulted = %+v", consulted)
	}
}

func TestHooksSeeEveryMomentAndAddContext(t *testing.T) {
	var hooks []string
	for _, moment := range []string{"PreToolUse", "PostToolUse", "Stop", "PreCompact", "PostCompact"} {
		hooks = append(hooks, commandHook(moment, "echo "+moment+" >> moments"))
	}
	hooks = append(hooks, commandHook("UserPromptSubmit", "echo UserPromptSubmit >> moments; echo the branch is main"))
	a := newAgent(t, fakemodel.Replies(calling("Glob", `{"pattern":"*"}`), fakemodel.Reply{Text: filler("done", 1000)}, fakemodel.Reply{Text: "SUMMARY"}),
		`"hooks": {`+strings.Join(hooks, ",")+`}`)
	a.ask("c", "go")
	expectText(t, a.lastRequest().Messages[0].Text, "go", "the branch is main")
	a.wait(a.submit(event.Request{Channel: "test", ConversationID: "c", Compact: true}))
	if got := strings.Join(strings.Fields(a.read("moments")), " "); got != "UserPromptSubmit PreToolUse PostToolUse Stop PreCompact PostCompact" {
		t.Errorf("moments: %s", got)
	}
}

func TestSkillsAreDisclosedRequestedAndRefreshed(t *testing.T) {
	a := newFolder(t, obey, `"context": {"selectedSkills": ["tea"], "skillDisclosure": "index"}`)
	a.write("skills/tea/SKILL.md", "---\ndescription: Use when: brewing\n---\nSteep for three minutes.\n")
	a.start()
	a.ask("c", "hello")
	system := a.lastRequest().System
	if expectText(t, system, "Use when: brewing"); strings.Contains(system, "three minutes") {
		t.Errorf("the index holds the body: %s", system)
	}
	a.ask("d", "use $tea please")
	if expectText(t, a.lastRequest().Last().Text, "three minutes"); a.lastRequest().System != system {
		t.Error("naming a skill changed the system prompt")
	}
	a.write("skills/tea/SKILL.md", "---\ndescription: Use for any tea at all\n---\nSteep for five minutes.\n")
	expectText(t, a.ask("e", `ReadSkill {"name":"tea"}`).Text, "five minutes")
	expectText(t, a.lastRequest().System, "any tea at all")
}

func TestToolLists(t *testing.T) {
	for settings, want := range map[string]string{
		`"tools": {"allowedTools": []}`:                              "",
		`"tools": {"allowedTools": ["Grep", "Read", "run_history"]}`: "Read Grep RunHistory",
		`"tools": {"disallowedTools": ["Bash", "Exec", "NodeRepl"]}`: "Read Write Edit Glob Grep WebFetch WebSearch AskUser RunHistory SessionHistory",
	} {
		a := newAgent(t, echo, settings)
		a.ask("c", "hi")
		var names []string
		for _, spec := range a.lastRequest().Tools {
			names = append(names, spec.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s offers %s", settings, got)
		}
	}
}

func TestFirstRequestIsSmall(t *testing.T) {
	a := newAgent(t, echo, "")
	a.ask("c", "hi")
	size := len(a.lastRequest().Body)
	if t.Logf("%d bytes with %d tools", size, len(a.lastRequest().Tools)); size > 10_000 {
		t.Error("the first request is over 10 KB")
	}
}

func TestRunHistoryStaysInItsConversation(t *testing.T) {
	a := newAgent(t, obey, "")
	a.ask("c", "the code is heron")
	a.ask("other", "the code is walrus")
	if found := a.ask("c", `RunHistory {}`).Text; !strings.Contains(found, "heron") || strings.Contains(found, "walrus") {
		t.Errorf("RunHistory gave %s", found)
	}
}

func TestHooksCutShortByARestart(t *testing.T) {
	// Each hook hangs the first time that it runs.
	once := func(name, then string) string {
		return fmt.Sprintf("echo ran >> %s; [ $(wc -l < %[1]s) -gt 1 ] || sleep 600; %s", name, then)
	}
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "the answer"}),
		`"hooks": {`+commandHook("UserPromptSubmit", once("prompt", "echo the branch is main"))+","+commandHook("Stop", once("stop", ""))+`}`)
	id := a.send("c", "go")
	eventually(t, func() bool { return a.read("prompt") != "" })
	a.restart()
	eventually(t, func() bool { return a.read("stop") != "" })
	a.restart()
	expectAnswer(t, a.wait(id), "the answer")
	if expectText(t, a.lastRequest().Last().Text, "the branch is main"); len(a.model.Requests()) != 1 || a.read("stop") != "ran\n" {
		t.Errorf("%d model calls, and the Stop hook wrote %q", len(a.model.Requests()), a.read("stop"))
	}
}
