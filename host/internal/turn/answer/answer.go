// Package answer selects which text of a turn is its answer.
//
// Models often write the answer in the same reply as a tool call, and end with a short acknowledgement or with nothing.
// They also announce calls ("Let me check."), which is noise in a chat. When in doubt the text is delivered.
package answer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v3/sentences"
)

const (
	separator = "\n\n"
	// maxClosingLength is the most characters that a closing remark has. Longer text can replace earlier, shorter text.
	maxClosingLength = 300
	// maxShortTurnTexts is the most intermediate texts in a turn whose numbers are taken as results and not as progress reports.
	maxShortTurnTexts = 3
	// minDistinctiveWords is the fewest words that are unlikely to recur by chance.
	minDistinctiveWords = 3
)

// Select returns the part of the answer that precedes finalText, with its trailing separator.
// intermediateTexts are the texts of the turn's replies that called tools, in order.
func Select(intermediateTexts []string, finalText string) string {
	if len(intermediateTexts) == 0 {
		return ""
	}
	later := textIndex{words: map[string]bool{}, numbers: map[string]bool{}, endings: map[string]bool{}}
	later.addText(strings.TrimSpace(finalText))
	isShortTurn := len(intermediateTexts) <= maxShortTurnTexts
	var selected []string
	for _, text := range slices.Backward(intermediateTexts) {
		text = strings.TrimSpace(text)
		content := removeAnnouncements(text)
		length := utf8.RuneCountInString(content)
		isSuperseded := later.maxLength > maxClosingLength && length <= maxClosingLength && later.maxLength > 2*length
		hasNewResult := isShortTurn && !containsAll(later.numbers, findNumbers(content))
		if length == 0 || !hasNewResult && (isSuperseded || later.restates(content)) {
			continue
		}
		selected = append(selected, text)
		later.addText(text)
	}
	slices.Reverse(selected)
	if len(selected) > 0 && finalText != "" {
		selected = append(selected, "")
	}
	return strings.Join(selected, separator)
}

// textIndex summarizes the texts that are already part of the answer.
type textIndex struct {
	words, numbers map[string]bool
	// endings holds the last words of each sentence, in every count below minDistinctiveWords.
	endings map[string]bool
	// maxLength is the character count of the longest text.
	maxLength int
}

func (index *textIndex) addText(text string) {
	index.maxLength = max(index.maxLength, utf8.RuneCountInString(text))
	for _, number := range findNumbers(text) {
		index.numbers[number] = true
	}
	for iterator := sentences.FromString(text); iterator.Next(); {
		words := splitWords(iterator.Value())
		for offset, word := range words {
			index.words[word] = true
			if len(words)-offset < minDistinctiveWords {
				index.endings[strings.Join(words[offset:], " ")] = true
			}
		}
	}
}

// restates reports whether every word of content occurs in the indexed text.
// Short content has to end a sentence there, since "No problem" does not restate "No".
func (index *textIndex) restates(content string) bool {
	words := splitWords(content)
	if len(words) < minDistinctiveWords {
		return index.endings[strings.Join(words, " ")]
	}
	return containsAll(index.words, words)
}

func containsAll(set map[string]bool, elements []string) bool {
	return !slices.ContainsFunc(elements, func(element string) bool { return !set[element] })
}

func splitWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
