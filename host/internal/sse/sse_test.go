package sse

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestReaderToleratesNonstandardStreams(t *testing.T) {
	for stream, expected := range map[string][]string{
		FormatComment("keep-alive") + FormatEvent("error", "[1,\n2]") + FormatEvent("", "[DONE]"): {"[1,2]", "[DONE]"},
		"data:1\r\ndata: 2\r\ndata: [3,\ndata: 4]":                                                {"1", "2", "[3,4]"},
		"data: [1,\nother: x\ndata: 2]\n\ndata: [3,":                                              {"unknown other: x", "[1,2]"},
	} {
		var actual []string
		for reader := NewReader(strings.NewReader(stream)); ; {
			data, err := reader.Next()
			if unknown, ok := errors.AsType[*UnknownFieldError](err); ok {
				data = append([]byte("unknown "), unknown.Line...)
			} else if errors.Is(err, io.EOF) {
				break
			}
			actual = append(actual, string(data))
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("%q gave %q, expected %q", stream, actual, expected)
		}
	}
}

func TestFormatProducesStandardFields(t *testing.T) {
	const expected = ": keep-alive\n\nevent: error\ndata: {}\n\ndata: [DONE]\n\n"
	if actual := FormatComment("keep-alive") + FormatEvent("error", "{}") + FormatEvent("", "[DONE]"); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
