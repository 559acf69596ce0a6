package conversation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// Submit implements channel.Agent.
func (m *Manager) Submit(_ context.Context, req event.Request) (event.Run, error) {
	if err := m.normalizeExternalRequest(&req); err != nil {
		return event.Run{}, err
	}
	return m.acceptRequest(req)
}

// acceptRequest commits req and queues its job. For a duplicate, it returns the original run.
func (m *Manager) acceptRequest(req event.Request) (event.Run, error) {
	unlock := m.lockAdmission(req.ConversationID)
	defer unlock()
	// A duplicate is answered even when the queues would reject a new request.
	if original, err := m.Ledger.Repeat(req); !errors.Is(err, store.ErrNotFound) {
		m.resumeJob(original.ID)
		return original, err
	}
	req, err := m.resolveAudience(req)
	if err != nil {
		return event.Run{}, err
	}
	j, err := m.reserveJob(req)
	if err != nil {
		return event.Run{}, err
	}
	// A run that already has a slot starts in the commit that accepts it, which saves an fsync.
	var startFacts []event.Fact
	if j.start == startRecorded {
		startFacts = m.buildStartFacts(req, m.Now())
	}
	run, err := m.Ledger.Accept(req, m.GetHistoryID(req.ConversationID), startFacts...)

	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.decrementActiveCount()
	if err != nil || run.ID != req.ID {
		m.dequeue(j)
		return run, m.translateAcceptError(err)
	}
	j.markAccepted(run)
	m.startWorkers(req.ConversationID)
	return run, nil
}

// reserveJob queues a job for req before the commit, so that the limits hold and a duplicate finds a job to wait for.
func (m *Manager) reserveJob(req event.Request) (*job, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.checkAdmission(req); err != nil {
		return nil, err
	}
	j := newJob(req)
	if req.Parent != nil && !m.attachToParent(j) {
		return nil, fmt.Errorf("%w: run %s cannot start a subagent", channel.ErrInvalid, req.Parent.RunID)
	}
	m.enqueue(j)
	if len(m.queues[req.ConversationID]) == 1 && req.Parent == nil {
		m.requestSlot(j)
	}
	if isClosed(j.slotGranted) {
		j.start = startRecorded
	}
	m.activeCount++
	return j, nil
}

func (m *Manager) lockAdmission(conversationID string) (unlock func()) {
	lock := &m.admissionLocks[crc32.ChecksumIEEE([]byte(conversationID))%uint32(len(m.admissionLocks))]
	lock.Lock()
	return lock.Unlock
}

// WhileIdle calls action while conversationID can accept no request.
// If the conversation has an unfinished run, it returns channel.ErrBusy and does not call action.
func (m *Manager) WhileIdle(conversationID string, action func() error) error {
	unlock := m.lockAdmission(conversationID)
	defer unlock()
	m.mu.Lock()
	unfinishedCount := len(m.queues[conversationID])
	m.mu.Unlock()
	if unfinishedCount > 0 {
		return fmt.Errorf("%w with %d unfinished runs; try again when they have ended", channel.ErrBusy, unfinishedCount)
	}
	return action()
}

// normalizeExternalRequest is normalizeRequest for a request from a channel, which must not be a subagent's.
func (m *Manager) normalizeExternalRequest(req *event.Request) error {
	if req.Parent != nil || req.Channel == event.Subagent || strings.HasPrefix(req.ConversationID, event.Subagent+":") {
		return fmt.Errorf("%w: only the Agent tool can set a parent, use the channel %s, or write to a subagent's conversation", channel.ErrInvalid, event.Subagent)
	}
	return m.normalizeRequest(req)
}

// normalizeRequest assigns req.ID, validates req and redacts secrets.
func (m *Manager) normalizeRequest(req *event.Request) error {
	req.ID = cmp.Or(req.ID, uuid.New().String())
	if err := m.validateRequest(req); err != nil {
		return fmt.Errorf("%w: %w", channel.ErrInvalid, err)
	}
	req.Text = m.Redactor.Text(req.Text)
	req.Background = m.Redactor.Text(req.Background)
	req.Metadata = m.Redactor.JSON(req.Metadata)
	return nil
}

// Settle implements channel.Agent.
func (m *Manager) Settle(ctx context.Context, req event.Request, end event.Finished) (event.Run, error) {
	if err := m.normalizeExternalRequest(&req); err != nil {
		return event.Run{}, err
	}
	if m.isStopping() {
		return event.Run{}, errStopping
	}
	end.Status = cmp.Or(end.Status, event.Succeeded)
	if !end.Status.Ended() {
		return event.Run{}, fmt.Errorf("%w: %s is not a final status", channel.ErrInvalid, end.Status)
	}
	resolved, err := m.resolveAudience(req)
	if err != nil {
		return event.Run{}, err
	}
	// This run calls no model and reads no history, so it is never moved to another conversation.
	if resolved.ConversationID == req.ConversationID {
		req = resolved
	}
	end.Text = m.Redactor.Text(end.Text)
	end.Error = m.Redactor.Text(end.Error)
	end.Delivery = selectDelivery(req, end)
	run, err := m.Ledger.AcceptWith(req, m.GetHistoryID(req.ConversationID), m.buildFinalEntry(req, nil, end))
	if err != nil {
		return run, m.translateAcceptError(err)
	}
	return m.Run(ctx, run.ID)
}

func (m *Manager) translateAcceptError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrIDTaken):
		return fmt.Errorf("%w: %w", channel.ErrInvalid, err)
	}
	m.Log.Error("request refused", "error", err)
	return wrapStorageError(err)
}

// wrapStorageError returns nil if err is nil.
func wrapStorageError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", channel.ErrStorage, err)
}
