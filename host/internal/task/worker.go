package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/store"
)

// RetryPolicy is the backoff after a temporary error, such as a full disk or queue.
var RetryPolicy = retry.Policy{InitialDelay: time.Second, MaxDelay: 2 * time.Second}

var errCancelled = errors.New("the task was cancelled")

// worker is the goroutine that calls Kind.Step for one task.
type worker struct {
	cancel context.CancelCauseFunc
	// shouldRestart records a Launch that arrived while the worker ran. Runner.mu guards it.
	shouldRestart bool
	// done is closed after err is set. err is nil if the task has ended or was deleted.
	done chan struct{}
	err  error
}

// Launch makes sure that a worker reads the saved task id and runs it to its end. It does not block.
func (r *Runner) Launch(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if current := r.workers[id]; current != nil {
		current.shouldRestart = true // It may have read an ended row just before the caller reopened the task.
		return
	}
	r.startWorker(id, nil)
}

// startWorker requires r.mu. A non-nil cause cancels the worker's context before its first step.
func (r *Runner) startWorker(id string, cause error) *worker {
	ctx, cancel := context.WithCancelCause(r.ctx)
	w := &worker{cancel: cancel, done: make(chan struct{})}
	if cause != nil {
		cancel(cause)
	}
	if w.err = context.Cause(r.ctx); w.err != nil {
		close(w.done)
		return w
	}
	r.workers[id] = w
	r.goroutines.Go(func() {
		defer cancel(nil)
		w.err = r.runWorker(ctx, id)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.workers, id)
		close(w.done)
		if w.shouldRestart {
			r.startWorker(id, nil)
		}
	})
	return w
}

// runWorker logs only the first of consecutive errors.
func (r *Runner) runWorker(ctx context.Context, id string) error {
	for failureCount := 0; r.ctx.Err() == nil; {
		wasCancelled := ctx.Err() != nil
		isDone, err := r.runStep(ctx, id, wasCancelled)
		switch {
		case isDone, errors.Is(err, channel.ErrStopping):
			return err
		case errors.Is(err, ErrDamaged):
			r.Log.Error("cannot run a task", "task", id, "error", err)
			return err
		case err == nil, !wasCancelled && ctx.Err() != nil:
			failureCount = 0
			continue
		case failureCount == 0:
			r.Log.Error("a task step failed and will be retried", "task", id, "error", err)
		}
		sleepContext := ctx
		if wasCancelled {
			sleepContext = r.ctx
		}
		retry.Sleep(sleepContext, RetryPolicy.ComputeDelay(failureCount))
		failureCount++
	}
	return channel.ErrStopping
}

// runStep starts from the stored row, so a retry and a restart follow the same path.
func (r *Runner) runStep(ctx context.Context, id string, isCancelled bool) (isDone bool, _ error) {
	stored, err := r.Ledger.Task(id)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && !stored.EndedAt.IsZero():
		return true, nil
	case err != nil:
		return false, err
	case !isCancelled:
		return false, r.getKind(stored.Kind).Step(ctx, stored)
	case !errors.Is(context.Cause(ctx), errCancelled):
		return false, context.Cause(ctx)
	}
	err = r.getKind(stored.Kind).Cancel(r.ctx, stored)
	return err == nil, err
}

// cancelWorker waits until task's worker has called Kind.Cancel. If ctx ends first, the cancellation still proceeds.
func (r *Runner) cancelWorker(ctx context.Context, task event.Task) error {
	r.mu.Lock()
	w := r.workers[task.ID]
	if w == nil {
		w = r.startWorker(task.ID, errCancelled)
	}
	w.cancel(errCancelled)
	r.mu.Unlock()
	select {
	case <-w.done:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if errors.Is(w.err, channel.ErrStopping) {
		return fmt.Errorf("%w; cancel the %s again when it is back", channel.ErrStopping, task.Kind)
	}
	return w.err
}
