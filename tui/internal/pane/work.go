package pane

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// TaskSign goes by the state, of any kind of task or of a run. One that it does not know is at work, or else needs a look.
func TaskSign(task event.Task) (string, browse.Tone) {
	switch task.State {
	case "succeeded", "achieved", "accepted", "delivered", "done":
		return "✓", browse.Good
	case "failed", "spawn_failed", "dead_lettered":
		return "✗", browse.Bad
	case "cancelled", "rejected":
		return "⊘", browse.Muted
	case "queued", "claimed", "open", "":
		return "○", browse.Muted
	case "proposed":
		return "◆", browse.Caution
	case "interrupted", "timed_out", "rate_limited", "queue_expired":
	default:
		if task.EndedAt.IsZero() {
			return "●", browse.Accent
		}
	}
	return "▲", browse.Caution
}

// line sets a name, a subject and a status in one row. The subject gives way to the status, down to a third of the width.
func (p *Pane) line(sign, name, subject, status string, width int) string {
	room := max(width-ansi.StringWidth(name)-ansi.StringWidth(status)-3, width/3)
	if subject = theme.Line(subject[:min(len(subject), 8*width)], room); subject != "" {
		name += " " + p.theme.Code.Render(subject)
	}
	return sign + " " + cells.Clip(name+"  "+status, width)
}

func (p *Pane) taskCard(entry *transcript.Entry, open bool) []string {
	t, task, width := p.theme, entry.Task, p.textWidth()
	sign, tone := TaskSign(*task)
	state := transcript.TaskState(task.State)
	if entry.Outdated {
		sign, tone, state = "·", browse.Muted, strings.Replace(state, "running", "started", 1)
	}
	// Why a goal was not reached is its answer, and does not fit in a row.
	open = open || task.Kind == transcript.GoalKind && slices.Contains([]string{client.GoalStalled, client.GoalExhausted, client.GoalFailed}, task.State)
	kind := theme.Line(task.Kind, 20)
	name := t.Strong.Render(strings.ToUpper(kind[:min(len(kind), 1)]) + kind[min(len(kind), 1):])
	status := tone.Style(t).Render(theme.Line(state, 30))
	if task.Summary != "" && !open {
		status += t.Muted.Render(" · " + theme.Line(task.Summary, width))
	}
	lines := []string{p.line(tone.Style(t).Render(sign), name, task.Title, status, width)}
	if open {
		lines = append(lines, cells.Indent(p.bar(), cells.Wrap(strings.TrimSpace(task.Summary+"\n"+task.ID), t.Muted, width-2))...)
	}
	return lines
}

func (p *Pane) bar() string { return gutter + p.theme.Faint.Render("│ ") }

// folded is what the host gave the model, on one line until it is opened.
func (p *Pane) folded(entry *transcript.Entry, open bool) []string {
	t, width := p.theme, p.textWidth()
	sign, style, note := "▸", t.Muted, ""
	if open {
		sign = "▾"
	}
	switch {
	case entry.Quiet > 1:
		note = fmt.Sprintf(" · nothing to report ×%d", entry.Quiet)
	case entry.Quiet == 1:
		note = " · nothing to report"
	case entry.Kind == transcript.Wake:
		style = t.Code
	}
	lines := []string{style.Render(sign+" ") + cells.Clip(style.Render(theme.Line(entry.Text, width-ansi.StringWidth(note)))+t.Muted.Render(note), width)}
	if open {
		lines = append(lines, cells.Indent(p.bar(), cells.Wrap(entry.Detail, t.Muted, width-2))...)
	}
	return lines
}

// Checklist is a to-do list, from the arguments of its call or the detail of its task.
func Checklist(data json.RawMessage) (d browse.Document) {
	var list struct {
		Items []struct{ Text, Status string }
	}
	_ = json.Unmarshal(data, &list) // what is no list has no items
	for _, item := range list.Items {
		switch item.Status {
		case "done":
			d.Add("", "[✓] "+item.Text, browse.Muted)
		case "in_progress":
			d.Add("", "[●] "+item.Text, browse.Accent)
		default:
			d.Add("", "[ ] "+item.Text, browse.Plain)
		}
	}
	return d
}

// todoCard shows the list unless a later one has replaced it.
func (p *Pane) todoCard(entry *transcript.Entry, items browse.Document, open bool) []string {
	t, width := p.theme, p.textWidth()
	done := len(slices.DeleteFunc(slices.Clone(items), func(item browse.Paragraph) bool { return item.Tone != browse.Muted }))
	lines := []string{p.line(t.Muted.Render("≡"), t.Strong.Render("To-do"), "", t.Muted.Render(fmt.Sprintf("%d of %d done", done, len(items))), width)}
	if entry.Outdated && !open {
		return lines
	}
	for _, item := range items {
		box, text := string([]rune(item.Text)[:3]), string([]rune(item.Text)[3:])
		style := item.Tone.Style(t)
		lines = append(lines, cells.Hang(gutter+style.Render(box)+" ", gutter+"    ", cells.Wrap(strings.TrimSpace(text), style, width-4))...)
	}
	return lines
}

// children draws a call's subagents as a tree under it.
func (p *Pane) children(call *transcript.Call) (lines []string) {
	t, width := p.theme, p.textWidth()-4
	for i, child := range call.Children {
		branch, state := "├ ", string(child.Run.Status)
		if i == len(call.Children)-1 {
			branch = "╰ "
		}
		sign, tone := TaskSign(event.Task{State: state})
		status := t.Muted.Render(transcript.Effort(child.Run))
		switch {
		case child.Gone:
			status = t.Muted.Render("no longer on record")
		case child.Run.Status == event.Running && call.Running():
			sign = Spinner(p.now())
			doing := strings.TrimSpace(toolName(child.Doing.Name) + " " + transcript.SummarizeCall(child.Doing))
			status = t.Muted.Render(theme.Line(cmp.Or(doing, "thinking"), width/2))
			if child.Run.ToolCalls > 0 {
				status += t.Muted.Render(" · " + transcript.Count(child.Run.ToolCalls, "call"))
			}
		case child.Run.Status != event.Succeeded:
			status = tone.Style(t).Render(state) + t.Muted.Render(strings.TrimSuffix(" · "+theme.Line(child.Run.Error, width), " · "))
		}
		name := t.Strong.Render(theme.Line(child.Agent, 30))
		row := p.line(tone.Style(t).Render(sign), name, cmp.Or(child.Description, child.Run.Preview), status, max(width, 1))
		lines = append(lines, cells.Clip(gutter+t.Faint.Render(branch)+row, p.width))
	}
	return lines
}

// Unified draws a unified diff of a file that a person is asked to agree to.
func Unified(t theme.Theme, path, fate, diff string, width int) []string {
	var change []diffLine
	inHunk := false
	for line := range strings.Lines(diff) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "@@"):
			if inHunk {
				change = append(change, diffLine{sign: '⋮'})
			}
			inHunk = true
		case inHunk && line != "" && strings.ContainsRune("+- ", rune(line[0])):
			change = append(change, diffLine{rune(line[0]), line[1:]})
		case inHunk, !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ "):
			change = append(change, diffLine{' ', line})
		}
	}
	lines := cells.Break(cells.Reveal(path, t.Code)+"  "+t.Muted.Render(fate+" · ")+diffStat(t, change), width)
	for _, line := range change {
		style := diffStyle(t, line.sign)
		for _, piece := range cells.RevealBlock(style.Render(string(line.sign)+" "), line.text, style, style, width) {
			lines = append(lines, piece+style.Render(cells.Spaces(width-ansi.StringWidth(piece))))
		}
	}
	return lines
}
