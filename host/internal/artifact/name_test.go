package artifact

import (
	"flag"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestSafeNameIsOneVisibleNameThatKeepsItsExtension(t *testing.T) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")
	pieces := rapid.SampledFrom([]string{"a", "e\u0301", "..", "/", `\`, " ", "\n", "\x00", "\xff", "\u202e", "\u2066", strings.Repeat("語", 40)})
	rapid.Check(t, func(t *rapid.T) {
		name := SafeName(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "") + "z.pdf")
		hidden := strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
		if hidden || len(name) > maxNameBytes || !utf8.ValidString(name) || !norm.NFC.IsNormalString(name) ||
			strings.ContainsAny(name, `/\`) || name[0] == '.' || !strings.HasSuffix(name, ".pdf") {
			t.Fatalf("got %q", name)
		}
	})
}
