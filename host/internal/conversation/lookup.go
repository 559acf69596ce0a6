package conversation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// TranslateNotFound converts store.ErrNotFound to channel.ErrNotFound, and returns any other error unchanged.
func TranslateNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w: no run has that id", channel.ErrNotFound)
	}
	return err
}

// Run implements channel.Agent.
func (m *Manager) Run(_ context.Context, id string) (event.Run, error) {
	m.mu.Lock()
	var end *event.Finished
	if j := m.jobs[id]; j != nil {
		end = j.unrecordedEnd
	}
	m.mu.Unlock()

	run, err := m.Ledger.Run(id)
	if err == nil && end != nil && !run.Status.Ended() {
		run.Status = end.Status
		run.FailureKind = end.FailureKind
		run.Error = end.Error
		run.Delivery = end.Delivery
		run.CompletedAt = m.Now().UTC()
	}
	return run, TranslateNotFound(err)
}

// Repeat implements channel.Agent.
func (m *Manager) Repeat(_ context.Context, req event.Request) (event.Run, error) {
	run, err := m.Ledger.Repeat(req)
	return run, TranslateNotFound(err)
}

// Request implements channel.Agent.
func (m *Manager) Request(_ context.Context, id string) (event.Request, error) {
	req, err := m.Ledger.Request(id)
	return req, TranslateNotFound(err)
}

// Unfinished implements channel.Agent.
func (m *Manager) Unfinished(_ context.Context, channelName string) []event.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	var requests []event.Request
	for _, j := range m.listJobs() {
		if j.state != stateReserved && j.req.Channel == channelName {
			requests = append(requests, j.req)
		}
	}
	return requests
}

// CountRuns counts the unfinished runs. It omits a parent that waits for its children, which are counted instead.
func (m *Manager) CountRuns() (runningCount, queuedCount int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.jobs {
		switch {
		case slices.ContainsFunc(j.children, m.isActiveChild):
		case j.state == stateRunning, j.state == stateFinishing:
			runningCount++
		default:
			queuedCount++
		}
	}
	return runningCount, queuedCount
}

// GetHistoryID returns the ID of the current history of conversationID, which has a date suffix under daily rollover.
func (m *Manager) GetHistoryID(conversationID string) string {
	settings := m.settings.Load()
	if settings.Session.Rollover != "daily" {
		return conversationID
	}
	return conversationID + "#" + m.Now().In(settings.Location).Format(time.DateOnly)
}

// ClearConversation implements channel.Agent.
func (m *Manager) ClearConversation(_ context.Context, conversationID string) error {
	return wrapStorageError(m.Ledger.ClearSession(m.GetHistoryID(conversationID)))
}
