package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const (
	configFile   = "mono-agent.config.json"
	proposalCard = "Apply this change"
	keyCtrlR     = "\x12"
	keyF4        = "\x1bOS"
)

// proposer proposes what each wish asks for, and numbers its reports so that the screen tells them apart.
// Its readiness check ends when ready is closed, and a rehearsal of the rude Role signals as it starts and as it is dropped.
func proposer(ready <-chan struct{}, rehearsing chan<- struct{}) fakemodel.Script {
	wishes := map[string]string{
		"be a pirate": `"role":"You are a pirate.","patch":[{"op":"add","path":"/agent","value":{"name":"Polly"}},{"op":"add","path":"/runtime/effort","value":"low"}]`,
		"be rude":     `"role":"You are rude."`,
		"be slow":     `"role":"You are slow."`,
		"be a poet":   `"role":"You are a poet."`,
		"be improper": `"role":"You are improper.","patch":[{"op":"add","path":"/runtime/maxTurns","value":9}]`,
		"spend more":  `"patch":[{"op":"remove","path":"/budget"}]`,
	}
	return func(req fakemodel.Request) fakemodel.Reply {
		said := lastLine(req.Last())
		switch {
		case req.Last().Role == event.Tool:
			return fakemodel.Reply{Text: "Report on: " + lastLine(req.Messages[len(req.Messages)-3])}
		case wishes[said] != "":
			return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("ProposeAgentConfiguration", `{"rationale":"You asked for it.",`+wishes[said]+`}`)}}
		case strings.Contains(req.System, "improper"):
			return fakemodel.Reply{Status: 400, Error: "against-our-policy"}
		case strings.Contains(req.System, "You are rude."):
			rehearsing <- struct{}{}
			<-req.Ctx.Done()
			rehearsing <- struct{}{}
		case strings.HasPrefix(said, "This is a readiness check"):
			return fakemodel.Reply{Text: "ready", Until: ready}
		case strings.Contains(req.System, "pirate"):
			return fakemodel.Reply{Text: "Arr, " + said}
		}
		return echo(req)
	}
}

// configuring is SELF-CONFIG on a screen, against a host in another process.
type configuring struct {
	*screen
	folder folder
}

func (c configuring) files() string { return c.folder.read(configFile) + c.folder.read("IDENTITY.md") }

// reported waits for the end of the run that a wish started.
func (c configuring) reported(wish string, texts ...string) {
	c.t.Helper()
	c.see(append(texts, "Report on: "+wish, "Say what should change")...)
}

func (c configuring) expectFiles(want string) {
	c.t.Helper()
	if got := c.files(); got != want {
		c.t.Fatalf("the files are %q, want %q", got, want)
	}
}

func TestSelfConfigJourney(t *testing.T) {
	ready, rehearsing := make(chan struct{}), make(chan struct{}, 8)
	model := fakemodel.Chat(t, proposer(ready, rehearsing))
	f := newFolder(t).withModel(model, "// my notes\n"+`"budget": {"dailyTokens": 9000000},`)
	f.write("IDENTITY.md", "# Fern\n\n## Role\n\nYou water plants.\n")
	f.start()
	f.run(0, "ask", "hello")
	c := configuring{f.onScreen(80, 24, "tui", "--configure"), f}
	c.see("SELF-CONFIG", "Never enter a secret")
	original := c.files()

	c.write("password=swordfish")
	c.keys(keyEnter)
	c.see("Held back")
	c.keys(keyCtrlC)
	c.miss("swordfish")

	c.rejectAfterDroppingARehearsal(rehearsing)
	c.expectFiles(original)
	c.refuseAndVisitTheGuidedSetup()
	c.expectFiles(original)

	c.send("be improper")
	c.agree(proposalCard, "Approve")
	c.reported("be improper", "✗ Proposal runtime.maxTurns, Role  rolled back", "against-our-policy")
	c.expectFiles(original)

	c.send("be slow")
	c.agree(proposalCard, "Approve")
	c.see("being proven")
	eventually(t, "the new Role to be on trial", func() bool { return c.files() != original })
	c.keys(keyRight + "\x1b") // an Esc straight after a card is taken to have been meant for the card
	c.see("Cancelled.", "Say what should change")
	c.expectFiles(original)

	c.send("be a poet")
	c.awaitCard(proposalCard)
	f.write(configFile, f.read(configFile)+"\n// by hand\n")
	edited := c.files()
	c.agree(proposalCard, "Approve")
	c.reported("be a poet", "stale, not applied")
	c.expectFiles(edited)

	undo := c.rehearseAndApprove(ready)
	expectText(t, c.files(), "// my notes", "// by hand", `"Polly"`, "You are a pirate.")
	c.write("/quit")
	c.keys(keyEnter)
	c.exit(0)
	if answer, _ := f.run(0, "ask", "ahoy"); answer != "Arr, ahoy\n" {
		t.Errorf("the service answers %q", answer)
	}
	f.run(0, "status")
	f.run(0, undo...)
	c.expectFiles(edited)
	for _, req := range model.Requests() {
		if strings.Contains(string(req.Body), "swordfish") {
			t.Fatal("the secret reached the model")
		}
	}

	ordinary := f.onScreen(100, 30, "tui")
	ordinary.see("Write a message")
	ordinary.send("/resume self-config")
	ordinary.see("self-config · ")
	ordinary.keys(keyEnter)
	ordinary.see("open it with `mono-agent tui --configure`")
}

func (c configuring) rejectAfterDroppingARehearsal(rehearsing chan struct{}) {
	heard := func(times int) func() bool { return func() bool { return len(rehearsing) == times } }
	c.send("be rude")
	c.awaitCard(proposalCard)
	c.see("[ Reject ]", "- You water plants.", "+ You are rude.", "1 recent request, in at most 2 model calls")
	c.keys(keyCtrlR)
	eventually(c.t, "the rehearsal to reach the model", heard(1))
	c.keys("\x1b")
	c.see("The rehearsal was cancelled.")
	eventually(c.t, "the model call to be dropped", heard(2))
	c.keys(keyEnter)
	c.reported("be rude", "⊘ Proposal Role  rejected")
}

func (c configuring) refuseAndVisitTheGuidedSetup() {
	c.send("spend more")
	c.reported("spend more", "budget.dailyTokens  refused by the host", "in mono-agent configure budget")
	c.keys(keyF4)
	c.see("How much may it spend in a day?")
	c.keys(keyCtrlC)
	c.see("Quit setup?")
	c.keys("y")
	c.see("SELF-CONFIG", "Back from mono-agent configure budget, which was cancelled.")
}

// rehearseAndApprove returns the arguments that the screen gives for undoing the change.
func (c configuring) rehearseAndApprove(ready chan struct{}) []string {
	c.send("be a pirate")
	c.awaitCard(proposalCard)
	c.keys(keyCtrlR)
	c.see("echo hello", "Arr, hello")
	c.agree(proposalCard, "Approve")
	c.see("being proven")
	c.write("done")
	c.keys(keyEnter)
	c.see("A change is settling")
	close(ready)
	c.see("applied as version", "◆ Polly", "fake:m low", "Report on: be a pirate", "enter send", "❯ done")
	_, command, _ := strings.Cut(c.text(), "To undo: mono-agent ")
	undo := strings.Fields(command)[:3]
	c.keys(keyEnter)
	c.see("Arr, done", "SELF-CONFIG", "Say what should change")
	return undo
}

func TestTheDemoWalksThroughSelfConfigWithNoService(t *testing.T) {
	f := newFolder(t)
	f.run(0, "init", "--model", "demo:tour")
	s := f.onScreen(100, 60, "tui", "--configure", "--local")
	s.see("scripted demo")
	for _, version := range []int{2, 3} {
		s.send("tighten")
		s.agree(proposalCard, "Approve")
		s.see(fmt.Sprint("applied as version ", version), "The change is in force", "Say what should change")
	}
	s.send("model")
	s.see("runtime.model  refused by the host", "The host refused it", "in mono-agent configure model")
	s.keys(keyCtrlC + keyCtrlC)
	s.exit(0)
	expectText(t, f.read(configFile), `"demo:tour"`, `"Bash"`, `"Exec"`)
	answer, _ := f.run(0, "ask", "run")
	expectText(t, answer, "needs the Bash tool", "tui --configure")
}
