package tui

import "testing"

func TestJourneyDeleteClearsTheTranscriptAndThePromptHistory(t *testing.T) {
	agent := startAgent(t, `"memory":{"mode":"lite"}`)
	term := agent.openTerminal()
	term.enter("my passport is zq4417")
	agent.asked("zq4417").answer("Noted.")
	term.see("Noted.")
	term.enter("/delete")
	term.see("Delete this conversation?")
	term.agree("[ Delete ]")
	term.see("The conversation is deleted.")
	term.miss("zq4417")
	term.keys("\x1b[A\x1b[A")
	term.keys("end")
	term.see("❯ end")
}
