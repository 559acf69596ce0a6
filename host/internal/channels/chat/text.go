package chat

import (
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxLabelUnits = 75
	// pageUnits leaves a Card room for what is added later: a page number, RepeatNotice, and an answer or verdict.
	pageUnits = MaxCardUnits - 500
)

// visible replaces each invisible rune with its code point, as in ⟨U+202E⟩.
func visible(text string) string {
	return textutil.ReplaceInvisible(text, func(character rune) string { return fmt.Sprintf("⟨U+%04X⟩", character) })
}

// oneLine flattens text, and shortens it to n UTF-16 units.
func oneLine(text string, n int) string {
	return textutil.TruncateUTF16(textutil.CollapseSpace(textutil.StripControls(text)), n)
}

func label(text string) string { return oneLine(text, maxLabelUnits) }

// Pages cuts plain text into pieces of at most n UTF-16 units, after a line or a word where one is near.
func Pages(text string, n int) (all []string) {
	for text != "" {
		head := textutil.HeadUTF16(text, n)
		rest := text[len(head):]
		for _, boundary := range []string{"\n", " "} {
			if i := strings.LastIndex(head, boundary); rest != "" && i > len(head)/2 {
				head = head[:i+1]
				break
			}
		}
		all, text = append(all, head), text[len(head):]
	}
	return all
}
