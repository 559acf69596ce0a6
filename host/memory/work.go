package memory

import (
	"context"
	"errors"
	"time"

	"github.com/gofrs/flock"
	"github.com/robfig/cron/v3"

	"github.com/mono-agent/mono-agent/host/memory/internal/search"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// lookAgain is how soon work that could not be done is looked at again. It is also how soon a `memory retry` in
// another process is noticed.
const lookAgain = 30 * time.Second

// Work captures queued turns, embeds new entries and holds the consolidation ritual, until ctx ends.
// With nothing to do it sleeps until the next write or ritual.
func (m *Memory) Work(ctx context.Context) {
	schedule, err := m.ritualSchedule()
	if err != nil {
		m.options.Log.Warn("memory.consolidation.cron is not a schedule, so there is no consolidation", "error", err)
	}
	var ritual time.Time
	var lastFailure string
	for ctx.Err() == nil {
		if schedule != nil && !ritual.After(m.now()) {
			if !ritual.IsZero() && m.exists(".") {
				m.warn(ctx, "memory was not consolidated", m.consolidate(ctx))
			}
			ritual = schedule.Next(m.now())
		}
		if schedule != nil { // the clock may have been set back
			ritual = earlier(ritual, schedule.Next(m.now()))
		}
		next, err := m.pass(ctx)
		if err == nil {
			lastFailure = ""
		} else if next = m.now().Add(lookAgain); err.Error() != lastFailure {
			lastFailure = err.Error()
			m.warn(ctx, "memory's background work is held up", err)
		}
		var alarm <-chan time.Time
		if next = earlier(next, ritual); !next.IsZero() {
			alarm = time.After(next.Sub(m.now()))
		}
		select {
		case <-ctx.Done():
		case <-m.wake:
		case <-alarm:
		}
	}
}

func (m *Memory) ritualSchedule() (cron.Schedule, error) {
	if m.settings.Mode != "bujo" || !m.settings.Consolidation.Enabled {
		return nil, nil
	}
	return cron.ParseStandard("CRON_TZ=UTC " + m.settings.Consolidation.Cron)
}

func (m *Memory) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		m.options.Log.Warn(message, "error", m.options.Redact(err.Error()))
	}
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// pass does all that is due, and returns when to come back. Zero means that nothing waits.
func (m *Memory) pass(ctx context.Context) (next time.Time, err error) {
	if !m.exists(".") {
		return next, nil
	}
	if err := m.locked(ctx, func() error { return nil }); err != nil {
		return next, err
	}
	// During a reload, two generations of the host run for a moment. Only one may pay for a turn.
	worker := flock.New(m.path(workDir+"/worker.lock"), flock.SetPermissions(0o600))
	if alone, err := worker.TryLock(); !alone {
		return m.now().Add(time.Second), err
	}
	defer worker.Close()
	items, err := m.items()
	for _, it := range items {
		if m.isDue(it) && ctx.Err() == nil {
			err = errors.Join(err, m.attempt(ctx, it.ID))
		}
	}
	if items, _ = m.items(); len(items) > 0 {
		next = m.now().Add(lookAgain)
	}
	if failed := m.Refresh(ctx, nil); !errors.Is(failed, search.ErrModelChanged) {
		err = errors.Join(err, failed)
	}
	return next, errors.Join(err, m.pruneReceipts())
}

func (m *Memory) isDue(it item) bool {
	canAsk := m.settings.Mode == "bujo" && m.options.Complete != nil
	return !it.dead() && !it.isDelayed(m.now()) && (m.remote != nil || canAsk || it.Plan != nil)
}

// attempt returns an error only if it could not record its outcome. Being stopped costs a turn no attempt.
func (m *Memory) attempt(ctx context.Context, id string) error {
	it, found := m.item(id)
	if !found || it.unreadable {
		return nil
	}
	send := m.capture
	if m.remote != nil {
		send = m.upload
	}
	failure := send(ctx, it)
	if failure == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return m.withItem(ctx, id, func(it item) error {
		it.Attempts, it.Error = it.Attempts+1, textutil.Truncate(oneLine(m.options.Redact(failure.Error())), 300)
		it.Next = m.now().Add(it.retryDelay())
		m.options.Log.Warn("a turn was not captured into memory", "run", it.Turn.Origin.RunID, "attempt", it.Attempts, "of", maxAttempts, "error", it.Error)
		return m.saveItem(it)
	})
}
