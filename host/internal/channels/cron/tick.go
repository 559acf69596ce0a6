package cron

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

const (
	// maxGap bounds the ticks that are counted, for a clock that has jumped by decades.
	maxGap = 366 * 24 * time.Hour
	// maxSetback is how far the clock may go back before it is taken to have been wrong.
	maxSetback = 3 * time.Hour
)

// The methods in this file need s.mu.

// advance brings a job up to now.
func (s *Scheduler) advance(e *entry, now time.Time) error {
	next := e.recovered()
	if e.listed && next.Override != nil && *next.Override == e.Enabled {
		next.Override = nil
	}
	if !e.listed || !next.enabled(e.CronJob) {
		next.Armed, next.Through, next.Epoch, e.next = "", time.Time{}, 0, time.Time{}
		next.owe(e.ID)
		return s.commit(e, next)
	}
	// After a setback of two periods or more, the job runs on the new time instead of pausing until the old one.
	if next.Through.After(now) && !e.schedule.Next(e.schedule.Next(now)).After(next.Through) {
		next.Epoch, next.Through, e.next = max(next.Through.Unix(), next.Epoch+1), now, time.Time{}
		next.owe(e.ID)
	}
	if armed := armedAs(e.CronJob); next.Armed != armed || next.Through.Sub(now) > maxSetback {
		next.Armed, next.Through, e.next = armed, now, time.Time{}
	}
	// What is owed goes first, so that a run among it counts as an overlap.
	if err := s.commit(e, next); err != nil || now.Before(e.next) {
		return err
	}
	from := e.saved.Through
	if now.Sub(from) > maxGap {
		from = now.Add(-maxGap)
	}
	passed, due := span{Epoch: next.Epoch}, span{}
	tick := e.schedule.Next(from)
	for ; !tick.IsZero() && !tick.After(now); tick = e.schedule.Next(tick) {
		if due.Ticks > 0 {
			passed = passed.with(due.Last)
		}
		due = span{Epoch: next.Epoch}.with(tick)
	}
	if due.Ticks > 0 {
		if err := s.fire(e, passed, due); err != nil {
			return err
		}
	}
	e.next = tick
	return nil
}

// recovered returns the job's state, less a when command that nothing is running. Like a tool in flight, that is not run again.
func (e *entry) recovered() state {
	next := e.saved
	if lost := next.Checking; lost != nil && !e.checking {
		next.Checking = nil
		next.owe(e.ID, failed(*lost, event.Interrupted, event.ProcessDeath, "the agent stopped during the job's when command, whose outcome is unknown"))
	}
	return next
}

func (s *Scheduler) fire(e *entry, passed, due span) error {
	next := e.saved
	if next.Through = due.Last; passed.Ticks > 0 {
		next.owe(e.ID, missed(e.ID, passed))
	}
	if s.busy(e) {
		next.owe(e.ID, overlapped(e.ID, due))
		return s.commit(e, next)
	}
	_, err := s.begin(e, next, s.request(e, due, ""), e.When)
	return err
}

func (s *Scheduler) busy(e *entry) bool {
	ctx := context.Background()
	return e.checking || slices.ContainsFunc(s.agent.Unfinished(ctx, Name), func(req event.Request) bool {
		if req.Source != e.ID {
			return false
		}
		run, err := s.agent.Run(ctx, req.ID) // the queue lets go of a run just after it has ended
		return err != nil || !run.Status.Ended()
	})
}

// request is for a run of the job. One that the owner asked for comes with its id, which is its dedupe key too.
func (s *Scheduler) request(e *entry, tick span, runID string) event.Request {
	req := requestFor(e.ID, tick)
	if tick.Manual {
		req.ID, req.DedupeKey = runID, runID
	}
	req.ConversationID = cmp.Or(e.ConversationID, ownConversation(e.ID)+":"+req.DedupeKey)
	req.Text, req.Model, req.Effort, req.MaxRunMs = s.Redact(e.Prompt), e.Model, e.Effort, int64(e.MaxRunMs)
	req.DeliverTo = destination(s.cfg, e.CronJob)
	if req.Background = fmt.Sprintf("[This is the scheduled job %q, due %s.]", e.ID, tick.Last.Format(timeFormat)); tick.Manual {
		req.Background = fmt.Sprintf("[This is the scheduled job %q, started by the owner at %s.]", e.ID, tick.Last.Format(timeFormat))
	}
	if e.Timezone != "UTC" { // UTC is also the default, which must not override the agent's zone.
		req.Timezone = e.Timezone
	}
	return req
}

// begin starts a run, or else its when command. In that case it returns a channel, which says when the tick has been recorded.
func (s *Scheduler) begin(e *entry, next state, req event.Request, when string) (<-chan error, error) {
	if when == "" {
		next.owe(e.ID, record{Request: req})
		return nil, s.commit(e, next)
	}
	next.Checking = &req
	if err := s.save(e, next); err != nil {
		return nil, err
	}
	recorded := make(chan error, 1)
	e.checking = true
	s.checks.Go(func() { recorded <- s.check(e, req, when) })
	return recorded, s.pay(e)
}
