package tui

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) selfConfigHeader() string {
	t := a.theme
	left := " " + t.Warning.Bold(true).Reverse(true).Render(" "+selfConfigName+" ") + " " + t.Title.Render("◆ "+theme.Line(a.agentName(), a.width/4)) + " "
	right := " " + t.Muted.Render("nothing changes until you approve")
	room := a.width - ansi.StringWidth(left) - 1
	if room < ansi.StringWidth(right)+2 {
		right = ""
	}
	return left + t.Warning.Render(strings.Repeat("━", max(room-ansi.StringWidth(right), 0))) + right
}

// The two halves of the map, as topics and what they cover.
var (
	proposable = [][2]string{
		{"Identity", "name and Role"}, {"Thinking", "effort, steps, sessions"}, {"Skills", "which, and how shown"},
		{"Memory", "size and recall"}, {"Safety", "fewer tools, stricter"}, {"Budget", "lower limits"},
	}
	ownersOnly = [][2]string{
		{"Models", "providers and keys"}, {"Channels", "chat apps, API, cron"}, {"Memory", "kind and embeddings"},
		{"Sandbox", "on, off, network"}, {"Looser", "tools, mode, budget"}, {"By hand", "MCP, hooks, paths"},
	}
)

// selfConfigMap opens the conversation. On a short screen the warning about secrets is the last to go.
func (c *chat) selfConfigMap(width, height int) []string {
	const column, topic = 36, 10
	t, inner := c.theme, min(width, 2*column)
	half := func(title string, rows [][2]string) []string {
		lines := []string{t.Strong.Render(title)}
		for _, row := range rows {
			lines = append(lines, t.Code.Render(cells.Fit(row[0], topic))+row[1])
		}
		return lines
	}
	here, guided := half("Ask for it here", proposable), half("Yours alone: guided setup, f4", ownersOnly)
	halves := slices.Concat(here, []string{""}, guided)
	if inner == 2*column {
		for i, line := range here {
			here[i] = cells.Fit(line, column)
		}
		halves = beside(here, guided)
	}
	next := "Try: “Be briefer, and ask me before you run any command.”"
	if transcript.Scripted(c.route()) {
		next = "This is a scripted demo, not an AI. Send “tighten” or “model”."
	}
	if len(c.transcript.Entries) > 0 {
		next += "\nYour earlier conversation is kept: pgup shows it."
	}
	warning := cells.Hang(t.Warning.Render("▲ "), "  ", cells.Wrap("Never enter a secret here. Keys go in .env, or in the guided setup.", t.Warning, inner-2))
	lines := slices.Concat([]string{t.Title.Render(theme.Line("What should "+c.agentName()+" do differently?", inner))},
		cells.Wrap("It proposes, you approve, and the host proves it or rolls it back.", lipgloss.Style{}, inner),
		[]string{""}, warning, []string{""}, halves, []string{""}, cells.Wrap(next, t.Muted, inner))
	if len(lines) > height {
		lines = slices.Concat(warning, halves)
	}
	lines = lines[:min(len(lines), height)]
	for i, line := range lines {
		lines[i] = cells.Spaces((width-inner)/2) + cells.Clip(line, inner)
	}
	return append(make([]string, (height-len(lines)+1)/2), lines...)
}

// guidedOffer says what to do about the keys that were refused.
func (c *chat) guidedOffer(width int) (lines []string) {
	if c.self == nil {
		return nil
	}
	t, inner := c.theme, width-cells.BoxInset-2
	add := func(text string, style lipgloss.Style) {
		lines = append(lines, cells.Hang(t.Accent.Render("→ "), "  ", cells.Wrap(text, style, inner))...)
	}
	sections, byHand := sectionsFor(c.self.refused)
	if len(sections) > 0 {
		add("Press f4 to change it yourself, in "+guidedName(onlySection(sections))+".", t.Accent.Bold(true))
	}
	if len(byHand) > 0 {
		add("The guided setup does not cover "+theme.Line(strings.Join(byHand, ", "), 100)+". Edit the config file, then run mono-agent reload.", t.Accent)
	}
	return cells.Indent(cells.Spaces(cells.BoxInset), lines)
}
