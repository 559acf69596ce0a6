package task

import (
	"context"
	"errors"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// RetryTurn is the DeferredHandler that submits runID's request again once the daily budget allows a model call.
func (r *Runner) RetryTurn(ctx context.Context, runID string, _ DeferredItem) error {
	if err := r.CheckDailyBudget(); err != nil {
		return err
	}
	req, err := r.Ledger.Request(runID)
	if err == nil {
		req.ID, req.DedupeKey = "", "retry/"+runID
		_, err = r.Submit(ctx, req)
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, channel.ErrInvalid) {
		r.Log.Warn("a task's turn cannot be retried", "run", runID, "error", err)
		return nil
	}
	return err
}

// ObserveEvent requests a retry after a run that the budget refused, because that run may have added an item. It does not block.
func (q *DeferredQueue) ObserveEvent(recorded event.Event) {
	if outcome, ok := recorded.Fact.(event.Finished); ok && outcome.FailureKind == event.BudgetExceeded {
		q.RequestRetry()
	}
}
