package task

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/store"
)

const deferredKeyPrefix = "deferred/"

var deferredRetryPolicy = retry.Policy{InitialDelay: time.Second, MaxDelay: time.Minute}

// The kinds of deferred work.
const (
	// DeferredTurn is the turn of a job or monitor that the daily budget refused.
	DeferredTurn = "turn"
	// DeferredMemoryWrite is a turn that memory could not save.
	DeferredMemoryWrite = "memory"
)

// ErrRunActive is returned by a DeferredHandler whose run has not ended. It does not delay other runs.
var ErrRunActive = errors.New("the run has not ended")

// DeferredItem is the stored argument of a DeferredHandler. It holds no text, so deleting a run leaves nothing of it here.
type DeferredItem struct {
	HasOutsideText bool `json:"hasOutsideText,omitempty"`
}

// DeferredHandler does the work for runID, and must be idempotent. It returns nil if the work is done or obsolete.
type DeferredHandler func(ctx context.Context, runID string, item DeferredItem) error

// BuildDeferredKey returns the key of the ledger note that holds an DeferredItem, for a caller that stores it in its own commit.
func BuildDeferredKey(kind, runID string) string { return deferredKeyPrefix + kind + "/" + runID }

// DeferredQueue retries, across restarts, work for a finished run that a temporary condition refused. It is safe for concurrent use.
type DeferredQueue struct {
	ledger      *store.Ledger
	log         *slog.Logger
	handlers    map[string]DeferredHandler
	retrySignal Signal

	mu sync.Mutex
	// unstored holds, by note key, the items that the ledger could not store yet.
	unstored map[string]DeferredItem
}

// NewDeferredQueue takes a handler for each kind.
func NewDeferredQueue(ledger *store.Ledger, log *slog.Logger, handlers map[string]DeferredHandler) *DeferredQueue {
	return &DeferredQueue{ledger: ledger, log: log, handlers: handlers, retrySignal: NewSignal(), unstored: map[string]DeferredItem{}}
}

// Add stores item, or retains it in memory until the ledger is writable.
func (q *DeferredQueue) Add(kind, runID string, item DeferredItem) {
	key := BuildDeferredKey(kind, runID)
	if err := q.ledger.SetNote(key, item); err != nil {
		q.mu.Lock()
		q.unstored[key] = item
		q.mu.Unlock()
	}
	q.RequestRetry()
}

// RequestRetry makes Run try all items now. It does not block.
func (q *DeferredQueue) RequestRetry() { q.retrySignal.Notify() }

// Run retries with backoff until ctx ends. It has no timer while the queue is empty.
func (q *DeferredQueue) Run(ctx context.Context) {
	delays := deferredRetryPolicy.NewBackOff()
	for {
		var timer <-chan time.Time
		err := q.storeItems()
		for kind, handler := range q.handlers {
			err = errors.Join(err, q.retryKind(ctx, kind, handler))
		}
		if err != nil {
			q.log.Debug("deferred work remains", "error", err)
			timer = time.After(delays.NextBackOff())
		}
		select {
		case <-timer:
		case <-q.retrySignal:
			delays.Reset()
		case <-ctx.Done():
			if err := q.storeItems(); err != nil {
				q.log.Error("deferred work is lost, because the ledger cannot store it", "error", err)
			}
			return
		}
	}
}

func (q *DeferredQueue) storeItems() error {
	q.mu.Lock()
	items := maps.Clone(q.unstored)
	q.mu.Unlock()
	for key, item := range items {
		if err := q.ledger.SetNote(key, item); err != nil {
			return err
		}
		q.mu.Lock()
		delete(q.unstored, key)
		q.mu.Unlock()
	}
	return nil
}

// retryKind stops at the first failure, since the items of one kind wait for the same condition.
func (q *DeferredQueue) retryKind(ctx context.Context, kind string, handler DeferredHandler) error {
	prefix := BuildDeferredKey(kind, "")
	keys, remaining := q.ledger.NoteKeys(prefix)
	for _, key := range keys {
		var item DeferredItem
		_, err := q.ledger.Note(key, &item)
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = handler(ctx, strings.TrimPrefix(key, prefix), item)
		}
		if err == nil {
			err = q.ledger.SetNote(key, nil)
		}
		if errors.Is(err, ErrRunActive) || errors.Is(err, store.ErrDamaged) {
			remaining = err
		} else if err != nil {
			return err
		}
	}
	return remaining
}
