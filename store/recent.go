package store

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mono-agent/mono-agent/host/event"
)

const (
	maxRecent = 16
	// minRecentEvents leaves out the histories that are as quick to read again.
	minRecentEvents = 8
)

// recentHistories keeps the latest long histories decoded, so that a turn reads only what is new.
type recentHistories struct {
	// deleting is held for writing while events are deleted, which makes what is kept stale.
	deleting sync.RWMutex
	// rewriteCount counts the calls to RewriteRuns and DeleteConversation.
	rewriteCount atomic.Int64

	mu   sync.Mutex
	kept []recentHistory // least recently used first
}

type recentHistory struct {
	name    string
	events  []event.Event
	lastSeq int64
}

// History returns the events that a prompt is built from, as HistoryThrough does. The caller must not change them.
func (l *Ledger) History(name string) ([]event.Event, error) {
	l.recent.deleting.RLock()
	defer l.recent.deleting.RUnlock()
	known := l.recent.take(name)
	newer, err := l.historyBetween(name, known.lastSeq, math.MaxInt64)
	if err == nil && known.lastSeq > 0 && slices.ContainsFunc(newer, isSummary) {
		known = recentHistory{name: name}
		newer, err = l.HistoryThrough(name, math.MaxInt64)
	}
	if err != nil {
		return nil, err
	}
	known.events = append(known.events, newer...)
	for _, one := range newer {
		known.lastSeq = max(known.lastSeq, one.Seq)
	}
	if len(known.events) >= minRecentEvents && !slices.ContainsFunc(newer, hasImages) {
		l.recent.put(known)
	}
	return slices.Clip(known.events), nil
}

func isSummary(one event.Event) bool {
	_, is := one.Fact.(event.Compacted)
	return is
}

// hasImages marks a history that is too large to keep in memory between turns.
func hasImages(one event.Event) bool {
	switch fact := one.Fact.(type) {
	case event.UserSaid:
		return len(fact.Images) > 0
	case event.ToolFinished:
		return len(fact.Images) > 0
	case event.Inherited:
		return len(fact.Message.Images) > 0
	}
	return false
}

func (r *recentHistories) take(name string) recentHistory {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.kept, func(one recentHistory) bool { return one.name == name })
	if at < 0 {
		return recentHistory{name: name}
	}
	found := r.kept[at]
	r.kept = slices.Delete(r.kept, at, at+1)
	return found
}

func (r *recentHistories) put(history recentHistory) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.kept) == maxRecent {
		r.kept = slices.Delete(r.kept, 0, 1)
	}
	r.kept = append(r.kept, history)
}

// deleteHistory is for every write that takes events out of a history.
func (l *Ledger) deleteHistory(apply func(*transaction) error) error {
	l.recent.deleting.Lock()
	defer l.recent.deleting.Unlock()
	l.recent.kept = nil
	return l.writer.do(apply)
}
