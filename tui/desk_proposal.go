package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// proposalItem is the card for a change that the agent proposes to itself.
func (a *app) proposalItem(asked event.ApprovalAsked, trial *rehearsal) prompt.Item {
	card := prompt.Card{
		Title: selfConfigName + " · Apply this change to " + theme.Line(a.agentName(), 20) + "?",
		Body:  func(t theme.Theme, width int) []string { return proposalBody(t, *asked.Proposal, width) },
		Buttons: []prompt.Button{
			{Label: "Reject", Effect: "Nothing changes, and the agent is told so."},
			{Label: "Approve", Effect: "Applies it and proves it with a model call, or else rolls it back."},
		},
		Reason: "Tell the agent what you want instead, or just press enter",
		Objection: func(reason string) string {
			if kind := secret.Kind(reason); kind != "" {
				return "Held back: that looks like " + kind + "."
			}
			return ""
		},
		Aside: trial,
		Choose: func(button int, reason string) tea.Cmd {
			trial.stop()
			verdict := event.ApprovalSettled{ID: asked.ID, Choice: []event.Choice{event.Reject, event.AllowOnce}[button], By: transcript.Channel, Reason: reason}
			return answering(asked.ID, func() error { return a.host.Decide(a.ctx, verdict) })
		},
	}
	return prompt.Item{ID: asked.ID, ExpiresAt: asked.ExpiresAt, Prompt: prompt.NewCard(card), Removed: trial.stop}
}

// proposalBody has the change last, so that a long Role cannot push the effects out of sight.
func proposalBody(t theme.Theme, proposal event.Proposal, width int) []string {
	const column, widest = 8, 120
	width = min(width-column, widest)
	labelled := func(name string, lines []string) []string {
		return cells.Hang(t.Muted.Render(cells.Fit(name, column)), cells.Spaces(column), lines)
	}
	var effects []string
	for _, effect := range proposal.Effects {
		effects = append(effects, cells.Hang(t.Accent.Render("▸ "), "  ", cells.RevealProse(effect, lipgloss.Style{}, width-2))...)
	}
	return slices.Concat(labelled("Why", cells.RevealProse(proposal.Rationale, lipgloss.Style{}, width)), labelled("Effect", effects),
		[]string{""}, labelled("Change", pane.Change(t, proposal, width)))
}
