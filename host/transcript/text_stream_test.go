package transcript

import (
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestCompleteEmitsOnlyMissingText(t *testing.T) {
	for _, test := range []struct {
		streamed, final string
		expected        Chunk
	}{
		{"", "Hello", Chunk{Text: "Hello"}},
		{"Hel", "Hello", Chunk{Text: "lo", Offset: 3}},
		{"\nHello ", "Hello world", Chunk{Text: "world", Offset: 7}},
		{" Hello\n", "Hello", Chunk{Offset: 7}},
		{"Hel", "\nHello", Chunk{Text: "lo", Offset: 3}},
		{"Hello", "", Chunk{Offset: 5}},
		{"Hello", "Goodbye", Chunk{Text: "Goodbye", Restart: true}},
	} {
		var stream TextStream
		stream.Append(0, test.streamed)
		if chunk := stream.Complete(test.final); chunk != test.expected || stream.Len() != 0 {
			t.Errorf("Complete(%q) after %q = %+v, expected %+v", test.final, test.streamed, chunk, test.expected)
		}
	}
}

func TestAppendSkipsRepeatedTextAndDeltasAfterAGap(t *testing.T) {
	stream := TextStream{Trim: strings.TrimSpace}
	output := stream.Append(0, " one ").Text
	stream.Retry()
	for _, delta := range []event.Delta{{Text: "on"}, {Text: "e two ", Offset: 2}, {Text: "four", Offset: 14}} {
		output += "|" + stream.Append(delta.Offset, delta.Text).Text
	}
	output += "|" + stream.Complete("one two three four").Text
	if expected := "one|| two|| three four"; output != expected {
		t.Errorf("output = %q, expected %q", output, expected)
	}
}
