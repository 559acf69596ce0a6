package theme

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Plain makes untrusted text safe for a terminal.
func Plain(s string) string { return textutil.StripControls(s) }

// Line is Plain on one line, clipped with an ellipsis to width cells.
func Line(s string, width int) string {
	if width <= 0 {
		return ""
	}
	flat := strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, Plain(s))
	// Truncate counts a keycap such as 1️⃣ as one cell, though it takes two.
	for room := width; ; room-- {
		if line := ansi.Truncate(flat, room, "…"); ansi.StringWidth(line) <= width {
			return line
		}
	}
}
