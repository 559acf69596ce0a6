package textutil

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const escape = 0x1b

// StripControls makes untrusted text safe for a terminal. It drops escape sequences (CSI, OSC, DCS and their kin),
// C0 and C1 controls and bidirectional controls, keeps newline and tab, and replaces bytes that are not UTF-8.
func StripControls(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isControl) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		s = s[size:]
		if isControl(r) {
			s = afterSequence(r, s)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isControl(r rune) bool {
	if r < 0xa0 {
		return r >= 0x7f || r < ' ' && r != '\n' && r != '\t'
	}
	return unicode.Is(unicode.Bidi_Control, r)
}

// afterSequence skips the rest of the sequence that the control character opens, if it opens one.
func afterSequence(control rune, s string) string {
	if control == escape {
		if s == "" || s[0] < '@' || s[0] > '_' {
			return afterFinal(s, '/')
		}
		// ESC with one of these letters is the seven-bit spelling of a C1 control.
		control, s = rune(s[0])+0x40, s[1:]
	}
	switch control {
	case ansi.CSI:
		return afterFinal(s, '?')
	case ansi.OSC, ansi.DCS, ansi.SOS, ansi.PM, ansi.APC:
		// The terminator is a control, and goes in its turn. A sequence left open must not hide the lines after it.
		if end := strings.IndexAny(s, "\a\x1b\u009c\n"); end >= 0 {
			return s[end:]
		}
		return ""
	}
	return s
}

// afterFinal skips parameter bytes, from space to last, and the final byte after them.
func afterFinal(s string, last rune) string {
	s = strings.TrimLeftFunc(s, func(r rune) bool { return r >= ' ' && r <= last })
	if s != "" && s[0] >= ' ' && s[0] <= '~' {
		return s[1:]
	}
	return s
}
