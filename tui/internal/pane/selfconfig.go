package pane

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// Change draws what a proposal does to the config and the Role, with nothing left out.
func Change(t theme.Theme, proposal event.Proposal, width int) []string {
	var lines []string
	add := func(name, before, after string) {
		lines = append(lines, cells.Break(cells.Reveal(name, t.Strong), width)...)
		for _, line := range diffWithin(len(before), before, after) {
			style := diffStyle(t, line.sign)
			for _, piece := range cells.Hang(style.Render(string(line.sign)+" "), style.Render("  "), cells.RevealProse(line.text, style, width-2)) {
				lines = append(lines, piece+style.Render(cells.Spaces(width-ansi.StringWidth(piece))))
			}
		}
	}
	for _, setting := range proposal.Changes {
		add(setting.Key, valueLines(setting.Before), valueLines(setting.After))
	}
	if proposal.RoleAfter != "" {
		add("Role", proposal.RoleBefore, proposal.RoleAfter)
	}
	return lines
}

// valueLines gives each entry of a list a line, so that the diff marks those that come and go.
func valueLines(value string) string {
	var entries []json.RawMessage
	if json.Unmarshal([]byte(value), &entries) != nil || len(entries) == 0 {
		return cmp.Or(value, "(not set)")
	}
	var lines strings.Builder
	for _, entry := range entries {
		lines.Write(entry)
		lines.WriteByte('\n')
	}
	return lines.String()
}

// proposalCard is a proposal in the transcript: what it was about, and what became of it.
func (p *Pane) proposalCard(call *transcript.Call, open bool) []part {
	t, width := p.theme, p.textWidth()-2
	sign, status := p.proposalStatus(call)
	heading := t.Strong.Render("Proposal")
	if room := p.textWidth() - ansi.StringWidth(heading+status) - 3; room > 0 {
		heading += " " + t.Code.Render(theme.Line(proposalSubject(call), room))
	}
	var lines []string
	switch {
	case open && call.Proposal != nil:
		lines = slices.Concat(cells.Wrap(call.Proposal.Rationale, lipgloss.Style{}, width), Change(t, *call.Proposal, width),
			cells.Wrap(strings.Join(call.Proposal.Effects, "\n"), t.Muted, width))
	case open:
		lines = verbatim(cmp.Or(call.Malformed, strings.Join(transcript.ParseArguments(call.ToolCall).FormatPairs(), "\n")), t.Code, width)
	}
	lines = slices.Concat(lines, p.exchange(call, width), p.aftermath(call, width))
	heading = sign + " " + cells.Clip(heading+"  "+status, p.textWidth())
	return []part{{lines: append([]string{heading}, cells.Indent(gutter+t.Faint.Render("│ "), lines)...)}}
}

func proposalSubject(call *transcript.Call) string {
	if call.Proposal == nil {
		return cmp.Or(strings.Join(transcript.RefusedKeys(call.Ended), ", "), transcript.SummarizeCall(call.ToolCall))
	}
	var names []string
	for _, setting := range call.Proposal.Changes {
		names = append(names, setting.Key)
	}
	if call.Proposal.RoleAfter != "" {
		names = append(names, "Role")
	}
	return strings.Join(names, ", ")
}

func (p *Pane) proposalStatus(call *transcript.Call) (sign, status string) {
	t, words := p.theme, theme.Line(transcript.Outcome(call.Ended), 60)
	switch outcome := call.Ended.Outcome; {
	case call.Proving():
		return t.Accent.Render(Spinner(p.now())), t.Accent.Render("approved, being proven")
	case outcome == "", outcome == event.ProposalRejected: // the verdict tells a rejection from an expiry
		return p.cardStatus(call, nil)
	case outcome == event.ProposalApplied:
		return t.Success.Render("✓"), t.Success.Render(words)
	case outcome == event.ProposalRolledBack:
		return t.Error.Render("✗"), t.Error.Render(words)
	}
	return t.Warning.Render("⊘"), t.Warning.Render(words)
}

// aftermath is what the owner needs to know now. The host's own detail is worded for the model, so it shows where it gives a cause.
func (p *Pane) aftermath(call *transcript.Call, width int) []string {
	t, ended := p.theme, call.Ended
	switch {
	case call.Proving():
		return cells.Wrap("The model has to answer under the new config, or all is restored.", t.Muted, width)
	case transcript.Undo(ended) != "":
		return cells.Break(t.Muted.Render("Proven and in force. To undo: ")+t.Code.Render(transcript.Undo(ended)), width)
	case ended.Outcome == event.ProposalRejected:
		return cells.Wrap("Nothing was changed.", t.Muted, width)
	case len(ended.Keys) > 0:
		return cells.Wrap("Only you can make this change. Nothing was changed.", t.Muted, width)
	case ended.Detail != "" || call.Result.Text != "":
		return cells.Wrap(cmp.Or(ended.Detail, call.Result.Text), lipgloss.Style{}, width)
	}
	return nil
}
