package secret

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestText(t *testing.T) {
	r := NewRedactor([]string{"ollama", "abcd1234efgh", "efgh5678ijkl", "p@ss word/1", "-----BEGIN KEY-----\nMIIEvQIBADAN\n"})
	for text, want := range map[string]string{
		"ollama is no secret":  "ollama is no secret",
		"abcd1234efgh5678ijkl": Mask,
		"?k=p%40ss+word%2F1&x": "?k=" + Mask + "&x",
		"2\tMIIEvQIBADAN":      "2\t" + Mask,
	} {
		if got := r.Text(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	r := NewRedactor([]string{"12345678", `tok"en-value`})
	for raw, want := range map[string]string{
		`{"z": 1.50, "a": "x\n"}`:              `{"z": 1.50, "a": "x\n"}`,
		`{"n":12345678,"s":["\u00312345678"]}`: `{"n":"[redacted]","s":["[redacted]"]}`,
		`{"tok\"en-value":1}`:                  `{"[redacted]":1}`,
	} {
		if got := r.JSON(json.RawMessage(raw)); string(got) != want {
			t.Errorf("%s became %s", raw, got)
		}
	}
}

func TestStreamMatchesTextHoweverItIsCut(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	r := NewRedactor([]string{"abababab", "abbbbbbbba", "éééééé"})
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "ab", "abab", "bbbb", "ééé", " "})).Draw(t, "pieces")
		stream, shown := Stream{Redactor: r}, strings.Builder{}
		for _, piece := range pieces {
			shown.WriteString(stream.Next(piece))
		}
		if got, want := shown.String()+stream.Flush(), r.Text(strings.Join(pieces, "")); got != want {
			t.Fatalf("streamed %q, want %q", got, want)
		}
	})
}
