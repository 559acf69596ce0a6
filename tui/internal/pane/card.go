package pane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// How many lines show under a shut card: the start of a change, or the end of an error.
const (
	foldedDiff  = 8
	foldedError = 3
)

func (p *Pane) card(call *transcript.Call, open bool) []part {
	if call.Name == transcript.ProposeTool {
		return p.proposalCard(call, open)
	}
	args := transcript.ParseArguments(call.ToolCall)
	change := changeOf(call.Name, args)
	subject := transcript.SummarizeCall(call.ToolCall)
	if call.Name == "Plan" && call.Verdict.Choice != "" { // its task's card follows, with the title
		subject = "proposal"
	} else if call.Children != nil { // their own lines say what they do
		subject = transcript.Count(len(call.Children), "subagent")
	}
	parts := []part{{lines: []string{p.cardHeading(call, subject, change)}}}
	bar, width := p.bar(), p.textWidth()-2
	add := func(lines []string) {
		if len(lines) > 0 {
			parts = append(parts, part{lines: cells.Indent(bar, lines)})
		}
	}
	if call.Children != nil {
		parts = append(parts, part{lines: p.children(call)})
	}
	add(p.exchange(call, width))
	failed := call.Result.Outcome != "" && call.Result.Outcome != event.ToolOK
	switch {
	case open:
		result := call.Result.Text
		if change != nil {
			if !failed {
				result, _, _ = strings.Cut(result, "\n") // the rest repeats the change
			}
			delete(args, "content")
			delete(args, "old_string")
			delete(args, "new_string")
		}
		add(verbatim(cmp.Or(call.Malformed, strings.Join(args.FormatPairs(), "\n")), p.theme.Code, width))
		for chunk := range slices.Chunk(change, 64) {
			parts = append(parts, part{draw: func() []string { return cells.Indent(bar, p.diff(chunk, width)) }})
		}
		add(verbatim(result, p.theme.Muted, width))
	case call.Verdict.Choice != "" && !call.Verdict.Choice.Allows(), call.Wait == transcript.ForApproval:
		// The heading says it all, and the approval card has the change.
	case failed:
		lines := verbatim(call.Result.Text, p.theme.Muted, width)
		add(lines[max(len(lines)-foldedError, 0):])
	case change != nil:
		lines := p.diff(change[:min(len(change), foldedDiff+1)], width)
		if len(lines) > foldedDiff {
			lines = append(lines[:foldedDiff-1], p.more("all "+transcript.Count(len(change), "line"), width))
		}
		add(lines)
	}
	return parts
}

// exchange is what passed between a call and a person, the files that it published, and what the tool last said of its progress.
func (p *Pane) exchange(call *transcript.Call, width int) []string {
	var lines []string
	if call.Verdict.Reason != "" {
		lines = cells.Wrap("“"+call.Verdict.Reason+"”", lipgloss.Style{}, width)
	}
	for _, answer := range call.Answers {
		header := theme.Line(answer.Header, width/3) + ": "
		indent := ansi.StringWidth(header)
		lines = append(lines, cells.Hang(p.theme.Muted.Render(header), cells.Spaces(indent), cells.Wrap(answer.Text, p.theme.Accent, width-indent))...)
	}
	for _, file := range call.Result.Files {
		lines = append(lines, p.theme.Muted.Render(theme.Line(transcript.File(file), width)))
	}
	if call.Running() && call.Progress != "" && call.Children == nil {
		lines = append(lines, p.theme.Muted.Render(theme.Line(call.Progress, width)))
	}
	return lines
}

// verbatim draws untrusted text with its spacing kept.
func verbatim(text string, style lipgloss.Style, width int) []string {
	var lines []string
	for line := range strings.Lines(cells.Clean(strings.TrimRight(text, "\r\n"))) {
		for _, piece := range cells.Break(strings.TrimSuffix(line, "\n"), width) {
			lines = append(lines, style.Render(piece))
		}
	}
	return lines
}

func (p *Pane) cardHeading(call *transcript.Call, subject string, change []diffLine) string {
	sign, status := p.cardStatus(call, change)
	width := p.textWidth()
	if call.Verdict.Choice.Allows() {
		status += p.theme.Muted.Render(" · " + theme.Line(transcript.Verdict(call.Verdict), width))
	} else if call.Unanswered != "" && call.Name != "AskUser" {
		status += p.theme.Muted.Render(" · question: " + call.Unanswered)
	}
	name := p.theme.Strong.Render(theme.Line(toolName(call.Name), width))
	if room := width - ansi.StringWidth(name) - ansi.StringWidth(status) - 3; room > 0 && subject != "" {
		name += " " + p.theme.Code.Render(theme.Line(strings.TrimSpace(subject[:min(len(subject), 8*width)]), room))
	}
	return sign + " " + cells.Clip(name+"  "+status, width)
}

func (p *Pane) cardStatus(call *transcript.Call, change []diffLine) (sign, status string) {
	t, result := p.theme, call.Result
	took := transcript.Duration(time.Duration(result.DurationMs) * time.Millisecond)
	if call.Inherited {
		took = "copied"
	}
	switch {
	case call.Wait != "":
		return t.Warning.Render("◆"), t.Warning.Render("waiting for " + string(call.Wait))
	case call.Verdict.Choice != "" && !call.Verdict.Choice.Allows():
		return t.Warning.Render("⊘"), t.Warning.Render(theme.Line(transcript.Verdict(call.Verdict), 60))
	case call.Name == "AskUser" && call.Unanswered != "":
		return t.Warning.Render("⊘"), t.Warning.Render(call.Unanswered)
	case call.Name == "AskUser" && call.Answers != nil:
		return t.Success.Render("✓"), t.Muted.Render("answered")
	case call.Running():
		return t.Accent.Render(Spinner(p.now())), t.Muted.Render("running " + Elapsed(call.StartedAt, p.now()))
	case result.Outcome == "":
		return t.Muted.Render("○"), t.Muted.Render("waiting")
	case result.Outcome == event.ToolRefused:
		return t.Warning.Render("⊘"), t.Warning.Render("not run")
	case result.Outcome == event.ToolUnknown:
		return t.Warning.Render("?"), t.Warning.Render("cut short, outcome unknown")
	case result.Outcome != event.ToolOK:
		return t.Error.Render("✗"), t.Error.Render("failed") + t.Muted.Render(" · "+took)
	case change != nil:
		return t.Success.Render("✓"), diffStat(t, change)
	case len(result.Images) > 0:
		took = transcript.Count(len(result.Images), "image") + " · " + took
	case strings.Contains(strings.TrimSpace(result.Text), "\n"):
		took = fmt.Sprintf("%d lines · %s", strings.Count(strings.TrimSpace(result.Text), "\n")+1, took)
	}
	return t.Success.Render("✓"), t.Muted.Render(took)
}

// Elapsed is a running time, in whole seconds so that it does not flicker.
func Elapsed(since, now time.Time) string {
	return max(now.Sub(since), 0).Truncate(time.Second).String()
}

// toolName shortens mcp__server__tool to what a person would say.
func toolName(name string) string {
	if qualified, isMCP := strings.CutPrefix(name, "mcp__"); isMCP {
		return strings.Replace(qualified, "__", " › ", 1)
	}
	return name
}
