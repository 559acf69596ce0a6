package tui

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"

	"github.com/mono-agent/mono-agent/host/event"
)

const rightArrow, downArrow = "\x1b[C", "\x1b[B"

func startCarefulAgent(t *testing.T) *agent {
	a := startAgent(t)
	a.stop()
	a.cfg.Permissions.Mode = "default"
	a.start()
	return a
}

// unlocked waits for a prompt to show, and for its guard to lift.
func (t *terminal) unlocked(texts ...string) {
	t.Helper()
	t.see(texts...)
	t.until("the prompt to unlock", func(screen string) bool {
		// The hints are the last line of a frame, so the rest of it has arrived.
		drawn := strings.Contains(screen, "enter confirm") || strings.Contains(screen, "esc decline")
		return drawn && strings.Contains(screen, "─────╯") && !strings.Contains(screen, "unlocks when") && !strings.Contains(screen, "Pause")
	})
}

// confirm presses Enter on what has just been chosen, after the moment that a person takes.
func (t *terminal) confirm(chosen string) {
	t.Helper()
	t.see(chosen)
	time.Sleep(200 * time.Millisecond)
	t.keys("\r")
}

func TestJourneyRejectRestartApproveAndAnswer(t *testing.T) {
	agent := startCarefulAgent(t)
	agent.writeFile("note.md", "old\n")
	term := agent.openTerminal()
	const write = `{"file_path":"note.md","content":"new\n"}`

	term.enter("rewrite it")
	agent.asked("rewrite it").callTool("Write", write)
	term.unlocked("Allow Write?", "- old", "+ new", "Edit(./note.md)", "waiting for approval")
	term.keys("my\tdraft\r" + rightArrow + "\r")
	term.unlocked("Draft · my")
	term.keys(esc)
	term.see("back to the buttons")
	term.keys("not yet")
	term.confirm("❯ not yet")
	agent.asked("rejected it, and said: not yet").callTool("Write", write)

	term.see("rejected", "“not yet”", "Allow Write?")
	agent.stop()
	term.see("Reconnecting")
	term.miss("Allow Write?")
	if content, _ := os.ReadFile(filepath.Join(agent.dir, "note.md")); string(content) != "old\n" {
		t.Fatalf("written without approval: %q", content)
	}
	agent.start()
	term.unlocked("Allow Write?")
	term.keys(rightArrow + rightArrow)
	term.confirm("[ Allow for this conversation ]")
	agent.asked("Replaced note.md").callTool("AskUser", `{"questions":[{"header":"Tone","question":"Which tone?",
		"options":[{"label":"Dry","description":"facts"},{"label":"Warm","description":"feelings"}]}]}`)

	term.unlocked("allowed for this conversation", "Which tone?", "❯ Dry")
	term.keys(downArrow)
	term.confirm("❯ Warm")
	agent.asked(`[\"Warm\"]`).callTool("Write", `{"file_path":"note.md","content":"warm\n"}`)
	agent.asked("+warm").answer("Done.")
	term.see("Tone: Warm", "Done.", "❯ my")
}

func TestJourneyAnotherChannelAsksAndIsResumed(t *testing.T) {
	agent := startCarefulAgent(t)
	term := agent.openTerminal()
	// Once a card has come, the terminal is sure to be attending.
	term.enter("here")
	agent.asked("here").callTool("Bash", `{"command":"touch a"}`)
	term.see("$ touch a")
	other := agent.host.Client()
	run, err := other.Submit(t.Context(), event.Request{Channel: "webhook", ConversationID: "orders", Text: "ship the parcel"})
	if err != nil {
		t.Fatal(err)
	}
	agent.asked("ship the parcel").callTool("Bash", `{"command":"touch b"}`)
	term.unlocked("1 of 2")
	term.keys("\r")
	agent.asked("rejected it").answer("Left alone.")
	term.see("via webhook in orders", "$ touch b")
	if _, err := other.Cancel(t.Context(), run.ID); err != nil {
		t.Fatal(err)
	}
	term.see("That request is closed: withdrawn.", "Left alone.")

	term.enter("/mode plan")
	term.keys("/resume")
	term.confirm("❯ /resume")
	term.see("Resume a conversation", "webhook · 1 run · orders")
	term.keys("PARCEL\r")
	term.see("┃ ship the parcel", "answered in the terminal only")
	term.enter("try again " + strings.Repeat("at length ", 7) + "now")
	agent.asked("ship the parcel", "try again").callTool("Bash", `{"command":"touch c"}`)
	agent.asked("plan mode").answer(strings.Repeat("I can only plan. ", 40))
	term.see("I can only plan.", "╰ x:small")

	term.enter("/compact the parcel number")
	agent.asked("the parcel number").answer("A parcel waits.")
	term.see("┃ /compact the parcel number", "were summarised")
	term.miss("without a reply")
}

func TestTrustIsAskedInlineAndDefaultsToNo(t *testing.T) {
	for _, test := range []struct {
		name   string
		answer func(*terminal)
		want   bool
	}{
		{"enter", func(term *terminal) { term.keys("\r") }, false},
		{"esc", func(term *terminal) { term.keys(esc) }, false},
		{"ctrl+c", func(term *terminal) { term.keys(rightArrow + ctrlC) }, false},
		{"yes", func(term *terminal) { term.keys(rightArrow); term.confirm("[ Yes, trust it ]") }, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			term := bareTerminal(t)
			term.keys(rightArrow + "\r")
			var trusted bool
			go func() {
				var err error
				trusted, err = confirmTrust(t.Context(), "/srv/ada", []string{"hook: true\r\u202erm x"}, term.tty, term.tty, []string{"TERM=xterm-256color"})
				term.ended <- err
			}()
			term.unlocked("/srv/ada", "hook: true‹CR›‹U+202E›rm x", "[ No ]")
			test.answer(term)
			if err := <-term.ended; err != nil || trusted != test.want {
				t.Errorf("got %v, %v", trusted, err)
			}
			term.miss("[ ")
			term.see("hook: true", "rusted.")
		})
	}
}

// bareTerminal has nothing running on it.
func bareTerminal(t *testing.T) *terminal {
	keyboard, tty, err := pty.Open()
	if err == nil {
		err = pty.Setsize(tty, &pty.Winsize{Cols: 80, Rows: 24})
	}
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{T: t, keyboard: keyboard, tty: tty, ended: make(chan error, 1), changed: make(chan struct{}, 1), emulator: cvt.NewEmulator(80, 24)}
	go func() { _, _ = io.Copy(keyboard, term.emulator) }()
	go func() { _, _ = io.Copy(term, keyboard) }()
	t.Cleanup(func() {
		tty.Close()
		keyboard.Close()
		term.emulator.InputPipe().(io.Closer).Close()
	})
	return term
}
