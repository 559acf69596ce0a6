// Package terms splits text into what a search compares. A change to its output needs a new format number in search.
package terms

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// Kind says how much a term tells about a text.
type Kind uint8

// The kinds of term.
const (
	Word Kind = iota
	// Stop is a word that nearly every text has.
	Stop
	// Character is one character of a script without spaces. Each pair of them is also a Word.
	Character
)

// Term is a word, a symbol, or a piece of a script without spaces.
type Term struct {
	// Text is in lower case and without accents.
	Text string
	Stem string
	Kind Kind
	// Name says that it was written with a capital where a sentence needs none, as in "ask Will" or "IT".
	Name bool
}

// Split returns the terms of a text, in order.
func Split(text string) []Term {
	runes := fold(text)
	found := make([]Term, 0, len(runes)/5+1)
	stemmer, opening := snowballstem.NewEnv(""), true
	for i := 0; i < len(runes); {
		r, end := runes[i], i+1
		switch {
		case unspaced(r):
			for end < len(runes) && unspaced(runes[end]) {
				end++
			}
			found = appendPairs(found, runes[i:end])
		case inWord(r):
			end = wordEnd(runes, i)
			found, opening = append(found, word(stemmer, runes[i:end], opening)), false
		case r >= utf8.RuneSelf && unicode.Is(unicode.So, r) && r != utf8.RuneError:
			found = append(found, Term{Text: string(r), Stem: string(r)})
		case strings.ContainsRune(".!?:\n", r):
			opening = true
		}
		i = end
	}
	return found
}

// fold removes accents and the differences of width and ligatures. It keeps the marks that other scripts spell with.
func fold(text string) []rune {
	return []rune(norm.NFC.String(strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
		case r == '’', r == 'ʼ':
			return '\''
		case r >= 0x300 && r <= 0x36f, r >= 0x591 && r <= 0x5bd, r >= 0x64b && r <= 0x652: // accents, and Hebrew and Arabic vowel points
			return -1
		case r == 0xad, r == 0x200d, r == 0xfeff, unicode.Is(unicode.Variation_Selector, r):
			return -1
		}
		return r
	}, norm.NFKD.String(strings.ToValidUTF8(text, " ")))))
}

func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)) && !unspaced(r)
}

// wordEnd keeps the apostrophe of "don't" and the signs of "C++" and "F#".
func wordEnd(runes []rune, start int) int {
	continues := func(i int) bool { return i < len(runes) && inWord(runes[i]) }
	end := start
	for continues(end) || end < len(runes) && runes[end] == '\'' && continues(end+1) {
		end++
	}
	signs := end
	for signs < min(len(runes), end+2) && (runes[signs] == '+' || runes[signs] == '#') {
		signs++
	}
	if end == start+1 && unicode.IsLetter(runes[start]) && !continues(signs) {
		return signs
	}
	return end
}

func word(stemmer *snowballstem.Env, runes []rune, opening bool) Term {
	text := lower(runes)
	name := len(runes) > 1 && unicode.IsUpper(runes[0]) && (!opening && runes[1] != '\'' || unicode.IsUpper(runes[1]))
	if before, after, found := strings.Cut(text, "'"); found {
		switch {
		case after == "t":
			text = "not"
		case slices.Contains([]string{"s", "m", "d", "re", "ve", "ll"}, after):
			text = before
		case slices.Contains([]string{"l", "d", "j", "qu", "dell", "all"}, before): // French and Italian articles
			text = after
		default:
			text = before + after
		}
	}
	if isStop(text) {
		return Term{text, text, Stop, name}
	}
	stemmer.SetCurrent(plainForm(text))
	english.Stem(stemmer)
	return Term{text, stemmer.Current(), Word, name}
}

// lower also spells out the letters that Unicode does not count as accented.
func lower(runes []rune) string {
	var text strings.Builder
	text.Grow(len(runes))
	for _, r := range runes {
		switch r = unicode.ToLower(r); r {
		case 'ß':
			text.WriteString("ss")
		case 'æ':
			text.WriteString("ae")
		case 'œ':
			text.WriteString("oe")
		case 'ø':
			text.WriteByte('o')
		case 'ł':
			text.WriteByte('l')
		case 'đ':
			text.WriteByte('d')
		case 'ı':
			text.WriteByte('i')
		case 'ς':
			text.WriteRune('σ')
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}

// appendPairs needs no dictionary: a word of two characters or more is found by its pairs.
func appendPairs(found []Term, run []rune) []Term {
	stop := func(i int) bool { return i < 0 || i >= len(run) || strings.ContainsRune(stopCharacters, run[i]) }
	for i, r := range run {
		single := Term{Text: string(r), Stem: string(r), Kind: Character}
		if stop(i) {
			single.Kind = Stop
		} else if stop(i-1) && stop(i+1) {
			single.Kind = Word
		}
		found = append(found, single)
		if !stop(i) && !stop(i+1) {
			pair := string(run[i : i+2])
			found = append(found, Term{Text: pair, Stem: pair})
		}
	}
	return found
}
