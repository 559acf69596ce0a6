package cron

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// pollInterval bounds every wait, because timers stand still while the machine sleeps.
	pollInterval = 5 * time.Second
	// stopGrace is how long a when command has to end by itself once the host is stopping.
	stopGrace = time.Second
)

// Options is what a Scheduler works with.
type Options struct {
	// Config returns the config in force.
	Config func() *config.Config
	// Shell runs a script as the Bash tool would.
	Shell  func(ctx context.Context, script string) (process.Result, error)
	Ledger *store.Reader
	Now    func() time.Time
	Redact func(string) string
	Log    *slog.Logger
}

// Scheduler is the cron channel. It lasts through reloads, so that they cut no when command short.
// Between polls it is one timer, and with no enabled job not even that.
type Scheduler struct {
	Options
	agent channel.Agent
	// commands is the context of when commands.
	commands context.Context
	kill     context.CancelFunc
	checks   sync.WaitGroup

	mu sync.Mutex
	// cfg is the config that entries follow. They include the jobs that it no longer has.
	cfg     *config.Config
	entries map[string]*entry
	timer   *time.Timer
	trouble error

	scheduling, stopped bool
}

// entry is a job with its state as the ledger has it.
type entry struct {
	config.CronJob
	schedule config.Schedule
	listed   bool
	saved    state
	// next is zero while no tick is coming.
	next time.Time
	// checking is true while this process runs the job's when command.
	checking bool
}

// New does no I/O.
func New(options Options) *Scheduler {
	s := &Scheduler{Options: options, entries: map[string]*entry{}}
	s.commands, s.kill = context.WithCancel(context.Background())
	return s
}

// Name implements channel.Channel.
func (s *Scheduler) Name() string { return Name }

// Start implements channel.Channel. Jobs can be run by hand from now on, and fire by themselves after Schedule.
func (s *Scheduler) Start(_ context.Context, agent channel.Agent) { s.agent = agent }

// Schedule begins to fire the jobs, with those that are overdue.
func (s *Scheduler) Schedule() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scheduling = true
	_ = s.follow() // poll tries again, and reports it
	for _, e := range s.entries {
		// A run that the last host left may be about to be given up, and should not cost its job the catch-up.
		if s.busy(e) {
			e.next = s.Now().Add(pollInterval).Round(0)
		}
	}
	s.poll()
}

// Poll takes up the config in force and the time that it is, without waiting for the timer.
func (s *Scheduler) Poll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.poll()
}

// Stop implements channel.Channel. The next host reports a when command that it had to kill.
func (s *Scheduler) Stop(ctx context.Context) error {
	s.mu.Lock()
	s.stopped = true
	s.poll()
	s.mu.Unlock()
	grace, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	context.AfterFunc(grace, s.kill)
	s.checks.Wait()
	return nil
}

// Status implements channel.Channel.
func (s *Scheduler) Status() channel.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trouble != nil {
		return channel.Status{State: channel.Degraded, Detail: "jobs wait until the ledger can be written: " + s.trouble.Error()}
	}
	return statusOf(s.Config(), func(job config.CronJob) bool {
		e := s.entries[job.ID]
		return e != nil && e.saved.enabled(job)
	})
}

// Split implements channel.Sender.
func (s *Scheduler) Split(text string) []string { return []string{text} }

// Send implements channel.Sender. It gets the posts that have no chat to go to.
func (s *Scheduler) Send(context.Context, channel.Part) error {
	return &channel.SendError{Permanent: true, Message: noDestination}
}

// The methods below need s.mu.

func (s *Scheduler) poll() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.stopped || !s.scheduling {
		return
	}
	// Without its monotonic reading, which leaves out the time asleep.
	now := s.Now().Round(0)
	err := s.follow()
	wait, waiting := pollInterval, false
	if err == nil {
		for _, id := range slices.Sorted(maps.Keys(s.entries)) {
			e := s.entries[id]
			if failure := s.advance(e, now); failure != nil {
				err = failure
			} else if !e.next.IsZero() {
				wait, waiting = min(wait, e.next.Sub(s.Now().Round(0))), true
			}
		}
	}
	if errors.Is(err, channel.ErrStopping) {
		return
	}
	if err != nil && s.trouble == nil {
		s.Log.Error("cannot record a scheduled tick; it is tried again", "error", err)
	}
	if s.trouble = err; waiting || err != nil {
		s.timer = time.AfterFunc(wait, s.Poll)
	}
}

// follow matches the entries to the config in force.
func (s *Scheduler) follow() error {
	cfg := s.Config()
	if cfg == s.cfg {
		return nil
	}
	keys, err := s.agent.NoteKeys(notePrefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if id := strings.TrimPrefix(key, notePrefix); s.entries[id] == nil {
			e := &entry{ID: id}
			if _, err := s.agent.Note(key, &e.saved); err != nil {
				return err
			}
			s.entries[id] = e
		}
	}
	for _, e := range s.entries {
		e.listed = false
	}
	for _, job := range cfg.CronJobs() {
		if s.entries[job.ID] == nil {
			s.entries[job.ID] = &entry{}
		}
		e := s.entries[job.ID]
		if e.schedule, err = scheduleOf(job); err != nil {
			return fmt.Errorf("job %s: %w", job.ID, err)
		}
		e.CronJob, e.listed = job, true
	}
	s.cfg = cfg
	return nil
}

// commit saves a job's state, and then hands over what it owes. If the save fails, nothing has changed.
func (s *Scheduler) commit(e *entry, next state) error {
	if err := s.save(e, next); err != nil {
		return err
	}
	return s.pay(e)
}

func (s *Scheduler) save(e *entry, next state) error {
	if reflect.DeepEqual(next, e.saved) {
		return nil
	}
	var note any = next
	if reflect.ValueOf(next).IsZero() {
		note = nil
	}
	if err := s.agent.SetNote(notePrefix+e.ID, note); err != nil {
		return fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	e.saved = next
	return nil
}

func (s *Scheduler) pay(e *entry) error {
	for _, owed := range e.saved.Owed {
		if err := s.record(owed); err != nil {
			return err
		}
	}
	paid := e.saved
	paid.Owed = nil
	return s.save(e, paid)
}

// record turns a request that the host refuses into a failure, which the owner hears of.
func (s *Scheduler) record(owed record) (err error) {
	if owed.End == nil {
		_, err = s.agent.Submit(context.Background(), owed.Request)
		if !errors.Is(err, channel.ErrInvalid) && !errors.Is(err, channel.ErrQueueFull) {
			return err
		}
		owed = failed(owed.Request, event.Failed, event.RuntimeError, err.Error())
	}
	if _, err = s.agent.Settle(context.Background(), owed.Request, *owed.End); errors.Is(err, channel.ErrInvalid) {
		s.Log.Error("the ledger refuses a tick", "job", owed.Request.Source, "error", err)
		return nil // trying again would hold up the job for ever
	}
	if err == nil && owed.End.Status != event.Succeeded {
		s.Log.Warn("a tick did not run", "job", owed.Request.Source, "kind", owed.End.FailureKind, "error", owed.End.Error)
	}
	return err
}
