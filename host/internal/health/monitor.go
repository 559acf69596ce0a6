// Package health is the host's one source of problems that make an agent degraded, and notifies the owner of each once.
package health

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// minCheckInterval coalesces the checks that a burst of events requests.
	minCheckInterval = 250 * time.Millisecond
	// recheckInterval applies only while there is a problem or a failing send. A healthy idle host has no timer.
	recheckInterval = 10 * time.Second
)

// Options holds a Monitor's dependencies. Its functions return values for the config in force.
type Options struct {
	Ledger *store.Ledger
	Config func() *config.Config
	// CheckPrimary returns why every call on the primary route must fail, such as a missing key. It uses no network.
	CheckPrimary func() error
	// Spend returns today's usage, and the current time in the budget's time zone.
	Spend func() (store.Spend, time.Time, error)
	// Enqueue records req as a finished run, and puts end.Text in the outbox in the same commit.
	Enqueue func(ctx context.Context, req event.Request, end event.Finished) (event.Run, error)
	// Sender is used only for a storage problem whose notice the ledger cannot store.
	Sender func(channelName string) (channel.Sender, error)
	// Publish receives an event.HealthChanged when a problem starts or clears.
	Publish func(...event.Event)
	// Local is a host with no channels. It records state and notifies nobody.
	Local    bool
	Now      func() time.Time
	Redactor secret.Redactor
	Log      *slog.Logger
}

// Monitor is safe for concurrent use.
type Monitor struct {
	Options
	checkRequests chan struct{}

	// mu is never held across I/O, because the ledger's writer acquires it.
	mu    sync.Mutex
	state state
	// isDirty is true while state differs from the stored note.
	isDirty    bool
	writeError error
	// sendErrors maps a conversation id to the error of its last failed send.
	sendErrors map[string]string
}

// problem is a client.Problem with the data that notification needs.
type problem struct {
	client.Problem
	// key identifies an episode: the owner is notified again only after the key has been absent from a check.
	key string
	// excludedChat is not notified.
	excludedChat string
	// quotedRunID is the run whose text is in Fix, if any. Erasing that run erases the notice and the log line.
	quotedRunID string
}

// NewMonitor loads the state that an earlier host stored. It calls none of the functions in options but Now.
func NewMonitor(ctx context.Context, options Options) *Monitor {
	m := &Monitor{Options: options, checkRequests: make(chan struct{}, 1), sendErrors: map[string]string{}}
	m.loadState()
	if _, wasDamaged := m.state.Episodes[client.ProblemDatabase]; wasDamaged {
		_ = m.Ledger.CheckIntegrity(ctx) // corruption that remains is recorded for Ledger.Damage
	}
	return m
}

// ListProblems returns the current problems, most severe first.
func (m *Monitor) ListProblems(ctx context.Context) []client.Problem {
	probeErr := m.probePrimary(ctx)
	problems := m.collectProblems(probeErr)
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(problems) > 0 || len(m.state.Episodes) > 0 || m.isDirty {
		m.RequestCheck()
	}
	var result []client.Problem
	for _, current := range problems {
		current.Since = m.state.Episodes[current.key].Since
		result = append(result, current.Problem)
	}
	return result
}

// collectProblems reports a non-nil probeErr as a problem of the primary route, unless that route has one already.
func (m *Monitor) collectProblems(probeErr error) []problem {
	cfg := m.Config()
	problems := m.checkDisk(cfg)
	problems = append(problems, m.checkRoutes(cfg, probeErr)...)
	problems = append(problems, m.checkBudget(cfg)...)
	problems = append(problems, m.checkOutbox()...)
	problems = append(problems, m.checkRefusals(cfg)...)
	// The queries above can be the first to meet corruption.
	problems = append(m.checkDatabase(), problems...)
	for i := range problems {
		problems[i].Cause = m.Redactor.Text(problems[i].Cause)
		problems[i].Fix = m.Redactor.Text(problems[i].Fix)
	}
	return problems
}

// RequestCheck makes Run check soon. It does not block.
func (m *Monitor) RequestCheck() {
	select {
	case m.checkRequests <- struct{}{}:
	default:
	}
}

// ObserveEvent runs on the ledger's writer, so it does no I/O.
func (m *Monitor) ObserveEvent(recorded event.Event) {
	switch fact := recorded.Fact.(type) {
	case event.ModelFailed:
		m.recordRouteFailure(fact)
	case event.ModelReplied:
		m.recordRouteSuccess(fact.Route)
	case event.ModelConsulted:
		m.recordRouteSuccess(fact.Route)
	case event.Finished, event.DeliveryEnded:
	default:
		return
	}
	m.RequestCheck()
}

// Run checks at start and on request until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	defer func() {
		if err := m.saveState(); err != nil {
			m.Log.Warn("cannot store the health state", "error", err)
		}
	}()
	for {
		var recheck <-chan time.Time
		if needsRecheck := m.runCheck(ctx); needsRecheck {
			recheck = time.After(recheckInterval)
		}
		if !retry.Sleep(ctx, minCheckInterval) {
			return
		}
		select {
		case <-m.checkRequests:
		case <-recheck:
		case <-ctx.Done():
			return
		}
	}
}

// runCheck updates the episodes and sends the notices that are due. It reports whether a later check could differ without an event.
func (m *Monitor) runCheck(ctx context.Context) bool {
	if m.hasRouteFailures() {
		_ = m.probePrimary(ctx) // only its effect on the recorded failure matters here
	}
	m.probeLedger()
	problems := m.collectProblems(nil)
	m.updateEpisodes(problems)
	// An episode is stored before its notice, because its start time is part of the notice's dedupe key.
	saveErr := m.saveState()
	if !m.Local {
		for _, current := range problems {
			m.notifyOwners(ctx, current, saveErr)
		}
		saveErr = m.saveState()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(problems) > 0 || len(m.sendErrors) > 0 || saveErr != nil
}
