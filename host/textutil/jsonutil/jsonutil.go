// Package jsonutil encodes JSON without HTML escapes, and decodes it without losing number precision or member order.
package jsonutil

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// Marshal encodes value as encoding/json does (sorted map keys, nil slices as null), but does not escape <, > and &.
func Marshal(value any, options ...json.Options) ([]byte, error) {
	return json.Marshal(value, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), json.JoinOptions(options...))
}

// MarshalLine is Marshal followed by a newline.
func MarshalLine(value any, options ...json.Options) ([]byte, error) {
	data, err := Marshal(value, options...)
	if err != nil {
		return nil, err
	}
	return append(data, '\n'), nil
}

// Format is Marshal for a value that always encodes, such as a decoded one. It returns "" on an error.
func Format(value any, options ...json.Options) string {
	data, err := Marshal(value, options...)
	if err != nil {
		return ""
	}
	return string(data)
}

// WithIndent returns the option for multi-line output. If indent is empty, the output stays on one line.
func WithIndent(indent string) json.Options {
	if indent == "" {
		return json.JoinOptions()
	}
	return jsontext.WithIndent(indent)
}

// Decode decodes the first JSON value in data into target, with untyped numbers as json.Number, so that none is rounded.
// It returns io.EOF if data is blank.
func Decode(data []byte, target any) error {
	decoder := jsonv1.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // encoding/json/v2 has no such option
	return decoder.Decode(target)
}
