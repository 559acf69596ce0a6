package pane

import (
	"time"

	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/markdown"
)

// layout is an entry cut into parts, for as long as its stamp holds.
type layout struct {
	stamp stamp
	parts []part
}

type stamp struct {
	version int
	open    bool
	// beat changes with the spinner while a tool runs.
	beat int64
}

// part is drawn when it first comes into sight, and has at least one line.
type part struct {
	// block is the Markdown that the part shows, if it is a piece of a reply or of reasoning.
	block markdown.Block
	draw  func() []string
	lines []string
}

func (p *Pane) parts(index int) []part {
	entry := p.source.Entries[index]
	current := stamp{version: entry.Version, open: p.isOpen(entry)}
	if entry.Call != nil && entry.Call.Running() {
		current.beat = beat(p.now())
	}
	old := p.layouts[entry]
	if old != nil && old.stamp == current {
		return old.parts
	}
	parts := p.cut(entry, current.open)
	if index == 0 || !tight(p.source.Entries[index-1], entry) {
		parts = append([]part{{lines: []string{""}}}, parts...)
	}
	if old != nil {
		for i := range min(len(parts), len(old.parts)) {
			if parts[i].block.Text != "" && parts[i].block == old.parts[i].block {
				parts[i].lines = old.parts[i].lines
			}
		}
	}
	p.layouts[entry] = &layout{current, parts}
	return parts
}

// tight reports whether an entry follows the one before with no blank line.
func tight(before, entry *transcript.Entry) bool {
	isCard := func(e *transcript.Entry) bool { return e.Kind == transcript.Tool || e.Kind == transcript.Task }
	return entry.Kind == transcript.Summary || isCard(entry) && isCard(before) || entry.Kind == transcript.Wake && before.Kind == transcript.Task
}

func (p *Pane) lines(at spot) []string {
	part := &p.parts(at.entry)[at.part]
	if part.lines == nil {
		part.lines = part.draw()
	}
	return part.lines
}

// Beat is how often a screen with a spinner has to be drawn again.
const Beat = 100 * time.Millisecond

func beat(now time.Time) int64 { return now.UnixMilli() / Beat.Milliseconds() }

// Spinner returns the spinner as it looks at a moment.
func Spinner(now time.Time) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[uint64(beat(now))%uint64(len(frames))])
}
