package tui

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

const f7, f8 = "\x1b[18~", "\x1b[19~"

const remembered = `- – Priya prefers aisle seats
  <!--mem id=m7 created=2026-03-02T09:15:00.000Z run=5eed0000-3 channel=telegram person=telegram:42 private=1-->
- – The Lisbon office closes at six` + "\x1b[2J\u202e" + `
  <!--mem id=m8 created=2026-03-02T10:15:00.000Z channel=slack untrusted=1-->
- – The wifi is slow
  <!--mem id=m9 created=2025-03-02T10:15:00.000Z-->
`

func (f *folder) openMemory(block string) {
	f.writeConfig(`{"runtime": {"model": "demo:tour"}, "memory": ` + block + `}`)
	daily := filepath.Join(f.dir, ".mono-agent", "memory", "daily")
	if err := os.MkdirAll(daily, 0o700); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(daily, "2026-03-02.md"), []byte(remembered), 0o600); err != nil {
		f.t.Fatal(err)
	}
	f.hit("f7")
	f.await("1 of 3")
}

func showMemory(f *folder) { f.openMemory(`{"mode": "lite"}`) }

func init() {
	maps.Copy(viewScenes, map[string]func(*folder){
		"memory":         showMemory,
		"memory-wide":    wide(then(showMemory, "j")),
		"memory-correct": then(showMemory, "je", ", at the front"),
		"memory-forget": func(f *folder) {
			then(showMemory, "x")(f)
			f.await("Forget this entry?")
			f.pause()
		},
		"memory-none": func(f *folder) {
			f.hit("f7")
			f.await("has no memory")
		},
	})
}

func TestMemoryIsSearchedWithTheAgentStopped(t *testing.T) {
	embeddings := httptest.NewServer(http.NotFoundHandler())
	defer embeddings.Close()
	f := newFolder(t)
	f.history()
	f.openMemory(fmt.Sprintf(`{"mode": "journal", "embeddings": {"provider": "ollama", "model": "small", "endpoint": %q}}`, embeddings.URL))
	if strings.Contains(f.View().Content, "\x1b[2J") || strings.Contains(f.View().Content, "\u202e") {
		t.Error("an entry's control characters reached the screen")
	}
	f.hit("enter")
	f.await("No run is on record")
	f.hit("/", "zebra")
	f.await("Nothing fits")
	f.hit(" seat")
	f.await("› Mar  2    Priya", "by text only", "private: telegram:42 and you")
	f.hit("enter", "enter")
	f.await("run 5eed0000", "step 1 of 7")
	f.hit("esc")
	f.await("/ zebra seat")
	f.hit("esc")
	f.await("Recent memories", "1 of 3")
}

func TestJourneyRememberCorrectAndForget(t *testing.T) {
	agent := startAgent(t, `"memory":{"mode":"lite"}`)
	term := agent.openTerminal()
	term.enter("note this")
	agent.asked("note this").callTool("Remember", `{"text":"Sam drinks oolong tea"}`)
	agent.asked().answer("Noted.")
	term.see("Noted.", "╰ x:small")

	term.keys(f7)
	term.see("Sam drinks oolong tea", "tui · run", "✓ healthy")
	term.keys("e")
	term.see("❯ Sam drinks oolong tea")
	term.keys(" with sk-ant-api03-" + strings.Repeat("aB3", 12))
	term.confirm(strings.Repeat("aB3", 12))
	term.see("Nothing was changed.")
	term.keys("\x17honey")
	term.confirm("with honey")
	term.see("Corrected.", "replaced ")

	term.keys(f2)
	term.see("[F2 Chat]")
	term.enter("which tea does Sam drink")
	agent.asked("oolong tea with honey").answer("Oolong.")
	term.see("▸ Recalled 1 memory · Sam drinks oolong tea with honey", "Oolong.")

	term.keys(f7)
	term.see("Recent memories")
	holds := func() bool {
		files, _ := filepath.Glob(filepath.Join(agent.cfg.StateDir(), "memory", "daily", "*.md"))
		var all []byte
		for _, file := range files {
			text, _ := os.ReadFile(file)
			all = append(all, text...)
		}
		return strings.Contains(string(all), "oolong")
	}
	term.keys("x")
	term.unlocked("and 1 other version?", "[ Cancel ]", "redacted from past conversations")
	term.keys("\r")
	term.miss("[ Cancel ]")
	if !holds() {
		t.Fatal("Cancel forgot the entry")
	}
	term.keys("x")
	term.agree("[ Forget ]")
	term.see("Nothing is remembered yet", "Forgotten, and redacted from 2 runs.")
	if holds() {
		t.Fatal("the entry is still in a file")
	}
	term.keys(f2)
	term.see("[F2 Chat]", "[forgotten]")
	term.miss("oolong")
}

func TestRunsOfMemoryAndSubagentsStayOutOfTheWay(t *testing.T) {
	f := newFolder(t)
	recalled := event.Recalled{Degraded: "no server", Entries: []event.Recollection{{ID: "m8", Text: "It closes at six", Created: noon, Untrusted: true}}}
	f.record("asked", "slack", "When does it close?", recalled, succeeded)
	f.record("capture", event.MemoryChannel, "Extract the facts", succeeded)
	f.hit("f3")
	f.await("When does it close?", "1 of 1")
	f.hit("enter")
	f.await("recalled 1 memory, by text")
	f.hit("j")
	f.await("no server", "▲ fed by web or tool text")
	f.hit("esc", "c")
	f.await("Channel ─")
	f.hit("memory", "enter")
	f.await("Extract the facts")

	for i := range resumable {
		req := event.Request{ID: fmt.Sprint(i), ConversationID: fmt.Sprint("subagent:asked:", i), Channel: event.Subagent, Text: "Look into it"}
		if _, err := f.ledger.Accept(req, req.ConversationID, succeeded); err != nil {
			t.Fatal(err)
		}
	}
	f.hit("f2", "/resume", "enter")
	f.await("When does it close?", "!Look into it", "!Extract the facts")
}
