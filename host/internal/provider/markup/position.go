package markup

import (
	"strings"
	"unicode"
)

// position is where a marker stands in the surrounding Markdown, which separates markup from a mention of it.
type position int

const (
	// quoted is in code, a block quote or a table cell, or after a bullet or heading mark.
	quoted position = iota
	// midSentence follows a space or opening punctuation within a sentence.
	midSentence
	// wordEnd directly follows a letter or digit.
	wordEnd
	sentenceEnd
	lineStart
)

// markdownState tracks enough Markdown to compute the position of the next character.
type markdownState struct {
	// lastRune is the last visible character, on any line.
	lastRune   rune
	afterSpace bool
	// The current line's first visible character, number of visible characters and indentation.
	firstRune              rune
	runeCount, indentWidth int
	// newlineCount is the number of line breaks since lastRune.
	newlineCount int
	// The run of backticks or tildes being read.
	runRune   rune
	runLength int
	// The open code fence and code span.
	fenceRune               rune
	fenceLength, spanLength int
}

func (s *markdownState) advance(text string) {
	for _, r := range text {
		if r != s.runRune {
			s.endRun()
		}
		s.afterSpace = unicode.IsSpace(r)
		switch {
		case r == '\n':
			s.startLine()
			s.newlineCount++
		case r == '\t':
			s.indentWidth += 4
		case s.afterSpace:
			s.indentWidth++
		default:
			s.addVisibleRune(r)
		}
	}
}

func (s *markdownState) startLine() {
	s.firstRune = 0
	s.runeCount = 0
	s.indentWidth = 0
	s.spanLength = 0
}

func (s *markdownState) addVisibleRune(r rune) {
	if s.runeCount == 0 {
		s.firstRune = r
	}
	if r == '`' || r == '~' {
		s.runRune = r
		s.runLength++
	}
	s.lastRune = r
	s.runeCount++
	s.newlineCount = 0
}

func (s *markdownState) endRun() {
	startsLine := s.runLength == s.runeCount
	switch {
	case s.runLength == 0:
	case s.fenceRune != 0:
		if startsLine && s.runRune == s.fenceRune && s.runLength >= s.fenceLength {
			s.fenceRune = 0
		}
	case startsLine && s.runLength >= 3:
		s.fenceRune = s.runRune
		s.fenceLength = s.runLength
	case s.runRune == '`' && s.spanLength == 0:
		s.spanLength = s.runLength
	case s.runRune == '`' && s.spanLength == s.runLength:
		s.spanLength = 0
	}
	s.runRune = 0
	s.runLength = 0
}

func (s *markdownState) getPosition() position {
	next := *s
	next.endRun()
	isIndentedCode := s.runeCount == 0 && s.indentWidth >= 4 && s.newlineCount >= 2 && s.lastRune != 0
	followsBlockMark := s.afterSpace && (s.lastRune == '|' || s.runeCount <= 4 && strings.ContainsRune("-*+•#", s.lastRune))
	switch {
	case next.fenceRune != 0 || next.spanLength != 0 || s.firstRune == '>' || isIndentedCode:
		return quoted
	case s.runeCount == 0:
		return lineStart
	case followsBlockMark:
		return quoted
	case strings.ContainsRune(".!?:…。！？：", s.lastRune):
		return sentenceEnd
	case s.afterSpace || strings.ContainsRune(`"'“‘(「*_/\=>`, s.lastRune):
		return midSentence
	case unicode.IsLetter(s.lastRune) || unicode.IsDigit(s.lastRune):
		return wordEnd
	}
	return sentenceEnd
}

func (s *markdownState) followsColon() bool { return s.lastRune == ':' || s.lastRune == '：' }
