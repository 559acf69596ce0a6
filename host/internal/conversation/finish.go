package conversation

import (
	"errors"
	"maps"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/turn"
)

// finishJob commits the last facts, the outcome and the outgoing message in one transaction. It reports whether the run has ended.
func (m *Manager) finishJob(j *job, outcome turn.Outcome) bool {
	if errors.Is(outcome.Err, errSuspended) {
		return false
	}
	m.beginEnding(j)
	end, err := m.commitEnd(j, outcome, outcome.Err != nil && m.Ledger.MarkedNotified(j.run.ID))
	if err != nil {
		return m.retryCommitEnd(j, outcome, err)
	}
	if end.Status == event.Succeeded || end.Status == event.Cancelled {
		m.Log.Debug("run ended", "run", j.run.ID, "status", end.Status)
	} else {
		m.Log.Warn("run "+string(end.Status), "run", j.run.ID, "channel", j.req.Channel, "kind", end.FailureKind, "error", end.Error)
	}
	return true
}

// commitEnd records outcome. If isNotified, the sender already has the failure notice, and none is posted.
func (m *Manager) commitEnd(j *job, outcome turn.Outcome, isNotified bool) (event.Finished, error) {
	end := m.buildEnd(j.req, outcome)
	willRetry := m.shouldRetryAfterBudget(j.req, end)
	if willRetry {
		end.Error += ". This turn is retried when the budget allows"
	}
	entry := m.buildFinalEntry(j.req, outcome.Facts, end)
	if willRetry {
		notes := map[string]any{task.BuildDeferredKey(task.DeferredTurn, j.req.ID): task.DeferredItem{}}
		maps.Copy(notes, entry.Notes)
		entry.Notes = notes
	}
	if isNotified {
		entry.Post = nil
	}
	if entry.Post != nil && outcome.Err != nil {
		entry.Post.InDoubt = m.Ledger.IsNoticeInDoubt(j.run.ID)
	}
	_, err := m.Ledger.Append(entry)
	if err == nil && end.Status != event.Succeeded {
		m.Ledger.Unmark(j.run.ID)
	}
	return end, err
}

func (m *Manager) buildEnd(req event.Request, outcome turn.Outcome) event.Finished {
	end := event.Finished{Status: event.Succeeded, Text: outcome.Answer, IntermediateText: outcome.IntermediateText, Files: outcome.Files}
	if outcome.Err != nil {
		end = m.buildFailedEnd(outcome)
	}
	end.Delivery = selectDelivery(req, end)
	return end
}

func (m *Manager) buildFailedEnd(outcome turn.Outcome) event.Finished {
	end := event.Finished{Status: event.Failed, FailureKind: event.RuntimeError, Error: m.Redactor.Text(outcome.Err.Error()), Partial: outcome.Partial, IntermediateText: outcome.IntermediateText}
	if failure, ok := errors.AsType[*turn.Failure](outcome.Err); ok {
		end.FailureKind = failure.Kind
		end.Withdrawn = failure.Withdrawn
	} else if errors.Is(outcome.Err, channel.ErrStorage) {
		end.FailureKind = event.StorageFailure
	}
	switch end.FailureKind {
	case event.CancelledByUser:
		end.Status = event.Cancelled
	case event.ProcessDeath, event.Timeout:
		end.Status = event.Interrupted
	}
	return end
}

// shouldRetryAfterBudget reports whether req is the turn of a job or monitor that the daily budget stopped before any tool call.
// A turn that has called a tool is not repeated, since that could repeat its effects.
func (m *Manager) shouldRetryAfterBudget(req event.Request, end event.Finished) bool {
	if end.FailureKind != event.BudgetExceeded || req.Cause == nil || req.Parent != nil {
		return false
	}
	if req.Cause.Kind != event.JobKind && req.Cause.Kind != event.MonitorKind {
		return false
	}
	run, err := m.Ledger.Run(req.ID)
	return err == nil && run.ToolCalls == 0 && m.settings.Load().CheckDailyBudget() != nil
}
