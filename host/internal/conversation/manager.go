// Package conversation schedules requests and runs each to completion: in order within a conversation,
// concurrently across conversations, and across restarts.
package conversation

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

// Turns executes the turn of a run.
type Turns interface {
	Run(ctx context.Context, run event.Run, req event.Request, journal turn.Journal) turn.Outcome
}

// Options holds the dependencies of a Manager.
type Options struct {
	Ledger *store.Ledger
	Turns  Turns
	// Publish sends transient events to subscribers.
	Publish  func(...event.Event)
	Now      func() time.Time
	Redactor secret.Redactor
	Log      *slog.Logger
	// SendDirect sends a notice while the ledger cannot be written, and reports whether it was sent. It may be nil.
	SendDirect func(context.Context, store.Post) bool
}

// Settings holds the configuration that a reload can replace.
type Settings struct {
	Concurrency config.Concurrency
	Session     config.Session
	Location    *time.Location
	// Check returns an error if a request's model or permission mode is invalid.
	Check func(event.Request) error
	// ResolveAudience returns a request with its Audience set, or the error that rejects it.
	ResolveAudience func(event.Request) (event.Request, error)
	// CheckDailyBudget returns an error while the daily budget is exhausted.
	CheckDailyBudget func() error
	// Annotate returns the context that the host adds to text, such as a skill that it names.
	Annotate func(text string) string
}

// Manager implements most of channel.Runs.
type Manager struct {
	Options
	settings atomic.Pointer[Settings]
	// admissionLocks give the requests of a conversation the same order in the ledger as in its queue.
	admissionLocks [256]sync.Mutex
	// stopping is closed when no more runs may be accepted or started.
	stopping chan struct{}
	workers  sync.WaitGroup

	mu sync.Mutex
	// jobs is keyed by run ID, queues by conversation ID, and pools by channel name.
	jobs   map[string]*job
	queues map[string][]*job
	pools  map[string]*slotPool
	// activeCount counts reservations and workers. idle is signalled when it reaches zero.
	activeCount int
	idle        chan struct{}
}

// NewManager queues the runs that the previous host left unfinished. They wait for Resume,
// or for a new request in their conversation.
func NewManager(options Options, settings Settings) (*Manager, error) {
	m := &Manager{
		Options: options, stopping: make(chan struct{}), idle: make(chan struct{}, 1),
		jobs: map[string]*job{}, queues: map[string][]*job{}, pools: map[string]*slotPool{},
	}
	m.settings.Store(&settings)
	unfinished, err := m.Ledger.Unfinished()
	if err != nil {
		return nil, fmt.Errorf("read the unfinished runs: %w", err)
	}
	for _, stored := range unfinished {
		m.Redactor.Learn(secret.InVariables(stored.Request.Env)...)
		j := newJob(stored.Request)
		j.markAccepted(stored.Run)
		if j.run.Status == event.Running {
			j.start = startResumed
		}
		if m.Ledger.MarkedFailed(j.run.ID) {
			j.cancel(errUnrecorded)
		}
		if j.req.Parent != nil && !m.attachToParent(j) {
			j.cancel(errOrphaned)
		}
		m.enqueue(j)
	}
	return m, nil
}

// Configure applies settings to the runs that start from now on.
func (m *Manager) Configure(settings Settings) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings.Store(&settings)
	for _, pool := range m.pools {
		m.grantSlots(pool)
	}
}

// Resume continues every unfinished run.
func (m *Manager) Resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.listJobs() {
		m.startWorkers(j.req.ConversationID)
	}
}

// Continue resumes the conversation of the unfinished run id, without waiting for the run.
func (m *Manager) Continue(id string) { m.resumeJob(id) }

// resumeJob is Continue. It returns nil if the run has ended.
func (m *Manager) resumeJob(id string) *job {
	m.mu.Lock()
	defer m.mu.Unlock()
	j := m.jobs[id]
	if j == nil {
		return nil
	}
	m.startWorkers(j.req.ConversationID)
	if j.state == stateHeld && m.jobs[j.req.Parent.RunID] != nil { // Only its parent can release it.
		m.startWorkers(m.jobs[j.req.Parent.RunID].req.ConversationID)
	}
	return j
}

// Wait implements channel.Agent.
func (m *Manager) Wait(ctx context.Context, id string) (event.Run, error) {
	if j := m.resumeJob(id); j != nil {
		select {
		case <-j.done:
		case <-ctx.Done():
			return event.Run{}, context.Cause(ctx)
		}
	}
	run, err := m.Run(ctx, id)
	if err == nil && !run.Status.Ended() {
		return run, fmt.Errorf("%w; run %s continues when it starts again", channel.ErrStopping, id)
	}
	return run, err
}

// Cancel implements channel.Agent.
func (m *Manager) Cancel(ctx context.Context, id string) (event.Run, error) {
	m.mu.Lock()
	if j := m.jobs[id]; j != nil {
		j.cancel(errCancelled)
	}
	m.mu.Unlock()
	return m.Wait(ctx, id)
}

// CancelConversation cancels every unfinished run of conversationID, and waits for their outcomes.
func (m *Manager) CancelConversation(ctx context.Context, conversationID string) ([]event.Run, error) {
	m.mu.Lock()
	queue := slices.DeleteFunc(slices.Clone(m.queues[conversationID]), func(j *job) bool { return j.state == stateReserved })
	// In reverse order, so that cancelling a run does not start the next.
	for _, j := range slices.Backward(queue) {
		j.cancel(errCancelled)
	}
	m.mu.Unlock()
	runs := []event.Run{}
	for _, j := range queue {
		run, err := m.Wait(ctx, j.req.ID)
		if err != nil {
			return runs, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// Drain waits until no run is active, and then rejects new requests. It returns early when ctx ends.
func (m *Manager) Drain(ctx context.Context) {
	for !m.stopIfIdle() {
		select {
		case <-m.idle:
		case <-ctx.Done():
			return
		}
	}
}

func (m *Manager) stopIfIdle() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.activeCount == 0 {
		m.beginStop()
	}
	return m.activeCount == 0
}

// Stop rejects new requests, and suspends the turns that are still running when ctx ends. The next host resumes them.
func (m *Manager) Stop(ctx context.Context) {
	m.mu.Lock()
	m.beginStop()
	m.mu.Unlock()
	m.Drain(ctx)

	m.mu.Lock()
	for _, j := range m.jobs {
		j.cancel(errSuspended)
		if !j.state.hasWorker() {
			j.notifyDone()
		}
	}
	m.mu.Unlock()
	m.workers.Wait()
}

// beginStop requires m.mu.
func (m *Manager) beginStop() {
	if !m.isStopping() {
		close(m.stopping)
	}
}

func (m *Manager) isStopping() bool { return isClosed(m.stopping) }
