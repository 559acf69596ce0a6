package secret

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzRedactor(f *testing.F) {
	f.Add("abababab", "babab/ab\"x", "ab1ab2 12 x1", uint8(3))
	f.Add("sk-0123456789", "line one é\nline two", "key=1&b=2", uint8(0))
	f.Fuzz(func(t *testing.T, one, two, pattern string, size uint8) {
		if len(one)+len(two)+len(pattern) > 500 {
			return
		}
		r := NewRedactor([]string{one, two})
		text := strings.NewReplacer("1", one, "2", two).Replace(pattern)
		whole := r.Text(text)
		stream, streamed := Stream{Redactor: r}, ""
		for rest := text; rest != ""; {
			cut := min(int(size)+1, len(rest))
			streamed, rest = streamed+stream.Next(rest[:cut]), rest[cut:]
		}
		if streamed += stream.Flush(); streamed != whole {
			t.Fatalf("in pieces %q, whole %q", streamed, whole)
		}
		for kept := range strings.SplitSeq(whole, Mask) {
			for _, form := range r.forms() {
				if strings.Contains(kept, form) || !strings.Contains(text, kept) {
					t.Fatalf("%q became %q", text, whole)
				}
			}
		}
		encoded, _ := json.Marshal([]string{text})
		var decoded []string
		if err := json.Unmarshal(r.JSON(encoded), &decoded); err != nil || utf8.ValidString(text+" "+one+" "+two) && decoded[0] != whole {
			t.Fatalf("inside JSON %q, alone %q: %v", decoded, whole, err)
		}
	})
}
