package textutil

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// Head returns at most the first n bytes of text.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Tail returns at most the last maxBytes bytes of text, starting at a rune boundary.
func Tail(text string, maxBytes int) string {
	start := min(max(len(text)-maxBytes, 0), len(text))
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// Middle keeps about n bytes of text, from both ends, and says how much it left out.
func Middle(text string, n int) string {
	if len(text) <= n {
		return text
	}
	head, tail := Head(text, n*2/3), Tail(text, n/3)
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(text)-len(head)-len(tail), tail)
}

// HeadRunes returns at most the first maxRunes runes of text.
func HeadRunes(text string, maxRunes int) string {
	for offset := range text {
		if maxRunes == 0 {
			return text[:offset]
		}
		maxRunes--
	}
	return text
}

// TailRunes returns at most the last maxRunes runes of text.
func TailRunes(text string, maxRunes int) string {
	start := len(text)
	for ; maxRunes > 0 && start > 0; maxRunes-- {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	return text[start:]
}

// HeadUTF16 returns at most the first maxUnits UTF-16 code units of text, without splitting a surrogate pair.
func HeadUTF16(text string, maxUnits int) string {
	for offset, character := range text {
		if maxUnits -= utf16.RuneLen(character); maxUnits < 0 {
			return text[:offset]
		}
	}
	return text
}

// CountUTF16 returns the length of text in UTF-16 code units, the unit of chat services' limits.
func CountUTF16(text string) (unitCount int) {
	for _, character := range text {
		unitCount += utf16.RuneLen(character)
	}
	return unitCount
}

// Truncate returns text, or its first maxBytes bytes followed by an ellipsis if it is longer.
func Truncate(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return Head(text, maxBytes) + "…"
}

// TruncateRunes limits text to maxRunes runes, including the ellipsis that marks a truncation.
func TruncateRunes(text string, maxRunes int) string {
	if HeadRunes(text, maxRunes) == text {
		return text
	}
	return HeadRunes(text, maxRunes-1) + "…"
}

// TruncateUTF16 limits text to maxUnits UTF-16 code units, including the ellipsis that marks a truncation.
func TruncateUTF16(text string, maxUnits int) string {
	if HeadUTF16(text, maxUnits) == text {
		return text
	}
	return HeadUTF16(text, maxUnits-1) + "…"
}

// TruncateLine collapses the whitespace of text and truncates the result to maxBytes.
func TruncateLine(text string, maxBytes int) string {
	return Truncate(CollapseSpace(text), maxBytes)
}
