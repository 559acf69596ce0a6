package tui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/atotto/clipboard"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/theme"
)

const (
	// twoAbreast is the width from which two panels fit side by side.
	twoAbreast = 118
	// longestCell bounds the untrusted text of a table's cell before the table fits it.
	longestCell = 300
)

// content fills a panel, and labels its frame.
type content func(width, height int) (cells.Box, []string)

func exactly(lines []string, height int) []string {
	height = max(height, 0)
	return append(lines[:min(len(lines), height)], make([]string, max(height-len(lines), 0))...)
}

// panel returns exactly height lines. With no room for a frame, it has none.
func (s *session) panel(fill content, focused bool, width, height int) []string {
	if height < 3 {
		_, lines := fill(width, height)
		return exactly(lines, height)
	}
	box, lines := fill(max(width-2*cells.BoxInset, 1), height-2)
	if box.Border = s.theme.Faint; focused {
		box.Border = s.theme.Accent
	}
	if box.BottomRight != "" {
		box.BottomRight = s.theme.Muted.Render(box.BottomRight)
	}
	return box.Around(exactly(lines, height-2), width)
}

func beside(left, right []string) []string {
	for i := range left {
		left[i] += right[i]
	}
	return left
}

// footed draws panels over a line that holds foot, or else the open search or the notice.
func (s *session) footed(panels func(width, height int) []string, foot string, search *browse.Field, width, height int) ([]string, *tea.Cursor) {
	const inset = cells.BoxInset
	inner := max(width-2, 1)
	lines, last := append(panels(inner, height-1), ""), []string{foot}
	var cursor *tea.Cursor
	switch {
	case search != nil && search.Typing():
		last[0], cursor = search.Draw(s.theme, inner-2*inset)
		cursor.X, cursor.Y = cursor.X+1+inset, height-1
	case s.notice != nil:
		last = pane.Notice(s.theme, *s.notice, inner-2*inset)
		last = last[:min(len(last), height, 8)]
	}
	copy(lines[height-len(last):], cells.Indent(cells.Spaces(inset), last))
	for i, line := range lines {
		lines[i] = " " + cells.Clip(line, inner)
	}
	return lines, cursor
}

// pageStrip names a panel's pages, with the digit that turns to each.
func (s *session) pageStrip(names []string, current int) string {
	titles := make([]string, len(names))
	for page := range names {
		if titles[page] = s.pageTitle(names, page, current); page != current {
			titles[page] = " " + titles[page] + " "
		}
	}
	return strings.TrimSuffix(strings.Join(titles, " "), " ")
}

func (s *session) pageTitle(names []string, page, current int) string {
	digit := strconv.Itoa(page + 1)
	if page == current {
		return s.theme.Title.Render("[" + digit + " " + names[page] + "]")
	}
	return digit + " " + s.theme.Muted.Render(names[page])
}

// reading is the content of a panel that shows a pager.
func (s *session) reading(title string, pager *browse.Pager) content {
	return func(width, height int) (cells.Box, []string) {
		lines := pager.Draw(s.theme, width, height)
		return cells.Box{Title: title, BottomRight: pager.Place()}, lines
	}
}

// glancing is the content of a panel that shows the start of a document.
func (s *session) glancing(title string, document browse.Document) content {
	return func(width, height int) (cells.Box, []string) {
		var pager browse.Pager
		pager.Show(document)
		return cells.Box{Title: title}, pager.Draw(s.theme, width, height)
	}
}

// centred stands in for the rows of a table that has none.
func (s *session) centred(text string, width, height int) []string {
	lines := cells.Wrap(text, s.theme.Muted, width)
	return append(make([]string, max(height-len(lines), 0)/2), cells.Indent(cells.Spaces((width-len(text))/2), lines)...)
}

// example stands in for the rows of a table, and shows how to get some.
func (s *session) example(before string, code []string, after string, width, height int) []string {
	lines := append(cells.Wrap(before, s.theme.Muted, width), "")
	for _, line := range code {
		lines = append(lines, "  "+s.theme.Code.Render(line))
	}
	lines = slices.Concat(lines, []string{""}, cells.Wrap(after, s.theme.Muted, width))
	return append(make([]string, max(height-len(lines), 0)/2), cells.Indent(cells.Spaces((width-len(before))/2), lines)...)
}

func (s *session) toned(tone browse.Tone, text string) string {
	return tone.Style(s.theme).Render(theme.Line(text, longestCell))
}

// usageCells leaves a zero blank.
func usageCells(usage event.Usage) (tokens, cost string) {
	if usage.Tokens() > 0 {
		tokens = transcript.Tokens(usage.Tokens())
	}
	// Most calls cost a few cents, and two places would make them all alike.
	if usage.CostUSD >= 0.01 && usage.CostUSD < 1 {
		cost = fmt.Sprintf("$%.3f", usage.CostUSD)
	} else if usage.CostUSD > 0 {
		cost = transcript.Dollars(usage.CostUSD)
	}
	return tokens, cost
}

// shownFrom is the From of a column that shows only if it has anything to show.
func shownFrom(width int, filled bool) int {
	if !filled {
		return math.MaxInt
	}
	return width
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func suffixed(text, suffix string) string {
	if text == "" {
		return ""
	}
	return text + suffix
}

// copyText tries both ways, because a terminal that ignores OSC 52 does not say so.
func (s *session) copyText(what, text string) tea.Cmd {
	text = theme.Plain(text)
	return tea.Batch(tea.SetClipboard(text), func() tea.Msg {
		note := ""
		if clipboard.WriteAll(text) != nil {
			note = "Asked the terminal to copy " + what + ". If it did not, use ctrl+s."
		}
		return noticeMsg{Kind: transcript.Note, Text: cmp.Or(note, "Copied "+what+".")}
	})
}

// acting is a command's run for an action that needs no argument.
func acting(action func() tea.Cmd) func(string) tea.Cmd {
	return func(string) tea.Cmd { return action() }
}
