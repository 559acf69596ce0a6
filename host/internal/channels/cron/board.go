package cron

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxShownBytes = 2_000
	// maxOverlaps is how far back a job's last run is looked for, behind the ticks that it made skip.
	maxOverlaps = 100
)

// Jobs describes a config's jobs, whether or not a host is running them.
func Jobs(cfg *config.Config, ledger *store.Reader, now time.Time) ([]client.CronJob, error) {
	jobs := []client.CronJob{}
	for _, job := range cfg.CronJobs() {
		described, err := describe(cfg, job, ledger, now)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, described)
	}
	return jobs, nil
}

func describe(cfg *config.Config, job config.CronJob, ledger *store.Reader, now time.Time) (client.CronJob, error) {
	var saved state
	_, noteErr := ledger.Note(notePrefix+job.ID, &saved)
	schedule, scheduleErr := scheduleOf(job)
	last, err := lastTick(ledger, job.ID)
	if err = errors.Join(noteErr, scheduleErr, err); err != nil {
		return client.CronJob{}, err
	}
	redactor := secret.NewRedactor(cfg.Secrets())
	shown := func(text string) string { return textutil.Head(redactor.Text(text), maxShownBytes) }
	described := client.CronJob{
		ID: job.ID, Expression: job.Expression, Timezone: job.Timezone, When: shown(job.When), Prompt: shown(job.Prompt),
		Warning: warning(cfg, job), Enabled: saved.enabled(job), Overridden: saved.enabled(job) != job.Enabled, Last: last,
	}
	if to := cfg.NotifyDestination(job.NotifyConversationID); job.Notify && to != nil {
		described.NotifyTo = to.ConversationID
	}
	if described.Enabled {
		described.NextRun = schedule.Next(now)
	}
	return described, nil
}

func lastTick(ledger *store.Reader, id string) (*client.CronTick, error) {
	ticks, err := History(ledger, id, 1)
	counts := func(tick client.CronTick) bool { return tick.Outcome != client.CronSkippedOverlap }
	if len(ticks) > 0 && !counts(ticks[0]) {
		ticks, err = History(ledger, id, maxOverlaps)
	}
	if len(ticks) == 0 {
		return nil, err
	}
	return &ticks[max(slices.IndexFunc(ticks, counts), 0)], err
}

// History returns what became of a job's ticks, or of every job's for an empty id, newest first. A zero limit is none.
func History(ledger *store.Reader, id string, limit int) ([]client.CronTick, error) {
	ticks, err := unrecorded(ledger, id)
	if err != nil {
		return nil, err
	}
	runs, err := ledger.Runs(store.RunFilter{Channel: Name, Source: id, Limit: limit})
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		req, err := ledger.Request(run.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) { // retention may have just deleted it
			return nil, err
		}
		tick := tickOf(run.Source, spanOf(req), outcomeOf(run), run.Delivery)
		if tick.RunID, tick.Error = run.ID, run.Error; tick.At.IsZero() {
			tick.At, tick.Ticks = run.ReceivedAt, 1
		}
		ticks = append(ticks, tick)
	}
	slices.SortStableFunc(ticks, func(a, b client.CronTick) int { return b.At.Compare(a.At) })
	if limit > 0 {
		ticks = ticks[:min(len(ticks), limit)]
	}
	return ticks, nil
}

// unrecorded returns the ticks that are only in their job's note so far.
func unrecorded(ledger *store.Reader, id string) ([]client.CronTick, error) {
	keys, ticks := []string{notePrefix + id}, []client.CronTick{}
	if id == "" {
		var err error
		if keys, err = ledger.NoteKeys(notePrefix); err != nil {
			return nil, err
		}
	}
	for _, key := range keys {
		var saved state
		if _, err := ledger.Note(key, &saved); err != nil {
			return nil, err
		}
		job := strings.TrimPrefix(key, notePrefix)
		if saved.Checking != nil {
			ticks = append(ticks, tickOf(job, spanOf(*saved.Checking), client.CronChecking, event.DeliveryPending))
		}
		if saved.Quiet.Ticks > 0 {
			ticks = append(ticks, tickOf(job, saved.Quiet, client.CronNothingToDo, event.DeliveryQuiet))
		}
	}
	return ticks, nil
}

func tickOf(job string, ticks span, outcome string, delivery event.Delivery) client.CronTick {
	return client.CronTick{Job: job, At: ticks.Last, Ticks: ticks.Ticks, Manual: ticks.Manual, Outcome: outcome, Delivery: delivery}
}

func outcomeOf(run event.Run) string {
	switch {
	case run.FailureKind == client.CronMissed, run.FailureKind == client.CronSkippedOverlap:
		return string(run.FailureKind)
	case run.Status == event.Succeeded && run.StartedAt.IsZero():
		return client.CronNothingToDo
	}
	return string(run.Status)
}
