package memory

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxEntryBytes = 4 << 10
	// maxTurnBytes is how much of a question, and of an answer, capture reads.
	maxTurnBytes = 8 << 10
	leftOut      = "[credential left out]"
)

// oneLine drops what would break an entry's line or hide part of it.
func oneLine(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\uFEFF' || unicode.IsControl(r) && !unicode.IsSpace(r) || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text)
	return textutil.CollapseSpace(unescapeText(text))
}

// An entry's text can neither open a comment nor close one.
func escapeText(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "<!--", "&lt;!--"), "-->", "--&gt;")
}

func unescapeText(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "--&gt;", "-->"), "&lt;!--", "<!--")
}

// acceptable returns text as an entry would hold it, or why it may not.
func (m *Memory) acceptable(text string) (string, error) {
	if len(text) > maxEntryBytes {
		return "", fmt.Errorf("a memory holds at most %d bytes, and this has %d; save one fact at a time", maxEntryBytes, len(text))
	}
	line := oneLine(text)
	if line == "" {
		return "", errors.New("there is no text to remember")
	}
	kind := secret.Kind(text + "\n" + line)
	if m.options.Redact(line) != line {
		kind = "one of this agent's own secrets"
	}
	if kind != "" {
		return "", fmt.Errorf("this was not saved, because it seems to hold %s; memory never keeps credentials, so leave it out", kind)
	}
	return line, nil
}

// withoutCredentials shortens text, and drops each sentence that seems to hold one.
func (m *Memory) withoutCredentials(text string, limit int) string {
	// The margin keeps a key that straddles the limit whole until it has been seen.
	text = m.options.Redact(textutil.Head(text, 2*maxTurnBytes))
	if at := strings.Index(text, "-----BEGIN "); at >= 0 && strings.Contains(text[at:], "PRIVATE KEY") {
		text = text[:at] + leftOut
	}
	var kept []string
	for line := range strings.Lines(text) {
		for sentence := range strings.SplitAfterSeq(oneLine(line), ". ") {
			// A value may stand on the line after its name.
			if before := len(kept) - 1; secret.Kind(sentence) != "" || before >= 0 && secret.Kind(kept[before]+" "+sentence) != "" {
				sentence = leftOut
			}
			if sentence = strings.TrimSpace(sentence); sentence != "" {
				kept = append(kept, sentence)
			}
		}
	}
	return textutil.Truncate(m.options.Redact(strings.Join(kept, " ")), limit)
}

// sameText ignores case and a final full stop.
func sameText(a, b string) bool { return folded(a) == folded(b) }

func folded(text string) string { return strings.ToLower(strings.TrimRight(text, ". ")) }

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// entryID is the same for the same parts, so that a repeated write is recognised.
func entryID(parts ...string) string { return "m" + digest(parts...)[:13] }
