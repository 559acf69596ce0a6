package chat

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v3/graphemes"
)

const (
	firstGuess = 4096
	blank      = " \t\r\n"
)

// Split cuts Markdown into parts that fit: between blocks where it can, then between lines, words and graphemes.
// Code fences, emphasis and links are closed and opened again around a cut, and a table's header is repeated.
// Only white space at a cut is left out. A single character that does not fit is still a part.
func Split(markdown string, fits func(part string) bool) []string {
	if strings.TrimSpace(markdown) == "" {
		return nil
	}
	if len(markdown) <= 4*firstGuess && fits(markdown) {
		return []string{markdown}
	}
	s := splitter{outline: outlineOf(strings.TrimRight(markdown, blank)), fits: fits, guess: firstGuess}
	var parts []string
	for s.start < len(s.text) {
		part, next := s.nextPart()
		if s.start = next; strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

type splitter struct {
	*outline
	fits  func(string) bool
	start int
	// guess is the length of the last part, so that fits is never asked about much more than one part.
	guess int
	// bare gives up on mending this part, whose markup would leave too little room for its text.
	bare bool
}

// cut ends one part at end, and starts the other at next. Only white space is between them.
type cut struct{ end, next int }

func (s *splitter) nextPart() (part string, next int) {
	for _, s.bare = range []bool{false, true} {
		limit := s.reach()
		if limit == len(s.text) {
			return s.part(limit), limit
		}
		if room := limit - s.start; len(s.part(limit)) > 4*room && !s.bare {
			continue
		}
		for limit > s.start {
			c, found := s.bestCut(limit)
			if !found {
				break
			}
			if part = s.part(c.end); s.fits(part) {
				return part, c.next
			}
			limit = min(c.end-1, limit-(limit-s.start)/16)
		}
	}
	_, size := utf8.DecodeRuneInString(s.text[s.start:])
	return s.text[s.start : s.start+size], s.start + size
}

// reach returns about the furthest end at which the part fits.
func (s *splitter) reach() int {
	good, bad := s.start, len(s.text)+1
	for step := s.guess; bad-good > 1+(good-s.start)/128; step *= 2 {
		try := min(good+min(step, (bad-good+1)/2), len(s.text))
		if bad > len(s.text) {
			try = min(good+step, len(s.text))
		}
		if s.fits(s.part(s.runeStart(try))) {
			good = try
		} else {
			bad = try
		}
		step = min(step, len(s.text))
	}
	s.guess = max(good-s.start, 16)
	return s.runeStart(good)
}

func (s *splitter) runeStart(at int) int {
	for back := 0; back < utf8.UTFMax-1 && at > s.start && at < len(s.text) && !utf8.RuneStart(s.text[at]); back++ {
		at--
	}
	return at
}

func (s *splitter) spansAt(at int) []*span {
	if s.bare {
		return nil
	}
	return s.around(at)
}

// part returns the text from start to end as Markdown that stands alone.
func (s *splitter) part(end int) string {
	var part strings.Builder
	for _, one := range s.spansAt(s.start) {
		if s.start < one.innerFrom || s.start >= one.innerTo {
			continue
		}
		if part.WriteString(one.opening); s.text[s.start-1] != '\n' {
			part.WriteString(one.margin)
		}
	}
	part.WriteString(s.text[s.start:end])
	for _, one := range slices.Backward(s.spansAt(end)) {
		if one.innerFrom < end && end <= one.innerTo {
			part.WriteString(one.closing)
		}
	}
	if s.inList(s.start) && !s.bare {
		return outdent(part.String())
	}
	return part.String()
}

// outdent moves the rest of a list item to the left, where it would be taken for code without the item's start.
func outdent(part string) string {
	var out strings.Builder
	indent := len(part)
	for line := range strings.Lines(part) {
		if strings.TrimSpace(line) != "" {
			indent = min(indent, indentOf(line))
		}
		out.WriteString(line[min(indent, indentOf(line)):])
	}
	return out.String()
}

// The places to cut, from worst to best.
const (
	noPlace = iota
	withinInline
	betweenWords
	betweenLines
	betweenBlocks
)

// bestCut takes the best place in the second half of the room, or else the last in the first half.
func (s *splitter) bestCut(limit int) (best cut, found bool) {
	bestRank, half := noPlace, (s.start+limit)/2
	for at := limit; at > s.start && bestRank < betweenBlocks && (at >= half || bestRank == noPlace); at-- {
		if c, rank := s.cutAt(at); rank > bestRank {
			best, bestRank = c, rank
		}
	}
	if bestRank != noPlace {
		return best, true
	}
	// The lookahead lets the last grapheme be seen to go on.
	for clusters := graphemes.FromString(s.text[s.start:min(limit+utf8.UTFMax, len(s.text))]); clusters.Next() && s.start+clusters.End() <= limit; {
		if at := s.start + clusters.End(); s.mendable(cut{at, at}) && (s.bare || s.text[at-1] != '\\') {
			best, found = cut{at, at}, true
		}
	}
	if end := s.runeStart(limit); !found && s.bare && end > s.start { // one grapheme is longer than a part
		return cut{end, end}, true
	}
	return best, found
}

func isBlank(b byte) bool { return strings.IndexByte(blank, b) >= 0 }

// cutAt ranks the cut that ends a part at a position.
func (s *splitter) cutAt(at int) (cut, int) {
	if !isBlank(s.text[at]) {
		return cut{}, noPlace
	}
	spans := s.spansAt(at)
	c, rank := s.proseCut(at)
	if len(spans) > 0 && spans[0].kind == fenceSpan {
		c, rank = s.codeCut(at)
	}
	switch {
	case rank == noPlace || !s.mendable(c):
		return c, noPlace
	case len(spans) > 0 && spans[len(spans)-1].kind == inlineSpan:
		return c, withinInline
	}
	return c, rank
}

// codeCut leaves out nothing but the end of a line.
func (s *splitter) codeCut(at int) (cut, int) {
	switch {
	case strings.HasPrefix(s.text[at:], "\r\n"):
		return cut{at, at + 2}, betweenLines
	case s.text[at] == '\n' && s.text[at-1] != '\r':
		return cut{at, at + 1}, betweenLines
	case s.text[at] == ' ' && !isBlank(s.text[at-1]):
		return cut{at, at}, betweenWords
	}
	return cut{}, noPlace
}

func (s *splitter) proseCut(at int) (cut, int) {
	if isBlank(s.text[at-1]) {
		return cut{}, noPlace
	}
	rest := strings.TrimLeft(s.text[at:], blank)
	gap := s.text[at : len(s.text)-len(rest)]
	switch strings.Count(gap, "\n") {
	case 0:
		// At the start of a part these would open a block.
		if strings.IndexByte("#>|-+", rest[0]) >= 0 || strings.HasPrefix(rest, "* ") || strings.HasPrefix(rest, "```") || strings.HasPrefix(rest, "~~~") {
			return cut{}, noPlace
		}
		return cut{at, at + len(gap)}, betweenWords
	case 1:
		return cut{at, at + strings.LastIndexByte(gap, '\n') + 1}, betweenLines
	}
	return cut{at, at + strings.LastIndexByte(gap, '\n') + 1}, betweenBlocks
}

// mendable reports whether a cut leaves some of each span's content on both sides.
func (s *splitter) mendable(c cut) bool {
	return !slices.ContainsFunc(s.spansAt(c.end), func(one *span) bool { return c.end <= one.innerFrom || c.next >= one.innerTo })
}
