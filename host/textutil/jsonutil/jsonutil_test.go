package jsonutil

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"math"
	"testing"
	"time"
)

// Stored files and hashes depend on these bytes.
func TestMarshalLineMatchesVersion1Encoder(t *testing.T) {
	type record struct {
		Omitted  int `json:",omitempty"`
		NilSlice []string
		Duration time.Duration
		Raw      json.RawMessage
	}
	for _, value := range []any{
		nil, "<a> & \u2028 \xff \x01", 1e21, math.NaN(), json.Number("12345678901234567890.0"), []byte("data"),
		map[string]any{"b": []int{}, "a": map[string]int{}, "c": []any{1, []int{2}}},
		record{Raw: json.RawMessage(`{ "b" : "\u0041<", "b": [ 1.0, {} ] }`)},
	} {
		for _, indent := range []string{"", "  "} {
			var expected bytes.Buffer
			encoder := json.NewEncoder(&expected)
			encoder.SetEscapeHTML(false)
			encoder.SetIndent("", indent)
			expectedErr := encoder.Encode(value)
			actual, err := MarshalLine(value, WithIndent(indent))
			if string(actual) != expected.String() || (err == nil) != (expectedErr == nil) {
				t.Errorf("got %q (%v), expected %q (%v)", actual, err, &expected, expectedErr)
			}
		}
	}
}

func TestDecodePreservesNumbers(t *testing.T) {
	const input = `{"id":12345678901234567891,"ratio":1.50}`
	var value any
	if err := Decode([]byte(input), &value); err != nil || Format(value) != input {
		t.Errorf("got %s (%v), expected %s", Format(value), err, input)
	}
}

func TestParseObjectPreservesOrderAndValues(t *testing.T) {
	const input = `{"b":1.0,"a":{"c": "\u0041"},"b":null}`
	if members, err := ParseObject([]byte(input)); err != nil || string(EncodeObject(members)) != input {
		t.Errorf("got %s (%v), expected %s", EncodeObject(members), err, input)
	}
	for _, invalid := range []string{input, "", "[1]", `{"a":1`, `{"a":1,}`, `{"a"}`} {
		if members, err := ParseObject([]byte(invalid), jsontext.AllowDuplicateNames(false)); err == nil || members != nil {
			t.Errorf("ParseObject(%q) = %v, expected an error", invalid, members)
		}
	}
}
