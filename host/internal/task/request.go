package task

import (
	"context"
	"errors"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/policy"
)

// NewOrigin returns the fields of req that a task stores: the sender, the destination and the permission limits.
func NewOrigin(req event.Request) event.Request {
	origin := event.Request{
		ConversationID: req.ConversationID, Channel: req.Channel, From: req.From, Group: req.Group, Audience: req.Audience,
		Model: req.Model, Effort: req.Effort, Mode: req.Mode, Tools: req.Tools, MaxRunMs: req.MaxRunMs, Cause: req.Cause, Timezone: req.Timezone,
	}
	if req.DeliverTo != nil {
		origin.DeliverTo = new(*req.DeliverTo)
		origin.DeliverTo.ReplyTo = ""
	}
	return origin
}

// GetChainDepth returns the number of consecutive tasks that led to req.
func GetChainDepth(req event.Request) int {
	if req.Cause == nil {
		return 0
	}
	return req.Cause.Depth
}

// IsPlanMode reports whether req or cfg restricts req's run to plan mode.
func IsPlanMode(cfg *config.Config, req event.Request) bool {
	return policy.Mode(req.Mode) == policy.Plan || policy.Mode(cfg.Permissions.Mode) == policy.Plan
}

// NewRequest returns a request that steers the active run of origin's conversation, or else is its next turn.
// Its dedupe key is task.ID and step, so submit it before saving the task: a crash in between then loses and repeats nothing.
func NewRequest(origin event.Request, task event.Task, step, text string) event.Request {
	req := NewOrigin(origin)
	req.Source, req.DedupeKey, req.Text, req.Steer = task.Kind, task.ID+"/"+step, text, true
	req.Cause = &event.Cause{Kind: task.Kind, TaskID: task.ID, Depth: GetChainDepth(origin) + 1}
	return req
}

// Submit submits req. If that is invalid, it falls back to the default model, since req.Model may have left the config.
func (r *Runner) Submit(ctx context.Context, req event.Request) (event.Run, error) {
	run, err := r.GetAgent().Submit(ctx, req)
	if errors.Is(err, channel.ErrInvalid) && req.Model != "" {
		req.Model = ""
		return r.GetAgent().Submit(ctx, req)
	}
	return run, err
}

// SendNotice records req with outcome and delivers that without a model call. It drops a request that can never be accepted.
func (r *Runner) SendNotice(ctx context.Context, req event.Request, outcome event.Finished) error {
	req.Model, req.Steer = "", false
	if _, err := r.GetAgent().Settle(ctx, req, outcome); !errors.Is(err, channel.ErrInvalid) {
		return err
	}
	return nil
}

// CancelRunAndSuccessor cancels client.RunAfter(runID) and then runID, so the successor cannot start. Either may not exist.
func (r *Runner) CancelRunAndSuccessor(ctx context.Context, runID string) error {
	for _, id := range []string{client.RunAfter(runID), runID} {
		if _, err := r.GetAgent().Cancel(ctx, id); err != nil && !errors.Is(err, channel.ErrNotFound) {
			return err
		}
	}
	return nil
}
