package job

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const (
	budgetPollInterval = time.Second
	// failureCooldown limits the failure notices that a monitor causes while the model is down or the budget is exhausted.
	failureCooldown = time.Hour
	maxBatchDelay   = 5 * time.Minute
)

// canWake reports whether anyone would see a turn that the host starts in a request's conversation.
func (m *Manager) canWake(req event.Request) bool {
	return !m.IsLocal && req.Parent == nil && (req.DeliverTo != nil || req.Channel == "tui" || req.Channel == "web")
}

// notifyAndEnd submits r.Notice and then saves the task as ended. If the host stops first, the next host does both.
func (m *Manager) notifyAndEnd(r record) {
	if r.Notice != "" {
		req := task.NewRequest(r.Origin, r.Task, "end", r.Notice)
		req.Cause.MayBeQuiet = r.Kind == event.MonitorKind || r.State == cancelledByOwner.state
		if _, err := m.submitWithRetry(m.runner.Context(), req); errors.Is(err, channel.ErrInvalid) {
			m.Log.Error("cannot tell a conversation that its "+r.Kind+" ended", "id", r.ID, "error", err)
			r.Summary += "; its conversation could not be told"
		} else if err != nil {
			return
		}
		r.Notice, r.EndedAt = "", m.Now().UTC()
		if r.Kind == event.MonitorKind {
			r.Batches++
		}
	}
	if err := task.RetryPolicy.Do(m.runner.Context(), func() error { return m.runner.Save(r) }); err == nil {
		m.runner.RequestPrune(r.Kind)
	}
}

// submitWithRetry fails only if ctx ends or req is invalid.
func (m *Manager) submitWithRetry(ctx context.Context, req event.Request) (run event.Run, err error) {
	err = task.RetryPolicy.Do(ctx, func() (err error) {
		if run, err = m.runner.Submit(ctx, req); errors.Is(err, channel.ErrInvalid) {
			return retry.Permanent(err)
		}
		return err
	})
	return run, err
}

// relayBatches submits a monitor's lines as turns, one at a time, until its command ends.
// It backs off while the turns fail, because each failed turn still grows the history.
func (m *Manager) relayBatches(c *command) {
	coalesce := millis(c.cfg.Monitors.CoalesceMs)
	backoff := retry.Policy{InitialDelay: coalesce + time.Millisecond, MaxDelay: max(coalesce, maxBatchDelay)}
	for failureCount := 0; ; {
		select {
		case <-c.lines.arrived:
		case <-c.ctx.Done():
		}
		if !retry.Sleep(c.ctx, backoff.ComputeDelay(failureCount)) {
			return
		}
		next := c.lines.take()
		if len(next.lines) == 0 {
			continue
		}
		r := c.record
		r.Batches, r.DroppedLines = r.Batches+1, r.DroppedLines+next.dropped
		m.saveOrLog(r)
		run, err := m.submitWithRetry(c.ctx, r.batchRequest(next))
		if err != nil {
			c.lines.putBack(next)
			continue
		}
		c.record, c.lastBatchRunID = r, run.ID
		run, _ = m.GetAgent().Wait(c.ctx, run.ID) // The next batch follows that run, whatever its outcome.
		if run.FailureKind == event.BudgetExceeded {
			m.waitForBudget(c.ctx)
		}
		if run.Status == event.Failed {
			failureCount++
		} else {
			failureCount = 0
		}
	}
}

// waitForBudget returns when the daily budget allows a model call or ctx ends. Meanwhile a monitor's lines form one batch.
func (m *Manager) waitForBudget(ctx context.Context) {
	for m.CheckDailyBudget() != nil {
		if !retry.Sleep(ctx, budgetPollInterval) {
			return
		}
	}
}

func (r record) batchRequest(b batch) event.Request {
	notice := r.batchNotice(b)
	req := task.NewRequest(r.Origin, r.Task, strconv.Itoa(notice.Seq), jsonutil.Format(notice))
	req.Cause.MayBeQuiet = true
	if to := req.DeliverTo; to != nil && to.Failures == nil {
		to.Failures = &event.FailureNotices{CooldownMs: failureCooldown.Milliseconds()}
	}
	return req
}
