package transport

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func framesOf(body io.Reader) (all []string) {
	for next := frames(bufio.NewReader(body)); ; {
		data, err := next()
		if err != nil {
			return append(all, "then "+err.Error())
		}
		all = append(all, string(data))
	}
}

func FuzzFrames(f *testing.F) {
	f.Add("\uFEFF: ping\r\nevent: a\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\nerror: {}\ndata: [DONE]")
	f.Add("{\"a\":\"é\"}\n[1]{\"b\":")
	f.Fuzz(func(t *testing.T, body string) {
		whole := framesOf(strings.NewReader(body))
		if got := framesOf(iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(body)))); !slices.Equal(got, whole) {
			t.Fatalf("by the byte %q, whole %q", got, whole)
		}
		frame := `{"text":` + string(encode(body)) + "}"
		for _, form := range []string{"@\n@", "data: @\n\ndata: @\n\n", "event: a\r\ndata:@\r\n\r\n: ping\r\ndata:@", "data: @\ndata: @\n"} {
			if got := framesOf(strings.NewReader(strings.ReplaceAll(form, "@", frame))); !slices.Equal(got, []string{frame, frame, "then EOF"}) {
				t.Fatalf("%q gives %q", form, got)
			}
		}
	})
}

func FuzzArguments(f *testing.F) {
	f.Add(`"{\"path\": 1}"`)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) { // text always arrives inside JSON
			return
		}
		if object, malformed := parseArguments(text); object[0] != '{' || !json.Valid(object) || malformed != "" && malformed != text {
			t.Fatalf("parseArguments(%q) = %s, %q", text, object, malformed)
		}
	})
}
