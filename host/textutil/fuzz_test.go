package textutil

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\nb\r", "\uFEFFcafé 😀\n", "caf\xe9", "\xff\xfea\x00\n\x00", "\x00a\x00\n", "a\x1a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || strings.HasPrefix(text, bom) {
			t.Fatalf("%q is not clean", text)
		}
		if unpacked, as, err := DecodeVerbatim(data); err == nil {
			if again, _ := as.NewEncoder().Bytes([]byte(unpacked)); !bytes.Equal(again, data) {
				t.Fatalf("unpacked and packed, it is %q", again)
			}
		}
		for _, as := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
			want := text + "\n"
			saved, _ := as.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", "\r\n")))
			if got, err := Decode(saved); got != want {
				t.Fatalf("%q saved as %v reads %q, %v", want, as, got, err)
			}
		}
	})
}

func FuzzFrontMatter(f *testing.F) {
	for _, seed := range []string{"---\na: 1\n# note\nb: \"x: y\"\n---\nbody\n---\nmore", "\n---\na: “x”\na: 2\n---", "---\nopen", "only text"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		fields, body, err := FrontMatter(text)
		if err != nil {
			if mistake, ok := errors.AsType[*LineError](err); !ok || mistake.Line < 1 || mistake.Line > len(lines) {
				t.Fatalf("%v names no line of the text", err)
			}
			return
		}
		written := "---\n"
		for _, field := range fields {
			if line := lines[field.Line-1]; !strings.Contains(line, field.Key) || !strings.Contains(line, field.Value) {
				t.Fatalf("%+v is not on its line", field)
			}
			lines[field.Line-1] = ""
			written += field.Key + `: "` + field.Value + "\"\n"
		}
		head, kept := strings.CutSuffix(strings.TrimSpace(strings.Join(lines, "\n")), body)
		for line := range strings.Lines(head) {
			line = strings.TrimSpace(line)
			kept = kept && (line == "" || line == "---" || line[0] == '#')
		}
		again, bodyAgain, err := FrontMatter(written + "---\n" + body)
		if !kept || err != nil || bodyAgain != body || len(again) != len(fields) {
			t.Fatalf("text is lost in %+v and %q: %v", fields, body, err)
		}
		for i, field := range again {
			if field.Key != fields[i].Key || field.Value != fields[i].Value {
				t.Fatalf("%+v came back as %+v", fields[i], field)
			}
		}
	})
}
