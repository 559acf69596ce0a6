package tui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/registry"
	"github.com/mono-agent/mono-agent/host/admin/trust"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
)

const f3, f5 = "\x1bOR", "\x1b[15~"

func (a *agent) submit(conversationID, text string) event.Run {
	run, err := a.host.Client().Submit(a.Context(), event.Request{ConversationID: conversationID, Channel: "webhook", Text: text})
	if err != nil {
		a.Fatal(err)
	}
	return run
}

func (a *agent) finish(run event.Run) {
	if _, err := a.host.Client().Wait(a.Context(), run.ID); err != nil {
		a.Fatal(err)
	}
}

func TestJourneyFollowALiveRunAndForkItOnAnotherModel(t *testing.T) {
	agent := startAgent(t)
	term := agent.openTerminal()
	term.keys(f3)
	term.see("No runs yet")

	agent.submit("hook", "write a note")
	model := agent.asked("write a note")
	term.see("webhook", "write a note", "running")
	term.keys("\r")
	term.see("following live")
	model.stream("Right away")
	term.see("Right away")
	model.callTool("Write", `{"file_path":"note.md","content":"first\n"}`)
	agent.asked("note.md").answer("Written.")
	term.see("step 5 of 5", "✓ succeeded", "+ first")

	note := filepath.Join(agent.dir, "note.md")
	if err := os.Remove(note); err != nil {
		t.Fatal(err)
	}
	term.keys("kk3")
	term.see("Sent for step 4", "You are a test.")
	term.keys("f")
	term.see("Fork after step 3")
	term.keys("x:large")
	term.see("as typed")
	term.keys("\r")
	term.see("[F2 Chat]", "Forked after step 3", "┃ write a note")
	term.enter("and now?")
	if sent := agent.asked(`"model":"large"`, "note.md", "and now?").body; strings.Contains(sent, "Written.") {
		t.Error("the fork holds a reply from after its step")
	}
	if _, err := os.Stat(note); err == nil {
		t.Error("the Write was run again")
	}
}

func TestJourneyReplayWithNoHostAndForkOnceTheFolderIsTrusted(t *testing.T) {
	agent := startAgent(t)
	for _, text := range []string{"first question", "second question"} {
		run := agent.submit("hook", text)
		agent.asked(text).answer("An answer.")
		agent.finish(run)
	}
	agent.stop()
	sound, _ := os.ReadFile(agent.cfg.Path)
	agent.writeFile(config.FileName, "{")
	started := make(chan *host.Host, 1)
	term := agent.launch(Options{Replay: true, Start: func(config.Options) error {
		own, err := host.Start(t.Context(), host.Options{Config: agent.cfg, Local: true})
		started <- own
		return err
	}})
	term.see("second question", "the agent is not running")
	term.keys("\r")
	fork := func() {
		term.see("step 1 of 3")
		term.keys("f")
		term.see("Fork before step 1")
		term.keys("\r")
	}
	fork()
	term.see("The agent cannot start.")

	agent.writeFile(config.FileName, `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"echo bye"}]}]},`+string(sound[1:]))
	fork()
	term.unlocked("Trust this folder?", "hook: echo bye")
	term.keys("\r")
	term.see("Nothing was started.")
	if len(started) > 0 {
		t.Fatal("a host started without a yes")
	}

	fork()
	term.unlocked("Trust this folder?")
	term.keys(rightArrow)
	term.confirm("[ Yes, trust it ]")
	term.see("┃ first question", "❯ second question")
	agent.host = <-started
	term.miss("Reconnecting")
	term.keys(", again")
	term.see("question, again")
	term.keys("\r")
	if sent := agent.asked("first question").body; strings.Count(sent, "second question") != 1 {
		t.Errorf("the message should be sent once:\n%s", sent)
	}
	cfg, _ := config.Load(config.Options{Path: agent.dir})
	if folder, err := trust.Examine(cfg, agent.cfg.Getenv("HOME")); err != nil || len(folder.Pending) > 0 {
		t.Errorf("the yes was not kept: %v, %v", folder.Pending, err)
	}
}

func TestJourneySwitchAgentsAndFindTheDraftAgain(t *testing.T) {
	first, second := startAgent(t), startAgent(t)
	second.stop()
	second.cfg.Agent.Name, second.cfg.Permissions.Mode = "Zed", "default"
	second.start()
	run := second.submit("hook", "spend something")
	second.asked().answer("Spent.")
	second.finish(run)
	info, err := second.host.Client().Info(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	second.stop()
	neighbour, err := config.Load(config.Options{Path: second.dir, Environ: []string{"HOME=" + first.cfg.Getenv("HOME")}})
	if err != nil || registry.Register(neighbour, info) != nil {
		t.Fatal("the second agent was not registered", err)
	}

	term := first.openTerminal()
	term.keys("for the first" + f5)
	term.see("Zed", "○ stopped", "1k tokens", "1 of 2 running")
	second.start()
	term.see("2 of 2 running")
	term.keys("G\r")
	term.see("◆ Zed", "Zed is ready.")
	term.enter("hello Zed")
	second.asked("hello Zed").callTool("Bash", `{"command":"touch x"}`)
	term.unlocked("Allow Bash?")
	term.keys("\r")
	second.asked("rejected").answer("Fine.")
	term.see("Fine.")
	term.keys(f3)
	term.see("spend something")

	term.keys(f5)
	term.see("Zed (open)")
	term.keys("g\r")
	term.see("❯ for the first")
	term.miss("Zed")
}

func TestALocalHostTakesUpOnlyTheOpenConversation(t *testing.T) {
	agent := startAgent(t)
	agent.submit("mine", "carry on")
	agent.asked("carry on")
	other := agent.submit("theirs", "leave me")
	agent.asked("leave me")
	agent.stop()
	var err error
	if agent.host, err = host.Start(t.Context(), host.Options{Config: agent.cfg, Local: true}); err != nil {
		t.Fatal(err)
	}
	term := agent.launch(Options{ConversationID: "mine"})
	agent.asked("carry on").answer("Carried on.")
	term.see("Carried on.")
	if run, err := agent.host.Client().Run(t.Context(), other.ID); err != nil || run.Resumes != 0 {
		t.Errorf("the other run was resumed: %+v, %v", run, err)
	}
}

func TestReplayOpensOnTheStartOfARunsID(t *testing.T) {
	f := newFolder(t)
	f.history()
	options := Options{Client: f.host, Config: f.config, Replay: true, RunID: "badc"}
	if a, err := firstApp(t.Context(), options, nil); err != nil || a.front.subject() != "run badc0de0" {
		t.Errorf("the run did not open: %v", err)
	}
	options.RunID = "nope"
	if _, err := firstApp(t.Context(), options, nil); err == nil || !strings.Contains(err.Error(), `no run's id starts with "nope"`) {
		t.Errorf("got %v", err)
	}
}
