package textutil

import "testing"

func TestTruncateAndSanitize(t *testing.T) {
	for index, testCase := range []struct{ actual, expected string }{
		{Tail("aéé", 3), "é"},
		{Tail("abc", -1), ""},
		{Middle("0123456789", 6), "0123\n[… 4 bytes left out …]\n89"},
		{TailRunes("aé😀", 2), "é😀"},
		{Truncate("aé", 3), "aé"},
		{Truncate("aéb", 2), "a…"},
		{TruncateRunes("aé😀", 3), "aé😀"},
		{TruncateRunes("aé😀b", 3), "aé…"},
		{TruncateUTF16("a😀", 3), "a😀"},
		{TruncateUTF16("a😀b", 3), "a…"},
		{TruncateLine(" a\n\tb c", 3), "a b…"},
		{SanitizeLine(" a\x00\u202e\nb\xff "), "a b"},
		{EscapeLine("é\n\u200b"), `é\n\u200b`},
		{EscapeInvisible("é\n\r\u202e\ufe0f\u3164"), "é\n" + `\r\u202e\ufe0f\u3164`},
		{FormatCodeBlock("go", "a ```` b\n"), "`````go\na ```` b\n`````"},
	} {
		if testCase.actual != testCase.expected {
			t.Errorf("case %d: got %q, expected %q", index, testCase.actual, testCase.expected)
		}
	}
}
