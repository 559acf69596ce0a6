package telegram

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// maxText and maxCaption count UTF-16 units after parsing, and maxRaw bytes before it.
	maxText    = 4096
	maxCaption = 1024
	maxRaw     = 32 << 10
	// maxEntities is where Telegram starts to drop formatting, and links with it, in silence.
	maxEntities = 100
)

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")

// tag is an HTML element, by its start and its end.
type tag struct{ start, end string }

var (
	bold   = tag{"<b>", "</b>"}
	italic = tag{"<i>", "</i>"}
	struck = tag{"<s>", "</s>"}
	quoted = tag{"<blockquote>", "</blockquote>"}
	code   = tag{"<code>", "</code>"}
	pre    = tag{"<pre>", "</pre>"}
)

func link(address string) tag { return tag{`<a href="` + escaper.Replace(address) + `">`, "</a>"} }

// markup builds one message twice: as Telegram's HTML, and as the plain text to send if that is refused.
// A tag is written only when text needs it, so none is ever empty, crossed or left open.
type markup struct {
	html, plain     strings.Builder
	units, entities int
	// wanted are the tags around the next text, and open those that have been written.
	wanted, open []tag
	// newlines are owed before the next text.
	newlines int
}

func (m *markup) within(t tag, write func()) {
	if !slices.Contains(m.wanted, t) {
		m.wanted = append(m.wanted, t)
		defer func() { m.wanted = m.wanted[:len(m.wanted)-1] }()
	}
	write()
}

func (m *markup) text(text string) { m.write(text, m.wanted) }

// fixed writes code. Telegram allows no tag around that but a quote, so inside a link it is the link that stays.
func (m *markup) fixed(text string, t tag) {
	switch {
	case m.inLink():
		m.text(text)
	case slices.Contains(m.wanted, quoted):
		m.write(text, []tag{quoted, t})
	default:
		m.write(text, []tag{t})
	}
}

func (m *markup) inLink() bool {
	return slices.ContainsFunc(m.wanted, func(outer tag) bool { return outer.end == "</a>" })
}

// gap ends a block.
func (m *markup) gap(newlines int) {
	if m.units > 0 {
		m.newlines = max(m.newlines, newlines)
	}
}

func (m *markup) write(text string, tags []tag) {
	if text == "" {
		return
	}
	kept := 0
	for kept < min(len(tags), len(m.open)) && tags[kept] == m.open[kept] {
		kept++
	}
	m.closeTo(kept)
	gap := strings.Repeat("\n", m.newlines)
	m.html.WriteString(gap)
	for _, t := range tags[kept:] {
		m.html.WriteString(t.start)
		m.open, m.entities = append(m.open, t), m.entities+1
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	m.html.WriteString(escaper.Replace(text))
	m.plain.WriteString(gap + text)
	m.units, m.newlines = m.units+m.newlines+textutil.CountUTF16(text), 0
}

func (m *markup) closeTo(kept int) {
	for _, t := range slices.Backward(m.open[kept:]) {
		m.html.WriteString(t.end)
	}
	m.open = m.open[:kept]
}

// formatted is a message's text as it is sent.
type formatted struct {
	// body is in the parse mode, and plain is what goes if Telegram cannot parse it.
	body, mode, plain string
	units, entities   int
}

func (m *markup) finish() formatted {
	m.closeTo(0)
	return formatted{m.html.String(), "HTML", m.plain.String(), m.units, m.entities}
}
