package tui

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
)

func TestHeaderShowsHealthProblemsWithinItsWidth(t *testing.T) {
	for width, expected := range map[int]string{60: "▲", 80: "▲ degraded", 140: "▲ degraded: model failing +1 (F5)"} {
		s := newScreen(t, width, 24)
		s.info.Problems = []client.Problem{{Summary: "model failing"}, {Summary: "budget spent"}}
		if header := ansi.Strip(s.header()); !strings.Contains(header, expected) || ansi.StringWidth(header) > width {
			t.Errorf("header at width %d is %q, expected %q in it", width, header, expected)
		}
	}
}

func TestJourneyIdleHeaderShowsAProblemFromAnotherConversation(t *testing.T) {
	agent := startAgent(t, `"budget":{"dailyTokens":1}`)
	term := agent.openTerminal()
	term.miss("budget spent")
	if _, err := agent.host.Client().Submit(t.Context(), event.Request{Channel: "ask", ConversationID: "other", Text: "hello"}); err != nil {
		t.Fatal(err)
	}
	agent.asked("hello").answer("Hello.")
	term.see("budget spent")
}
