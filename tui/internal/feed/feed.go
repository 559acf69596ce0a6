// Package feed keeps a subscription to a host's events alive through restarts, and hands them over in batches.
package feed

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
)

const (
	// frame is how long deltas are gathered, so that a fast model does not cause a redraw for each token.
	frame = 33 * time.Millisecond
	// lull is how long a stored event waits for those right behind it.
	lull = 3 * time.Millisecond

	firstRetry = 100 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// Item is one of three things: an event, a connection made, or a connection lost.
type Item struct {
	Event *event.Event
	// Connected describes the host that the events after it come from.
	Connected *client.Info
	// Restart comes with Connected when the ledger is a new one, whose events start again from its first.
	Restart bool
	Lost    error
}

// Feed is a subscription that reconnects by itself, and neither skips nor repeats a stored event.
type Feed struct {
	items chan Item
	stop  context.CancelFunc
}

// Open starts a feed. It lasts until Close, or until ctx ends.
func Open(ctx context.Context, host *client.Client, filter client.Filter) *Feed {
	return start(ctx, func(ctx context.Context, f *Feed) (bool, error) { return f.follow(ctx, host, &filter) })
}

// follower passes events on until its connection fails, and reports whether it had one.
type follower func(context.Context, *Feed) (connected bool, err error)

func start(ctx context.Context, follow follower) *Feed {
	ctx, stop := context.WithCancel(ctx)
	f := &Feed{items: make(chan Item, 1024), stop: stop}
	go f.run(ctx, follow)
	return f
}

// Close ends the feed.
func (f *Feed) Close() { f.stop() }

// Next waits for a batch. It returns nil once the feed has ended.
func (f *Feed) Next() []Item {
	first, open := <-f.items
	if !open {
		return nil
	}
	batch := []Item{first}
	deadline := time.Now().Add(frame)
	timer := time.NewTimer(frame)
	defer timer.Stop()
	for time.Now().Before(deadline) {
		if last := batch[len(batch)-1].Event; last != nil && last.Seq != 0 {
			timer.Reset(lull)
		} else {
			timer.Reset(time.Until(deadline))
		}
		select {
		case item, open := <-f.items:
			if !open {
				return batch
			}
			batch = append(batch, item)
		case <-timer.C:
			return batch
		}
	}
	return batch
}

func (f *Feed) run(ctx context.Context, follow follower) {
	defer close(f.items)
	reported := ""
	delays := backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: lastRetry, Multiplier: 2}
	for {
		began := time.Now()
		connected, err := follow(ctx, f)
		if time.Since(began) > lastRetry {
			delays.Reset()
		}
		if ctx.Err() == nil && (connected || err.Error() != reported) {
			reported = err.Error()
			f.send(ctx, Item{Lost: err})
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delays.NextBackOff()):
		}
	}
}

// follow passes events on until the connection fails, moving the filter past each.
func (f *Feed) follow(ctx context.Context, host *client.Client, filter *client.Filter) (connected bool, err error) {
	info, err := host.Info(ctx)
	if err != nil {
		return false, err
	}
	from, restart := *filter, info.LastSeq < filter.After
	if restart {
		from.After = 0
	}
	stream, err := host.Watch(ctx, from)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	*filter = from
	f.send(ctx, Item{Connected: &info, Restart: restart})
	for {
		next, err := stream.Next()
		if err != nil {
			return true, err
		}
		filter.After = max(filter.After, next.Seq)
		f.send(ctx, Item{Event: &next})
	}
}

func (f *Feed) send(ctx context.Context, item Item) {
	select {
	case f.items <- item:
	case <-ctx.Done():
	}
}
