package conversation

import (
	"context"
	"errors"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/store"
)

const (
	storageRetryDelay = 250 * time.Millisecond
	// noticeRetryInterval is the number of commit attempts between two attempts to send the failure notice.
	noticeRetryInterval = 40
)

// retryCommitEnd notifies the sender at once, and blocks the conversation until the ledger has the same outcome.
func (m *Manager) retryCommitEnd(j *job, outcome turn.Outcome, cause error) bool {
	if outcome.Err == nil {
		outcome = turn.Outcome{Err: wrapStorageError(cause)}
	}
	end := m.buildEnd(j.req, outcome)
	m.Log.Error("cannot record the end of a run", "run", j.run.ID, "error", errors.Join(cause, m.Ledger.MarkFailed(j.run.ID)))
	m.mu.Lock()
	j.unrecordedEnd = &end
	m.mu.Unlock()
	journal{m, j}.Publish(end)
	j.notifyDone()
	isNotified := m.Ledger.MarkedNotified(j.run.ID)
	for attempt := 0; ; attempt++ {
		if !isNotified && attempt%noticeRetryInterval == 0 {
			isNotified = m.sendFailureNotice(j, end)
		}
		select {
		case <-time.After(storageRetryDelay):
		case <-m.stopping:
			return false
		}
		if _, err := m.commitEnd(j, outcome, isNotified); err == nil || errors.Is(err, store.ErrEnded) {
			return true
		}
	}
}

// sendFailureNotice bypasses the outbox, which is in the ledger, and reports whether the notice for end was sent.
func (m *Manager) sendFailureNotice(j *job, end event.Finished) bool {
	post := m.buildFinalEntry(j.req, nil, end).Post
	if post == nil || m.SendDirect == nil {
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-m.stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	post.InDoubt = m.Ledger.IsNoticeInDoubt(j.run.ID)
	if m.Ledger.MarkNoticeInDoubt(j.run.ID) != nil {
		post.InDoubt = true // A later send cannot know of this one.
	}
	if !m.SendDirect(ctx, *post) {
		return false
	}
	if err := m.Ledger.MarkNotified(j.run.ID); err != nil {
		m.Log.Warn("a restart may repeat the failure notice of a run", "run", j.run.ID, "error", err)
	}
	return true
}
