package tools

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"regexp"

	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxContextLines     = 20
	grepLineChars       = 500
	maxMultilineMatches = 100_000
)

// searcher is one Grep call at work.
type searcher struct {
	builtins
	args       grepArguments
	expression *regexp.Regexp
	found      *page
	notes      []string
}

func (s *searcher) searchFile(ctx context.Context, resolved, name string) error {
	file, err := nofollow.Open(resolved)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := decodeStream(file)
	if err != nil {
		return err
	}
	matches := func(l line) bool {
		if l.cut {
			s.note(fmt.Sprintf("line %d of %s %v", l.number, name, errTooLarge))
		}
		return s.expression.Match(l.text)
	}
	if s.args.Multiline {
		whole, err := readBounded(text)
		if err != nil {
			return err
		}
		whole = bytes.ReplaceAll(whole, []byte("\r\n"), []byte("\n"))
		text, matches = bufio.NewReader(bytes.NewReader(whole)), s.spanning(whole, name)
	}
	if s.args.OutputMode == "content" {
		return eachLine(ctx, text, maxFileBytes, s.quoter(name, matches))
	}
	return s.tally(ctx, text, name, matches)
}

// spanning matches the whole text, and returns a test for the lines that a match touches.
// The test has to be given every line in turn.
func (s *searcher) spanning(whole []byte, name string) func(line) bool {
	spans := s.expression.FindAllIndex(whole, maxMultilineMatches)
	if len(spans) == maxMultilineMatches {
		s.note(fmt.Sprintf("%s after %d matches", name, maxMultilineMatches))
	}
	next := 0
	return func(line) bool {
		start := next
		text, _, _ := bytes.Cut(whole[start:], []byte("\n"))
		next += len(text) + 1
		for len(spans) > 0 && spans[0][0] < start && spans[0][1] <= start {
			spans = spans[1:]
		}
		return len(spans) > 0 && spans[0][0] < next
	}
}

// tally reports a file's name, with its number of matching lines in count mode.
func (s *searcher) tally(ctx context.Context, text *bufio.Reader, name string, matches func(line) bool) error {
	counting, count := s.args.OutputMode == "count", 0
	err := eachLine(ctx, text, maxFileBytes, func(l line) bool {
		if matches(l) {
			count++
		}
		return counting || count == 0
	})
	if err != nil || count == 0 {
		return err
	}
	if counting {
		name = fmt.Sprintf("%s:%d", name, count)
	}
	s.found.add(s.presentable(name))
	return nil
}

// quoter returns a visitor that reports lines as grep does: name:1:match, name-2-context, and -- at a gap.
func (s *searcher) quoter(name string, matches func(line) bool) func(line) bool {
	name = s.presentable(name)
	around := min(s.args.Context, maxContextLines)
	var before []line
	quoted, quoteUntil := -1, 0
	quote := func(l line, mark string) {
		if around > 0 && s.found.seen > 0 && l.number != quoted+1 {
			s.found.add("--")
		}
		s.found.add(fmt.Sprintf("%s%s%d%s%s", name, mark, l.number, mark, s.excerpt(l)))
		quoted = l.number
	}
	return func(l line) bool {
		switch {
		case matches(l):
			for _, earlier := range before {
				quote(earlier, "-")
			}
			quote(l, ":")
			before, quoteUntil = nil, l.number+around
		case l.number <= quoteUntil:
			quote(l, "-")
		case around > 0:
			kept := bytes.Clone(l.text[:min(len(l.text), shownLineBytes)])
			before = append(before[max(len(before)-around+1, 0):], line{l.number, kept, len(kept) < len(l.text)})
		}
		return !s.found.full
	}
}

// excerpt shortens a long line around its first match.
func (s *searcher) excerpt(l line) string {
	text := s.presentableLine(l)
	if len(textutil.HeadRunes(text, grepLineChars)) == len(text) {
		return text
	}
	if match := s.expression.FindStringIndex(text); match != nil {
		if start := match[0] - len(textutil.TailRunes(text[:match[0]], grepLineChars/5)); start > 0 {
			return "…" + clip(text[start:], grepLineChars)
		}
	}
	return clip(text, grepLineChars)
}
