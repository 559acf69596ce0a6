package continuation

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
)

// entry is what is kept in memory of an open continuation.
type entry struct {
	id, owner, state, runID string
	deadline, receivedAt    time.Time
	// current says that the record has been compared with its run, and that the run has not moved since.
	current bool
}

func entryOf(r *record) *entry {
	return &entry{id: r.ID, owner: r.owner(), state: r.State, runID: r.ReplyRunID, deadline: r.Deadline, receivedAt: r.ReceivedAt}
}

// pass moves on each continuation that can move, and says how long the next pass can wait.
func (s *Service) pass(ctx context.Context) (wait time.Duration, err error) {
	var due []*entry
	err = s.withLock(func() error {
		err := s.applyRunUpdates()
		due, wait = s.due()
		return err
	})
	for _, one := range due {
		if ctx.Err() != nil {
			break
		}
		failure := s.withLock(func() error { return s.step(ctx, one) })
		if errors.Is(failure, channel.ErrQueueFull) || errors.Is(failure, channel.ErrStopping) {
			wait = min(wait, pollInterval)
		} else {
			err = cmp.Or(err, failure)
		}
	}
	return wait, err
}

// The methods below need mu.

func (s *Service) applyRunUpdates() (err error) {
	s.updatesMu.Lock()
	updates := s.runUpdates
	s.runUpdates = map[string]bool{}
	s.updatesMu.Unlock()
	for _, one := range s.open {
		if _, moved := updates[one.runID]; moved {
			one.current = false
		}
	}
	for runID, retried := range updates {
		if retried {
			err = errors.Join(err, s.reopenFor(runID))
		}
	}
	if !s.caughtUp {
		err = errors.Join(err, s.reopenMissed())
	}
	s.caughtUp = err == nil
	return err
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// due gives turns to results in the order of their arrival, and none while the daily budget is spent.
func (s *Service) due() (due []*entry, wait time.Duration) {
	now, free, wait := s.Now(), s.GetConfig().Continuations.Limits.MaxConcurrent, maxSleep
	var waiting []*entry
	for _, one := range s.open {
		switch {
		case one.state == claimed && now.Before(one.deadline):
			wait = min(wait, one.deadline.Sub(now))
		case one.state == resultReceived:
			waiting = append(waiting, one)
		case one.state == readyToDeliver:
			due, wait = append(due, one), min(wait, pollInterval)
		case !one.current:
			due = append(due, one)
		}
		if one.state == synthesizing {
			free--
		}
	}
	if len(waiting) > 0 && s.CheckDailyBudget() != nil {
		return due, wait
	}
	slices.SortFunc(waiting, func(a, b *entry) int { return a.receivedAt.Compare(b.receivedAt) })
	return append(due, waiting[:max(0, min(free, len(waiting)))]...), wait
}

func (s *Service) step(ctx context.Context, one *entry) error {
	if s.open[one.id] != one {
		return nil // It has changed since it was picked, and the next pass sees that.
	}
	r, err := load(s.Ledger.Reader, one.id)
	switch {
	case err != nil:
	case r.State == claimed:
		err = s.expire(ctx, r)
	case r.State == resultReceived:
		err = s.synthesize(ctx, r)
	default:
		err = s.follow(r)
	}
	one.current = err == nil
	return err
}

// pruneRecords implements task.Kind.Prune. Unlike the methods above, it locks mu itself.
func (s *Service) pruneRecords() error {
	if !s.isInUse() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	retention := s.GetConfig().Continuations.Retention
	_, err := s.Ledger.PruneTasks(Kind, millis(retention.TerminalMaxAgeMs), retention.TerminalMaxRecords)
	return errors.Join(err, s.Ledger.PruneTaskField(Kind, "capturedText", millis(retention.CapturedTextMaxAgeMs), retention.CapturedTextMaxRecords))
}

// millis stops at the longest duration, so that a huge age keeps everything.
func millis(ms int) time.Duration {
	return min(time.Duration(ms), math.MaxInt64/time.Millisecond) * time.Millisecond
}
