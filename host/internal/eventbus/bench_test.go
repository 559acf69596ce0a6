package eventbus

import (
	"strconv"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// BenchmarkPublish is one token of a reply, while a thousand replies are being streamed.
func BenchmarkPublish(b *testing.B) {
	var feed Feed
	for n := range 1000 {
		feed.Subscribe(nil, store.EventFilter{RunID: strconv.Itoa(n)})
	}
	token := event.Event{RunID: "7", Fact: event.Delta{Text: "word"}}
	for b.Loop() {
		feed.Publish(token)
	}
}
