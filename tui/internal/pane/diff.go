package pane

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/aymanbagabas/go-udiff"

	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// diffLine has the sign '+', '-' or ' ', or '⋮' where unchanged lines are left out.
type diffLine struct {
	sign rune
	text string
}

// changeOf returns what a call does to a file, as far as its arguments tell, or nil for a call that is no edit.
func changeOf(tool string, args transcript.Arguments) []diffLine {
	switch tool {
	case "Edit":
		return lineDiff(args["old_string"], args["new_string"])
	case "Write":
		return lineDiff("", args["content"])
	}
	return nil
}

func lineDiff(before, after string) []diffLine { return diffWithin(2, before, after) }

// diffWithin keeps the unchanged lines that are within context lines of a change.
func diffWithin(context int, before, after string) []diffLine {
	ended := func(text string) string {
		if text == "" {
			return ""
		}
		return strings.TrimSuffix(text, "\n") + "\n"
	}
	before, after = ended(before), ended(after)
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), context)
	if err != nil {
		return nil // the card then lists the arguments
	}
	signs := map[udiff.OpKind]rune{udiff.Insert: '+', udiff.Delete: '-', udiff.Equal: ' '}
	var lines []diffLine
	for i, hunk := range unified.Hunks {
		if i > 0 {
			lines = append(lines, diffLine{sign: '⋮'})
		}
		for _, line := range hunk.Lines {
			lines = append(lines, diffLine{signs[line.Kind], strings.TrimSuffix(line.Content, "\n")})
		}
	}
	return lines
}

func (p *Pane) diff(change []diffLine, width int) []string {
	var lines []string
	for _, line := range change {
		style := diffStyle(p.theme, line.sign)
		for _, piece := range cells.Hang(string(line.sign)+" ", "  ", cells.Break(cells.Clean(line.text), width-2)) {
			lines = append(lines, style.Render(cells.Fit(piece, width)))
		}
	}
	return lines
}

func diffStyle(t theme.Theme, sign rune) lipgloss.Style {
	switch sign {
	case '+':
		return t.Added
	case '-':
		return t.Removed
	}
	return t.Muted
}

func diffStat(t theme.Theme, change []diffLine) string {
	count := map[rune]int{}
	for _, line := range change {
		count[line.sign]++
	}
	stat := t.Success.Render(fmt.Sprintf("+%d", count['+']))
	if count['-'] > 0 {
		stat += " " + t.Error.Render(fmt.Sprintf("-%d", count['-']))
	}
	return stat
}
