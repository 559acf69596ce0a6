package pane

import (
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/markdown"
	"github.com/mono-agent/mono-agent/tui/theme"
)

const (
	// gutter holds an entry's sign. Text starts after it.
	gutter = "  "
	// widest keeps lines readable on a wide screen.
	widest = 120
	// foldedMessage is how many lines of a person's long message show until it is opened.
	foldedMessage = 12
)

func (p *Pane) textWidth() int { return max(min(p.width-len(gutter), widest), 1) }

func (p *Pane) cut(entry *transcript.Entry, open bool) []part {
	whole := func(draw func(*transcript.Entry, bool) []string) []part {
		return []part{{draw: func() []string { return draw(entry, open) }}}
	}
	switch entry.Kind {
	case transcript.User:
		return whole(p.message)
	case transcript.Reply:
		return blocks(entry, gutter, p.markdown.Lines)
	case transcript.Reasoning:
		if !open {
			return whole(p.thoughtHeading)
		}
		return append(whole(p.thoughtHeading), blocks(entry, p.theme.Faint.Render("┆ "), p.thought)...)
	case transcript.Tool:
		if call := entry.Call; call.Name == transcript.TodoTool && call.Result.Outcome == event.ToolOK {
			return []part{{lines: p.todoCard(entry, Checklist(call.Arguments), open)}}
		}
		return p.card(entry.Call, open)
	case transcript.Task:
		return whole(p.taskCard)
	case transcript.Wake, transcript.Recall:
		return whole(p.folded)
	case transcript.Summary:
		return []part{{lines: p.summary(entry)}}
	}
	return []part{{lines: Notice(p.theme, *entry, p.textWidth()+len(gutter))}}
}

func blocks(entry *transcript.Entry, prefix string, draw func(markdown.Block) []string) []part {
	split := markdown.Split(entry.Text, entry.Streaming)
	if len(split) == 0 {
		return []part{{lines: []string{""}}}
	}
	parts := make([]part, len(split))
	for i, block := range split {
		parts[i] = part{block: block, draw: func() []string {
			lines := draw(split[i])
			if i > 0 && !split[i].Continues {
				lines = append([]string{""}, lines...)
			}
			return cells.Indent(prefix, lines)
		}}
	}
	return parts
}

func (p *Pane) message(entry *transcript.Entry, open bool) []string {
	text, width := strings.TrimRight(entry.Text, "\r\n"), p.textWidth()
	shown := text
	if !open {
		// Enough to fill the lines that show, even at four bytes a cell.
		shown = text[:min(len(text), 4*(foldedMessage+1)*width)]
	}
	lines := cells.Wrap(shown, p.theme.Strong, width)
	if !open && (len(lines) > foldedMessage || len(shown) < len(text)) {
		lines = append(lines[:min(len(lines), foldedMessage-1)], p.more("the rest of the message", width))
	}
	if entry.Detail != "" {
		lines = append(lines, cells.Wrap(entry.Detail, p.theme.Muted, width)...)
	}
	return cells.Indent(p.theme.Accent.Render("┃ "), lines)
}

func (p *Pane) more(what string, width int) string {
	return p.theme.Muted.Render(cells.Clip("… ctrl+o shows "+what, width))
}

func (p *Pane) thoughtHeading(entry *transcript.Entry, open bool) []string {
	heading := "Thought"
	if entry.Streaming {
		heading = "Thinking"
	}
	if open {
		return []string{p.theme.Muted.Render("▾ " + cells.Clip(heading, p.textWidth()))}
	}
	heading += " · "
	glimpse := glimpse(entry.Text, entry.Streaming, p.textWidth()-ansi.StringWidth(heading))
	return []string{p.theme.Muted.Render("▸ ") + cells.Clip(p.theme.Muted.Render(heading)+p.theme.Muted.Italic(true).Render(glimpse), p.textWidth())}
}

// glimpse is the start of a text on one line, or its end while it is still growing.
func glimpse(text string, growing bool, width int) string {
	enough := min(len(text), 4*max(width, 1))
	if !growing {
		return theme.Line(strings.Join(strings.Fields(text[:enough]), " "), width)
	}
	line := theme.Line(strings.Join(strings.Fields(strings.ToValidUTF8(text[len(text)-enough:], "")), " "), 2*enough)
	if over := ansi.StringWidth(line) - width; over > 0 {
		return ansi.TruncateLeft(line, over+2, "…")
	}
	return line
}

func (p *Pane) thought(block markdown.Block) []string {
	return cells.Wrap(strings.Trim(block.Text, "\r\n"), p.theme.Muted.Italic(true), p.textWidth())
}

func (p *Pane) summary(entry *transcript.Entry) []string {
	now := p.now()
	at, format := entry.At.In(now.Location()), "15:04"
	if at.Format(time.DateOnly) != now.Format(time.DateOnly) {
		format = "Jan 2 15:04"
	}
	return cells.Hang(p.theme.Faint.Render("╰ "), gutter, cells.Wrap(entry.Text+" · "+at.Format(format), p.theme.Muted, p.textWidth()))
}

// Notice draws a Note, Warning or Failure behind its sign.
func Notice(t theme.Theme, notice transcript.Entry, width int) []string {
	sign, style, detail := "•", t.Muted, t.Muted
	switch notice.Kind {
	case transcript.Warning:
		sign, style = "▲", t.Warning
	case transcript.Failure:
		sign, style, detail = "✗", t.Error, lipgloss.Style{}
	}
	lines := cells.Wrap(notice.Text, style, width-len(gutter))
	if notice.Detail != "" {
		lines = append(lines, cells.Wrap(strings.TrimSpace(notice.Detail), detail, width-len(gutter))...)
	}
	return cells.Hang(style.Render(sign)+" ", gutter, lines)
}
