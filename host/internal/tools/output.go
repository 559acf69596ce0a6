package tools

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	pageChars = 16_000
	minChars  = 200
	maxChars  = 64_000
	// edgeBytes is given up beside a cut made before redaction, with any half of a secret in it.
	edgeBytes = 16 << 10
)

// outputLimit is the argument that every tool with long output accepts.
type outputLimit struct {
	MaxOutputChars int `json:"max_output_chars,omitempty" arg:"hidden,unsigned"`
}

func (o outputLimit) chars(standard int) int {
	return min(max(cmp.Or(o.MaxOutputChars, standard), minChars), maxChars)
}

// presentable makes bytes fit to store and send: valid UTF-8, no NULs and no secrets.
func (b builtins) presentable(raw string) string {
	return b.Redact(strings.ToValidUTF8(strings.ReplaceAll(raw, "\x00", ""), "\uFFFD"))
}

// presentableStart is for bytes whose end has been cut off.
func (b builtins) presentableStart(raw []byte) string {
	text := b.presentable(string(raw))
	return strings.ToValidUTF8(text[:max(len(text)-edgeBytes, 0)], "")
}

// presentableEnd is for bytes whose start has been cut off.
func (b builtins) presentableEnd(raw []byte) string {
	text := b.presentable(string(raw))
	return strings.ToValidUTF8(text[min(edgeBytes, len(text)):], "")
}

// clip keeps the start of a text and marks a cut.
func clip(text string, count int) string {
	if start := textutil.HeadRunes(text, count); len(start) < len(text) {
		return start + "… [cut]"
	}
	return text
}

// page collects lines up to a count and a size, after skipping some.
type page struct {
	skip, maxLines, maxChars int

	lines       []string
	seen, chars int
	// full means that a line was turned away, so there is a next page.
	full bool
}

// add reports whether more lines are wanted. The first line always fits, so that paging always advances.
func (p *page) add(line string) bool {
	if p.full {
		return false
	}
	if p.seen++; p.seen <= p.skip {
		return true
	}
	p.chars += utf8.RuneCountInString(line) + 1
	if len(p.lines) > 0 && (len(p.lines) == p.maxLines || p.chars > p.maxChars) {
		p.full = true
		return false
	}
	p.lines = append(p.lines, clip(line, p.maxChars))
	return true
}

func (p *page) text() string { return strings.Join(p.lines, "\n") }
