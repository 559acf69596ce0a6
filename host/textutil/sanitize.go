package textutil

import (
	"strconv"
	"strings"
	"unicode"
)

// CollapseSpace trims text and replaces each run of whitespace, newlines included, with one space.
func CollapseSpace(text string) string {
	return strings.Join(strings.Fields(text), " ")
}

// SanitizeLine is CollapseSpace that also treats control and bidirectional characters as whitespace, and drops invalid UTF-8.
func SanitizeLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(character rune) bool {
		return unicode.IsSpace(character) || isControl(character)
	}), " ")
}

// EscapeLine replaces each non-printable rune, newline and tab included, with its Go escape sequence.
func EscapeLine(text string) string {
	return replaceRunes(text, unicode.IsPrint, escapeRune)
}

// EscapeInvisible is ReplaceInvisible with Go escape sequences, such as \u202e.
func EscapeInvisible(text string) string {
	return ReplaceInvisible(text, escapeRune)
}

// ReplaceInvisible replaces each rune that could hide or reorder text in an approval prompt with format(rune).
// It keeps newline and tab.
func ReplaceInvisible(text string, format func(rune) string) string {
	return replaceRunes(text, isVisible, format)
}

func isVisible(character rune) bool {
	return character == '\n' || character == '\t' ||
		unicode.IsPrint(character) && !unicode.In(character, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func escapeRune(character rune) string {
	return strings.Trim(strconv.QuoteRuneToASCII(character), "'")
}

func replaceRunes(text string, isAllowed func(rune) bool, format func(rune) string) string {
	var result strings.Builder
	for _, character := range text {
		if isAllowed(character) {
			result.WriteRune(character)
		} else {
			result.WriteString(format(character))
		}
	}
	return result.String()
}

// FormatCodeBlock wraps text in a Markdown fence that is longer than any run of backticks in text.
func FormatCodeBlock(language, text string) string {
	fenceLength := 3
	for backticks := range strings.FieldsFuncSeq(text, func(character rune) bool { return character != '`' }) {
		fenceLength = max(fenceLength, len(backticks)+1)
	}
	fence := strings.Repeat("`", fenceLength)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}
