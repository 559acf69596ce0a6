package erasure

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

const (
	retryInterval = 10 * time.Minute
	// maxCancelAttempts bounds the cancellation of a conversation in which new runs keep arriving.
	maxCancelAttempts = 20
)

// Worker continues an Eraser's unfinished operations in a running host.
type Worker struct {
	eraser   *Eraser
	log      *slog.Logger
	runEnded chan struct{}
}

// NewWorker returns the Worker for eraser.
func NewWorker(eraser *Eraser, log *slog.Logger) Worker {
	return Worker{eraser: eraser, log: log, runEnded: make(chan struct{}, 1)}
}

// ObserveEvent schedules a FollowUp after each run. It does not block.
func (w Worker) ObserveEvent(recorded event.Event) {
	if _, isFinished := recorded.Fact.(event.Finished); isFinished {
		select {
		case w.runEnded <- struct{}{}:
		default:
		}
	}
}

// Run calls Retry every retryInterval and FollowUp after each run, until ctx ends.
func (w Worker) Run(ctx context.Context) {
	ticker := time.NewTicker(retryInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			LogUnfinished(w.log, w.eraser.Retry(ctx))
		case <-w.runEnded:
		case <-ctx.Done():
		}
		LogUnfinished(w.log, w.eraser.FollowUp(context.WithoutCancel(ctx)))
	}
}

// LogUnfinished logs err, unless it is nil, as an operation that will be retried.
func LogUnfinished(log *slog.Logger, err error) {
	if err != nil {
		log.Error("a deletion is unfinished and will be retried", "error", err)
	}
}

// Canceler stops the work of a conversation in a running host.
type Canceler struct {
	Client *client.Client
	Ledger *store.Reader
	// WhileIdle calls action while no run can start in the conversation, or returns channel.ErrBusy.
	WhileIdle func(conversationID string, action func() error) error
}

// WhileStopped implements Options.WhileStopped.
func (c Canceler) WhileStopped(ctx context.Context, conversationID string, action func() error) (err error) {
	for range maxCancelAttempts {
		if err := c.cancelWork(ctx, conversationID); err != nil {
			return err
		}
		// A cancelled job submits a run that reports its end, so the conversation may be busy again.
		if err = c.WhileIdle(conversationID, action); !errors.Is(err, channel.ErrBusy) {
			break
		}
	}
	return err
}

// cancelWork cancels runs both before tasks, because a run can start a task, and after, because a task can start a run.
func (c Canceler) cancelWork(ctx context.Context, conversationID string) error {
	if _, err := c.Client.CancelConversation(ctx, conversationID); err != nil {
		return err
	}
	tasks, err := c.Ledger.Tasks(store.TaskFilter{ConversationID: conversationID, Active: true})
	if err != nil || len(tasks) == 0 {
		return err
	}
	for _, task := range tasks {
		// A task in a state that cannot be cancelled is still deleted, and its tombstone stops it.
		if _, err := c.Client.CancelTask(ctx, task.ID); err != nil && !errors.Is(err, channel.ErrInvalid) {
			return err
		}
	}
	_, err = c.Client.CancelConversation(ctx, conversationID)
	return err
}
