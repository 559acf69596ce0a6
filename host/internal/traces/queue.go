package traces

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxBacklog = 1000
	firstWait  = time.Second
	// stopGrace lets the last run of a short-lived host, such as that of `ask`, reach a collector that is well.
	stopGrace = 500 * time.Millisecond
)

// Backlog is what a collector has not taken. It is kept in the ledger only after a failure or at a stop.
type Backlog struct {
	Runs  []string `json:"runs"`
	Error string   `json:"error,omitempty"`
}

// noteKey stays the same through a change of headers, so that a corrected key sends what was waiting.
func (e *Exporter) noteKey() string {
	return fmt.Sprintf("traces:%x", sha256.Sum256([]byte(e.Endpoint+"\n"+e.Project)))
}

// Backlog returns what was waiting at the last failure or stop.
func (e *Exporter) Backlog(ledger *store.Reader) (backlog Backlog, err error) {
	_, err = ledger.Note(e.noteKey(), &backlog)
	return backlog, err
}

// queue sends runs to one collector, one at a time.
type queue struct {
	ledger   *store.Ledger
	log      *slog.Logger
	exporter atomic.Pointer[Exporter]
	// wake tells of a run that has ended, and changed of new settings, which end the pause after a failure.
	wake, changed chan struct{}
	// remove ends the queue with no grace.
	remove context.CancelFunc

	mu    sync.Mutex
	ended []string

	// These belong to the queue's goroutine.
	backlog, saved Backlog
	overflowed     bool
}

// add never waits for the collector.
func (q *queue) add(runIDs ...string) {
	q.mu.Lock()
	q.ended = append(q.ended, runIDs...)
	q.mu.Unlock()
	signal(q.wake)
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// collect moves the runs that have ended into the backlog, and reports whether any is waiting.
func (q *queue) collect() bool {
	q.mu.Lock()
	q.backlog.Runs, q.ended = append(q.backlog.Runs, q.ended...), nil
	q.mu.Unlock()
	if over := len(q.backlog.Runs) - maxBacklog; over > 0 {
		if q.backlog.Runs = q.backlog.Runs[over:]; !q.overflowed {
			q.log.Warn("too many traces are waiting, so some are dropped; send them later with `mono-agent backfill --all`")
		}
		q.overflowed = true
	}
	return len(q.backlog.Runs) > 0
}

// run works until the host is stopping, or until ctx ends because the exporter was removed.
func (q *queue) run(ctx, host context.Context) {
	defer func() { q.exporter.Load().Close() }()
	defer q.remove()
	defer context.AfterFunc(host, func() { time.AfterFunc(stopGrace, q.remove) })()
	var err error
	if q.saved, err = q.exporter.Load().Backlog(q.ledger.Reader); err != nil {
		q.log.Warn("cannot read which traces were waiting", "error", err)
	}
	q.backlog.Runs = slices.Clone(q.saved.Runs)
	defer q.save()
	delays := retry.Policy{InitialDelay: firstWait, MaxDelay: maxWait}.NewBackOff()
	for ctx.Err() == nil {
		// Read first: once the host is stopping, no more runs end.
		stopping := host.Err() != nil
		wake, retryTimer := q.wake, (<-chan time.Time)(nil)
		if !q.collect() {
			q.save()
			q.overflowed = false
		} else if wait, failed := q.sendFirst(ctx); failed {
			q.save()
			wake, retryTimer = nil, time.After(max(wait, delays.NextBackOff()))
		} else {
			delays.Reset()
			continue
		}
		if stopping {
			return
		}
		select {
		case <-wake:
		case <-q.changed:
		case <-retryTimer:
		case <-ctx.Done():
		case <-host.Done():
			if retryTimer != nil {
				return
			}
		}
	}
}

// sendFirst returns how long a collector that failed has asked to be left alone.
func (q *queue) sendFirst(ctx context.Context) (wait time.Duration, failed bool) {
	id, rest := q.backlog.Runs[0], q.backlog.Runs[1:]
	_, err := q.exporter.Load().Export(ctx, q.ledger.Reader, id)
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case err == nil:
		if q.backlog.Error != "" {
			q.log.Info("traces are being sent again")
		}
		q.backlog = Backlog{Runs: rest}
		return 0, false
	case ctx.Err() != nil:
		return 0, true
	case refused && refusal.final:
		q.log.Warn("a trace was refused, and is not sent again", "run", id, "error", err)
		q.backlog = Backlog{Runs: rest}
		return 0, false
	case q.backlog.Error == "":
		q.log.Warn("traces cannot be sent, and will be tried again", "error", err)
	}
	// It goes to the back, in case the fault is in this run.
	if q.backlog = (Backlog{append(rest, id), err.Error()}); refused {
		wait = refusal.Wait
	}
	return wait, true
}

func (q *queue) save() {
	q.collect()
	if slices.Equal(q.backlog.Runs, q.saved.Runs) && q.backlog.Error == q.saved.Error {
		return
	}
	var note any
	if len(q.backlog.Runs) > 0 {
		note = q.backlog
	}
	if err := q.ledger.SetNote(q.exporter.Load().noteKey(), note); err != nil {
		q.log.Warn("cannot note which traces are waiting", "error", err)
		return
	}
	q.saved = Backlog{slices.Clone(q.backlog.Runs), q.backlog.Error}
}
