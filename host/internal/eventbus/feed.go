// Package eventbus passes events on to subscribers without ever making a run wait for one.
package eventbus

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// maxBacklog is how far a subscriber may fall behind before it is sent back to the ledger to catch up.
	maxBacklog = 1024
	pageSize   = 500
)

// Feed is the set of subscribers. The zero value is ready.
type Feed struct {
	mu sync.Mutex
	// byRun has the subscribers of each run, so that a token costs the same however many replies are streaming.
	// Those that follow more than one run are under "".
	byRun  map[string][]*Subscription
	closed bool
}

// Subscription reads events in order. It is for one goroutine.
type Subscription struct {
	feed   *Feed
	ledger *store.Reader
	filter store.EventFilter
	wake   chan struct{}

	// Guarded by feed.mu.
	backlog []event.Event
	behind  bool
}

// Subscribe starts after filter.After. Close the subscription when done.
func (f *Feed) Subscribe(ledger *store.Reader, filter store.EventFilter) *Subscription {
	filter.Limit = pageSize
	s := &Subscription{feed: f, ledger: ledger, filter: filter, wake: make(chan struct{}, 1), behind: true}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byRun == nil {
		f.byRun = map[string][]*Subscription{}
	}
	f.byRun[filter.RunID] = append(f.byRun[filter.RunID], s)
	return s
}

// Publish hands events to their subscribers and does not block.
func (f *Feed) Publish(events ...event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, one := range events {
		offer(one, f.byRun[""])
		if one.RunID != "" {
			offer(one, f.byRun[one.RunID])
		}
	}
}

func offer(one event.Event, subscribers []*Subscription) {
	for _, s := range subscribers {
		if s.filter.ConversationID != "" && s.filter.ConversationID != one.ConversationID {
			continue
		}
		if len(s.backlog) == maxBacklog {
			s.backlog, s.behind = nil, true
		}
		s.backlog = append(s.backlog, one)
		s.signal()
	}
}

// Close ends every subscription once it has read what is waiting.
func (f *Feed) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for _, subscribers := range f.byRun {
		for _, s := range subscribers {
			s.signal()
		}
	}
}

func (s *Subscription) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Next waits for one or more events. It returns io.EOF when the feed has closed.
func (s *Subscription) Next(ctx context.Context) ([]event.Event, error) {
	for {
		live, behind, closed := s.take()
		if behind {
			stored, err := s.catchUp()
			if err != nil || len(stored) > 0 {
				return stored, err
			}
			continue
		}
		if fresh := s.unseen(live); len(fresh) > 0 {
			return fresh, nil
		}
		if closed {
			return nil, io.EOF
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// take leaves the backlog in place while the subscription has stored events to read first.
func (s *Subscription) take() (live []event.Event, behind, closed bool) {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	if behind, s.behind = s.behind, false; !behind {
		live, s.backlog = s.backlog, nil
	}
	return live, behind, s.feed.closed
}

func (s *Subscription) catchUp() ([]event.Event, error) {
	stored, err := s.ledger.Events(s.filter)
	if len(stored) == 0 {
		return nil, err
	}
	s.filter.After = stored[len(stored)-1].Seq
	if len(stored) == pageSize {
		s.feed.mu.Lock()
		s.behind = true
		s.feed.mu.Unlock()
	}
	return stored, nil
}

// unseen drops what catching up has already returned, and the deltas that those events superseded.
func (s *Subscription) unseen(live []event.Event) []event.Event {
	var fresh []event.Event
	for _, one := range live {
		if one.Seq != 0 && one.Seq <= s.filter.After {
			fresh = fresh[:0]
			continue
		}
		s.filter.After = max(s.filter.After, one.Seq)
		fresh = append(fresh, one)
	}
	return fresh
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	byRun, run := s.feed.byRun, s.filter.RunID
	if byRun[run] = slices.DeleteFunc(byRun[run], func(other *Subscription) bool { return other == s }); len(byRun[run]) == 0 {
		delete(byRun, run)
	}
}
