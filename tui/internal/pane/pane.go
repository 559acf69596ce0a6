// Package pane draws a transcript and scrolls through it. Only what is in sight is ever laid out.
package pane

import (
	"cmp"
	"time"

	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/markdown"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// Pane is a window on a transcript. It follows new output until it is scrolled up.
type Pane struct {
	source *transcript.Transcript
	theme  theme.Theme
	now    func() time.Time

	width, height int
	markdown      *markdown.Renderer
	layouts       map[*transcript.Entry]*layout

	details, reasoning bool
	// flipped holds the entries that were clicked open or shut against the two switches above.
	flipped map[*transcript.Entry]bool

	// top is the first line in sight, and nil while following.
	top *spot
	// rows has the entry on each row of the last frame.
	rows []*transcript.Entry
}

// spot is a line. Counting lines from the start would mean laying out all of them.
type spot struct{ entry, part, line int }

func (s spot) before(other spot) bool {
	return cmp.Or(cmp.Compare(s.entry, other.entry), cmp.Compare(s.part, other.part), cmp.Compare(s.line, other.line)) < 0
}

// New returns a pane at the end of the transcript, with everything folded.
func New(source *transcript.Transcript, t theme.Theme, now func() time.Time) *Pane {
	p := &Pane{source: source, now: now, flipped: map[*transcript.Entry]bool{}}
	p.SetTheme(t)
	return p
}

// SetTheme changes the look.
func (p *Pane) SetTheme(t theme.Theme) {
	p.theme = t
	p.forget()
}

func (p *Pane) forget() {
	p.markdown = markdown.NewRenderer(p.theme, p.textWidth())
	p.layouts = map[*transcript.Entry]*layout{}
}

// ToggleDetails opens or shuts every tool call and long message, and reports whether they are open.
func (p *Pane) ToggleDetails() bool { return p.toggle(&p.details) }

// ToggleReasoning does the same for the model's reasoning.
func (p *Pane) ToggleReasoning() bool { return p.toggle(&p.reasoning) }

func (p *Pane) toggle(open *bool) bool {
	*open = !*open
	clear(p.flipped)
	return *open
}

// Click opens or shuts the entry on a row of the last frame.
func (p *Pane) Click(row int) {
	if row < 0 || row >= len(p.rows) {
		return
	}
	entry := p.rows[row]
	switch entry.Kind {
	case transcript.Tool, transcript.Reasoning, transcript.User, transcript.Task, transcript.Wake, transcript.Recall:
		// The view is pinned first, so that what opens does not push its own heading out of sight.
		p.top = new(p.first())
		p.flipped[entry] = !p.flipped[entry]
	}
}

func (p *Pane) isOpen(entry *transcript.Entry) bool {
	if entry.Kind == transcript.Reasoning {
		return p.reasoning != p.flipped[entry]
	}
	return p.details != p.flipped[entry]
}

// Following reports whether the end is in sight.
func (p *Pane) Following() bool { return p.top == nil }

// Follow goes to the end.
func (p *Pane) Follow() { p.top = nil }

// Rewind goes to the start.
func (p *Pane) Rewind() { p.top = new(spot) }

// Page scrolls by screens, keeping two lines of the last one.
func (p *Pane) Page(screens int) { p.Scroll(screens * max(p.height-2, 1)) }

// Scroll moves down by lines, or up by a negative number.
func (p *Pane) Scroll(lines int) {
	if len(p.source.Entries) > 0 {
		p.top = new(p.move(p.first(), lines))
	}
}

// Draw returns at most height lines.
func (p *Pane) Draw(width, height int) []string {
	if width != p.width {
		p.width = width
		p.forget()
	}
	p.height, p.rows = height, p.rows[:0]
	if height <= 0 || len(p.source.Entries) == 0 {
		return nil
	}
	lines := make([]string, 0, height)
	for at, more := p.first(), true; more && len(lines) < height; at, more = p.next(at) {
		lines = append(lines, p.lines(at)[at.line])
		p.rows = append(p.rows, p.source.Entries[at.entry])
	}
	return lines
}

// first returns the first line in sight. Once that shows the end, the pane follows again.
func (p *Pane) first() spot {
	last := p.clamp(spot{entry: len(p.source.Entries)})
	end := p.move(last, 1-max(p.height, 1))
	if p.top != nil {
		if top := p.clamp(*p.top); top.before(end) {
			return top
		}
	}
	p.top = nil
	return end
}

// clamp returns the nearest line that exists, since entries change under a spot.
func (p *Pane) clamp(at spot) spot {
	const far = int(^uint(0) >> 1)
	if last := len(p.source.Entries) - 1; at.entry > last {
		at = spot{last, far, far}
	}
	if last := len(p.parts(at.entry)) - 1; at.part > last {
		at.part, at.line = last, far
	}
	at.line = min(at.line, len(p.lines(at))-1)
	return at
}

func (p *Pane) move(at spot, lines int) spot {
	step := p.next
	if lines < 0 {
		step, lines = p.previous, -lines
	}
	for more := true; more && lines > 0; lines-- {
		at, more = step(at)
	}
	return at
}

func (p *Pane) next(at spot) (spot, bool) {
	switch {
	case at.line+1 < len(p.lines(at)):
		return spot{at.entry, at.part, at.line + 1}, true
	case at.part+1 < len(p.parts(at.entry)):
		return spot{at.entry, at.part + 1, 0}, true
	case at.entry+1 < len(p.source.Entries):
		return spot{at.entry + 1, 0, 0}, true
	}
	return at, false
}

func (p *Pane) previous(at spot) (spot, bool) {
	switch {
	case at.line > 0:
		return spot{at.entry, at.part, at.line - 1}, true
	case at.part > 0:
		at.part--
	case at.entry > 0:
		at.entry--
		at.part = len(p.parts(at.entry)) - 1
	default:
		return at, false
	}
	at.line = len(p.lines(at)) - 1
	return at, true
}
