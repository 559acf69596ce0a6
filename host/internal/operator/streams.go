package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// maxUnreadPrompts is how far a surface may fall behind before it is dropped and has to attend again.
const maxUnreadPrompts = 256

// streamLines sends one JSON line for each item, until next fails or the caller goes away.
func streamLines[T any](w http.ResponseWriter, next func() ([]T, error)) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	encoder, control := json.NewEncoder(w), http.NewResponseController(w)
	for control.Flush() == nil {
		items, err := next()
		if err != nil {
			return
		}
		for _, item := range items {
			if encoder.Encode(item) != nil {
				return
			}
		}
	}
}

func (a API) streamEvents(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	after, err := strconv.ParseInt("0"+query.Get("after"), 10, 64)
	if err != nil {
		refuse(w, fmt.Errorf("%w: after has to be a sequence number", channel.ErrInvalid))
		return
	}
	subscription := a.Feed.Subscribe(a.Ledger.Reader, store.EventFilter{RunID: query.Get("run"), ConversationID: query.Get("conversation"), After: after})
	defer subscription.Close()
	streamLines(w, func() ([]event.Event, error) { return subscription.Next(r.Context()) })
}

func (a API) streamPrompts(w http.ResponseWriter, r *http.Request) {
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	unread := make(chan event.Event, maxUnreadPrompts)
	waiting, leave := a.Broker.Subscribe(r.URL.Query().Get("run"), func(one event.Event) {
		select {
		case unread <- one:
		default:
			drop()
		}
	})
	defer leave()
	streamLines(w, func() (events []event.Event, _ error) {
		if events, waiting = waiting, nil; len(events) > 0 {
			return events, nil
		}
		select {
		case one := <-unread:
			return []event.Event{one}, nil
		case <-ctx.Done():
		case <-a.Stopped:
		}
		return nil, io.EOF
	})
}
