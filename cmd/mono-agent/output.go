package main

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// printer writes to a terminal or a pipe. Text from outside goes through theme.Plain or theme.Line first.
type printer struct {
	theme.Theme
	file *os.File
	// width is zero in a pipe.
	width int
	// lost is the first write that failed, such as on a full disk.
	lost *atomic.Pointer[error]
}

func newPrinter(file *os.File, environ []string) printer {
	p := printer{Theme: theme.For(file, environ), file: file, lost: new(atomic.Pointer[error])}
	if term.IsTerminal(file.Fd()) {
		if p.width, _, _ = term.GetSize(file.Fd()); p.width <= 0 {
			p.width = 80
		}
	}
	return p
}

func (p printer) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	if err != nil {
		p.lost.CompareAndSwap(nil, &err)
	}
	return n, err
}

func (p printer) isTerminal() bool { return p.width > 0 }

func (p printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// hanging prints untrusted text after a lead, with its further lines under its first.
func (p printer) hanging(lead, text string) {
	indent := ansi.StringWidth(lead)
	text = theme.Plain(text)
	if p.width > indent+20 {
		text = ansi.Wrap(text, p.width-indent, "")
	}
	p.line("%s%s", lead, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", indent)))
}

func (p printer) field(name, text string) {
	p.hanging(p.Muted.Render(fmt.Sprintf("  %-13s ", name)), text)
}

func (p printer) warning(text string) { p.hanging(p.Warning.Render("Warning:")+" ", text) }

func (p printer) json(value any) {
	indent := ""
	if p.isTerminal() {
		indent = "  "
	}
	line, _ := jsonutil.MarshalLine(value, jsonutil.WithIndent(indent))
	_, _ = p.Write(line) // Write keeps the error
}

func (p printer) diff(unified string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(theme.Plain(unified), "\n"), "\n") {
		style := map[string]lipgloss.Style{"+": p.Added, "-": p.Removed, "@": p.Muted}[line[:min(1, len(line))]]
		p.line("%s", style.TabWidth(lipgloss.NoTabConversion).Render(line))
	}
}

// table aligns cells that are already safe to print. On a terminal the last column is clipped to fit.
func (p printer) table(header []string, rows [][]string) {
	widths := make([]int, len(header))
	rows = append([][]string{header}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	for at, row := range rows {
		var text strings.Builder
		for i, cell := range row {
			text.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		line := strings.TrimRight(text.String(), " ")
		if p.isTerminal() {
			line = ansi.Truncate(line, p.width, "…")
		}
		if at == 0 {
			line = p.Muted.Render(line)
		}
		p.line("%s", line)
	}
}

func (p printer) status(status event.Status) string {
	switch status {
	case event.Succeeded:
		return p.Success.Render(string(status))
	case event.Failed, event.Interrupted:
		return p.Error.Render(string(status))
	}
	return p.Warning.Render(string(status))
}

func usageText(usage event.Usage) string {
	text := fmt.Sprintf("%d tokens in", usage.InputTokens)
	if usage.CacheReadTokens > 0 {
		text += fmt.Sprintf(" (%d cached)", usage.CacheReadTokens)
	}
	text += fmt.Sprintf(", %d out", usage.OutputTokens)
	if usage.CostUSD > 0 {
		text += fmt.Sprintf(", $%.4f", usage.CostUSD)
	}
	return text
}

func shellQuote(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/:._-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
