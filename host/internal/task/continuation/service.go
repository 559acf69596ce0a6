package continuation

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// pollInterval is the delay after a failure, and between polls of a first delivery attempt, which records no event.
	pollInterval = time.Second
	// maxSleep bounds how late a deadline is noticed after the machine was suspended.
	maxSleep        = time.Minute
	shutdownTimeout = 2 * time.Second
)

// Service runs a host's continuations in one scheduler goroutine, because their limits and order span all records.
// On a local host it opens no port and writes no reply.
type Service struct {
	task.Dependencies
	runner     *task.Runner
	grants     grants
	passSignal task.Signal
	// started is closed once Start has tried to bind the port.
	started   chan struct{}
	status    atomic.Pointer[channel.Status]
	isRunning atomic.Bool

	// listenerMu guards listener and isUnbound, and is locked before mu.
	listenerMu sync.Mutex
	listener   *httpserver.Channel
	isUnbound  bool

	// mu is held from loading a record to saving it.
	mu sync.Mutex
	// open has the continuations that have not ended. It is nil until loadState has run.
	open map[string]*entry
	key  []byte
	// caughtUp is false while a retried delivery may have been missed: at the start, and after a failure.
	caughtUp bool

	updatesMu sync.Mutex
	// runUpdates maps each run that changed since the last pass to whether the owner retried its delivery.
	runUpdates map[string]bool
}

// NewService registers the continuation kind with runner.
func NewService(runner *task.Runner) *Service {
	s := &Service{
		Dependencies: runner.Dependencies, runner: runner,
		grants: newGrants(), passSignal: task.NewSignal(), started: make(chan struct{}), runUpdates: map[string]bool{},
	}
	s.status.Store(&channel.Status{State: channel.Disabled})
	runner.Register(task.Kind{Name: Kind, Cancel: s.cancelTask, Report: getReport, Prune: s.pruneRecords})
	return s
}

// Start opens the port and starts the scheduler, if the config enables continuations.
func (s *Service) Start() {
	defer close(s.started)
	if s.IsLocal {
		s.status.Store(&channel.Status{State: channel.Disabled, Detail: "the agent is running only for one command; `mono-agent start` keeps it up"})
	}
	s.applyConfig()
}

// HandleReload applies the current config.
func (s *Service) HandleReload() {
	<-s.started // A resumed run can reload before Start.
	s.applyConfig()
}

// isInUse remains true after a reload disables continuations, so that accepted results are still answered.
func (s *Service) isInUse() bool { return !s.IsLocal && (s.isRunning.Load() || On(s.GetConfig())) }

func (s *Service) applyConfig() {
	if !s.isInUse() {
		return
	}
	s.updateListener()
	if !s.isRunning.Swap(true) {
		s.runner.Go(s.runScheduler)
	}
	s.passSignal.Notify()
}

// GetListenerStatus returns the state of the port. Detail is empty unless there is a problem.
func (s *Service) GetListenerStatus() channel.Status { return *s.status.Load() }

// ListNotices returns the listener's problem, if it has one, for client.Info.
func (s *Service) ListNotices() []string {
	if cause := s.GetListenerStatus().Detail; cause != "" && !s.IsLocal {
		return []string{"Continuations: " + cause}
	}
	return nil
}

// Health describes the service.
func (s *Service) Health() (client.ContinuationHealth, error) {
	health, err := Health(s.GetConfig(), s.Ledger.Reader, s.GetListenerStatus())
	if waitingCount := health.Counts[resultReceived]; waitingCount > 0 {
		if budgetErr := s.CheckDailyBudget(); budgetErr != nil {
			health.Status = "degraded"
			health.Problems = append(health.Problems, fmt.Sprintf("%d cannot be answered yet: %v", waitingCount, budgetErr))
		}
	}
	return health, err
}

func (s *Service) updateListener() {
	s.listenerMu.Lock()
	defer s.listenerMu.Unlock()
	planned := site(s.GetConfig())
	planned.Handler, planned.Refuse = func(channel.Agent) http.Handler { return s.handler() }, refuseStranger
	if s.listener == nil {
		s.listener = httpserver.New(block, planned, s.Log)
	}
	err := s.listener.Replace(planned)
	status := s.listener.Status()
	if s.isUnbound = err != nil; s.isUnbound {
		status.Detail = err.Error()
	}
	if before := s.status.Swap(&status); status.Detail != "" && status.Detail != before.Detail {
		s.Log.Error("the continuations port is not open", "cause", status.Detail)
	}
}

func (s *Service) runScheduler(ctx context.Context) {
	for {
		delay, err := s.pass(ctx)
		if err != nil && ctx.Err() == nil {
			s.Log.Error("cannot advance the continuations", "error", err)
		}
		s.listenerMu.Lock()
		isUnbound := s.isUnbound
		s.listenerMu.Unlock()
		if isUnbound {
			s.updateListener()
		}
		if isUnbound || err != nil {
			delay = min(delay, pollInterval)
		}
		select {
		case <-s.passSignal:
		case <-time.After(delay):
		case <-ctx.Done():
			shutdownContext, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
			_ = s.listener.Stop(shutdownContext) // It always returns nil.
			cancel()
			return
		}
	}
}

// HandleCommit schedules a pass if committed ends a run or changes its delivery. It does not block.
func (s *Service) HandleCommit(committed event.Event) {
	if !s.isRunning.Load() {
		return
	}
	switch committed.Fact.(type) {
	case event.Finished, event.DeliveryEnded, event.DeliveryRetried:
		_, isRetry := committed.Fact.(event.DeliveryRetried)
		s.updatesMu.Lock()
		s.runUpdates[committed.RunID] = isRetry || s.runUpdates[committed.RunID]
		s.updatesMu.Unlock()
		s.passSignal.Notify()
	}
}

// withLock calls action with s.mu held and s.open and s.key loaded.
func (s *Service) withLock(action func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		if err := s.loadState(); err != nil {
			return err
		}
	}
	return action()
}

func (s *Service) loadState() (err error) {
	if s.key, err = ledgerKey(s.Ledger); err != nil {
		return err
	}
	open := map[string]*entry{}
	err = task.Scan(s.Ledger.Reader, store.TaskFilter{Kind: Kind, Active: true}, func(r *record) error {
		open[r.ID] = entryOf(r)
		return nil
	})
	if err == nil {
		s.open = open
	}
	return err
}

// saveRecord also updates s.open and schedules a pass. It requires s.mu.
func (s *Service) saveRecord(r *record) error {
	if err := s.runner.Save(r); err != nil {
		return fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	if delete(s.open, r.ID); r.EndedAt.IsZero() {
		s.open[r.ID] = entryOf(r)
	}
	s.passSignal.Notify()
	return nil
}
