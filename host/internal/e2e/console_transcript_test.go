package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func (f folder) agent() *client.Client {
	agent := client.New(filepath.Join(f.dir, ".mono-agent"))
	f.t.Cleanup(agent.Close)
	return agent
}

func TestConsoleShowsAllOfAPlanOnAPhone(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, byMessage(map[string]fakemodel.Reply{
		"plan":  oneCall("Plan", `{"title": "Tidy", "document": "1. Sort the [notes](https://example.org 'and mail them')\u200b\n\n[//]: # (delete the backups)"}`),
		"touch": bash("touch x"),
	})), defaultMode)
	b := openTab(t, f.console().link)
	b.find(".empty", "No agent has run")
	if b.eval(`() => document.querySelector(".sidebar .primary").checkVisibility({ visibilityProperty: true })`) != "false" {
		t.Error("New chat is offered with no agent")
	}
	must(0, proto.EmulationSetTouchEmulationEnabled{Enabled: true}.Call(b))
	b.resize(390, 700)
	f.start()
	b.find(".welcome", "fake:m")
	must(f.agent().Submit(t.Context(), event.Request{Channel: event.WebChannel, ConversationID: "web:other", Text: "plan", Mode: "plan"}))
	expectText(t, b.find(".prompt", "Sort the").MustText(), "and mail them", "⟨U+200B⟩", "delete the backups")

	b.write("touch")
	must(0, b.find(".composer button", "Send").Tap())
	b.find(".prompt", "touch x")
	expectText(t, b.eval(`() => getComputedStyle(document.querySelector(".prompt h2"), "::after").content`), "another waits below")
	b.click(".prompt button", "Accept the plan")
	must(0, b.find("button", "☰").Tap())
	must(0, b.find(".conversations a", "plan").Tap())
	b.find(".note", "accepted")
	b.gone(".drawer")
}

func TestConsoleShowsLongWork(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case isChild(req):
			return viaWorker(req)
		case strings.Contains(req.Last().Text, `"monitorId"`):
			return fakemodel.Reply{Text: "All is as before.\nNOTHING_TO_REPORT"}
		}
		return byMessage(map[string]fakemodel.Reply{
			"list":     oneCall("Todo", `{"items": [{"text": "Read", "status": "in_progress"}, {"text": "Write", "status": "pending"}]}`),
			"tick":     oneCall("Todo", `{"items": [{"text": "Read", "status": "done"}, {"text": "Write", "status": "in_progress"}]}`),
			"delegate": viaWorker(req),
			"watch":    oneCall("Monitor", `{"command": "until [ -e go ]; do sleep 0.05; done", "description": "the door"}`),
			"fail":     {Status: 400, Error: "no such thing"},
		})(req)
	}), workerAgent+defaultMode+`"work": {"todoEverywhere": true}, "processJobs": {"enabled": true}, "monitors": {"enabled": true},`)
	f.start()
	b, agent := openTab(t, f.console().link), f.agent()

	b.say("list")
	b.find(".summary", "fake:m")
	b.say("tick")
	b.until(`document.querySelectorAll(".summary").length === 2`)
	if shown := b.text(".transcript"); !strings.Contains(shown, "☑ Read\n▸ Write") || strings.Contains(shown, "☐ Write") {
		t.Errorf("the newest list alone should show:\n%s", shown)
	}

	b.say("delegate")
	b.click(".prompt button", "Allow once")
	b.until(`document.querySelectorAll(".summary").length === 3`)
	b.click(".tool summary", "Agent")
	expectText(t, b.find(".tool .body", "Allowed once").MustText(), "Subagent worker", "Bash · echo ran")

	b.say("watch")
	b.click(".prompt button", "Allow once")
	b.until(`document.querySelectorAll(".summary").length === 4`)
	f.write("go", "")
	b.find(".note", "Woken by a monitor, with nothing to report.")
	b.say("fail")
	b.find(".failure", "no such thing")
	if shown := b.text(".transcript"); strings.Contains(shown, "NOTHING_TO_REPORT") {
		t.Errorf("a quiet turn should be one line:\n%s", shown)
	}
	if b.text(".failure + .summary a") != "Replay" {
		t.Error("a run that failed has no link to its replay")
	}
	b.look("long-work")

	runs := f.runs()
	failed, delegated := runs[0], runs[4]
	must(agent.Rewind(t.Context(), failed.ID, must(agent.RewindPreview(t.Context(), failed.ID)).Token, client.RewindOptions{}))
	b.find(".note", "Rewound 1 turn")
	must(agent.Fork(t.Context(), failed.ID, must(agent.Info(t.Context())).LastSeq))
	if said := b.text(".bubble"); said != "list|tick|delegate|watch" {
		t.Errorf("after the rewind, the messages are %s", said)
	}
	b.click(".conversations a", "Fork of")
	b.find(".note", "This is a fork")
	b.find(".bubble", "delegate")
	b.look("fork")

	b.eval(fmt.Sprintf(`() => { location.hash = location.hash.replace(/chat.*/, "runs/%s") }`, delegated.ID))
	b.click(".step summary", "Agent")
	expectText(t, b.find(".step .body", "Allowed once").MustText(), "echo ran | tee")
}

func TestConsoleKeepsOverlappingCallsApart(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	program := filepath.Join(f.home, "scripted")
	if out, err := exec.Command("go", "build", "-o", program, "../provider/acp/testdata/scripted").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	f.write("mono-agent.config.json", fmt.Sprintf(`{%s "runtime": {"model": "acp:test", "routeSafety": "per-route-native"},
		"providers": {"acp": {"agents": {"test": {"command": %q, "args": [%q]}}}}, "webhook": {"enabled": true}}`, defaultMode, program, f.home+"/heard"))
	f.start()
	b := openTab(t, f.console().link)
	const begins = `update tool_call "toolCallId":"%s","title":"Run","kind":"execute","status":"in_progress","rawInput":{"command":"make %[1]s"} | `
	b.say(fmt.Sprintf(begins, "early") + fmt.Sprintf(begins, "late") + `ask "toolCallId":"early" | say Done.`)
	b.click(".prompt button", "Allow once")
	b.click(".summary a", "Replay")
	b.click(".step summary", "Bash make early")
	expectText(t, b.find(".step .body", "Asked a person").MustText(), "Allowed once")
}
