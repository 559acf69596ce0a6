package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/tui/internal/feed"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// watchHealth refreshes the header when a problem starts or clears, so an idle TUI needs no timer.
// A new connection also refreshes it, because event.HealthChanged is not replayed.
func (a *app) watchHealth() tea.Cmd {
	filter := client.Filter{ConversationID: event.HealthConversationID, After: a.info.LastSeq}
	return a.healthWatch.start(a.session, filter, func([]feed.Item) tea.Cmd { return a.refreshInfo() })
}

// formatHealthLabel returns the longest header label for problems that fits in maxWidth cells, or "" if there are none.
func formatHealthLabel(problems []client.Problem, maxWidth int) string {
	if len(problems) == 0 {
		return ""
	}
	summary := theme.Line(problems[0].Summary, 30)
	if len(problems) > 1 {
		summary += fmt.Sprintf(" +%d", len(problems)-1)
	}
	for _, label := range []string{"▲ degraded: " + summary + " (F5)", "▲ " + summary, "▲ degraded", "▲"} {
		if ansi.StringWidth(label) <= maxWidth {
			return label
		}
	}
	return ""
}
