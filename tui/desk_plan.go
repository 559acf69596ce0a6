package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/markdown"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) planCard(e event.Event, asked event.ApprovalAsked) prompt.Card {
	return prompt.Card{
		Title: fmt.Sprintf("Accept this plan? · revision %d", asked.Plan.Revision),
		Body: func(t theme.Theme, width int) []string {
			lines := cells.RevealProse(asked.Plan.Title, t.Strong, width)
			if !a.isHere(e, asked.Channel) {
				lines = append(lines, cells.RevealProse("From "+a.origin(e, asked.Channel), t.Warning, width)...)
			}
			return slices.Concat(lines, cells.Wrap(sentence(asked.Why), t.Muted, width), planLines(t, asked.Plan.Document, width))
		},
		Buttons: []prompt.Button{
			{Label: "Send back", Effect: "Nothing is done. You can say what should change."},
			{Label: "Accept", Effect: "Accepts this revision, and no other."},
		},
		Reason: "Say what should change, or just press enter", AsksWhy: true,
		Choose: func(button int, reason string) tea.Cmd {
			verdict := event.ApprovalSettled{ID: asked.ID, Choice: []event.Choice{event.Reject, event.AllowOnce}[button], By: transcript.Channel, Reason: reason}
			return answering(asked.ID, func() error { return a.host.Decide(a.ctx, verdict) })
		},
	}
}

// planLines is Markdown that shows invisible characters and link definitions too, since the run that carries the plan out reads them.
func planLines(t theme.Theme, document string, width int) (lines []string) {
	const widest = 120
	var source strings.Builder
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(document)) {
		line = ansi.Strip(cells.Reveal(strings.TrimSuffix(line, "\n"), lipgloss.Style{}))
		if strings.HasPrefix(strings.TrimLeft(line, " >-*+.)0123456789"), "[") {
			line = strings.Replace(line, "]:", "] :", 1)
		}
		source.WriteString(line + "\n")
	}
	renderer := markdown.NewRenderer(t, min(width, widest))
	for _, block := range markdown.Split(source.String(), false) {
		if !block.Continues {
			lines = append(lines, "")
		}
		lines = append(lines, renderer.Lines(block)...)
	}
	return lines
}
