package cron

import (
	"context"
	"errors"
	"fmt"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// Board lists the jobs.
func (s *Scheduler) Board() (client.CronBoard, error) {
	// Under the lock, no tick is on its way from a note to the runs.
	s.mu.Lock()
	defer s.mu.Unlock()
	jobs, err := Jobs(s.Config(), s.Ledger, s.Now())
	return client.CronBoard{Scheduling: s.scheduling, Jobs: jobs}, err
}

// Run runs a job now, and returns once its run is durable. Ending ctx does not stop its when command.
func (s *Scheduler) Run(ctx context.Context, asked client.CronRun) (event.Run, error) {
	if asked.RunID == "" {
		asked.RunID = uuid.New().String()
	} else if _, err := uuid.Parse(asked.RunID); err != nil {
		return event.Run{}, fmt.Errorf("%w: runId has to be a UUID", channel.ErrInvalid)
	}
	if first, err := s.agent.Run(ctx, asked.RunID); !errors.Is(err, channel.ErrNotFound) {
		return first, err
	}
	recorded, err := s.beginManual(asked)
	if err == nil && recorded != nil {
		select {
		case err = <-recorded:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return event.Run{}, err
	}
	return s.agent.Run(ctx, asked.RunID)
}

func (s *Scheduler) beginManual(asked client.CronRun) (<-chan error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.find(asked.Job)
	if err == nil {
		err = s.commit(e, e.recovered())
	}
	if err != nil {
		return nil, err
	}
	if s.busy(e) {
		return nil, busyError(e.ID)
	}
	req, when := s.request(e, span{Manual: true}.with(s.Now().In(e.schedule.Zone())), asked.RunID), e.When
	if asked.SkipWhen {
		when = ""
	}
	defer s.poll()
	return s.begin(e, e.saved, req, when)
}

// busyError matches channel.ErrBusy, whose own words are about a conversation.
type busyError string

func (id busyError) Error() string {
	return "job " + string(id) + " has a run that has not ended; `mono-agent cron history` shows it"
}

func (busyError) Unwrap() error { return channel.ErrBusy }

// Enable overrides a job's enabled key.
func (s *Scheduler) Enable(to client.CronSwitch) (client.CronJob, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.find(to.Job)
	if err != nil {
		return client.CronJob{}, err
	}
	next := e.saved
	next.override(e.CronJob, to.Enabled)
	if err := s.save(e, next); err != nil {
		return client.CronJob{}, err
	}
	s.poll()
	return describe(s.cfg, e.CronJob, s.Ledger, s.Now())
}

// find needs s.mu.
func (s *Scheduler) find(id string) (*entry, error) {
	if s.stopped {
		return nil, channel.ErrStopping
	}
	if err := s.follow(); err != nil {
		return nil, err
	}
	_, err := findJob(s.cfg, id)
	return s.entries[id], err
}

// Override is Enable for a folder that no host has.
func Override(cfg *config.Config, ledger *store.Ledger, to client.CronSwitch) error {
	job, err := findJob(cfg, to.Job)
	if err != nil {
		return err
	}
	var saved state
	if _, err := ledger.Note(notePrefix+job.ID, &saved); err != nil {
		return err
	}
	saved.override(job, to.Enabled)
	return ledger.SetNote(notePrefix+job.ID, saved)
}
