package eventbus

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

func TestSubscriberGetsEveryStoredEventOnceHoweverFarItFallsBehind(t *testing.T) {
	var feed Feed
	ledger, err := store.Open(t.TempDir(), store.Options{OnCommit: func(events []event.Event) { feed.Publish(events...) }})
	if err != nil {
		t.Fatal(err)
	}
	defer ledger.Close()
	write := func(id, conversation string, warnings int) {
		feed.Publish(event.Event{RunID: id, ConversationID: conversation, Fact: event.Delta{Text: "transient"}})
		if _, err := ledger.Accept(event.Request{ID: id, ConversationID: conversation}, conversation, slices.Repeat([]event.Fact{event.Warning{}}, warnings)...); err != nil {
			t.Error(err)
		}
	}
	write("before", "c", 700)
	subscription := feed.Subscribe(ledger.Reader, store.EventFilter{ConversationID: "c", After: 100})
	defer subscription.Close()
	write("unread", "c", 3*maxBacklog) // it would never return if Publish waited for the subscriber
	go func() {
		write("elsewhere", "d", 10)
		write("racing", "c", 2*maxBacklog)
		write("last", "c", 1)
		feed.Close()
	}()

	var got, want []int64
	for {
		events, err := subscription.Next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, one := range events {
			if one.Seq != 0 {
				got = append(got, one.Seq)
			}
		}
	}
	stored, err := ledger.Events(store.EventFilter{ConversationID: "c", After: 100})
	for _, one := range stored {
		want = append(want, one.Seq)
	}
	if err != nil || len(want) < 5*maxBacklog || !slices.Equal(got, want) {
		t.Errorf("got %d events, want %d (%v)", len(got), len(want), err)
	}
}
