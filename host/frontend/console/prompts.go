package console

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
)

// waiting is the agent's open approvals and forms, oldest first.
type waiting []event.Event

func (w waiting) after(e event.Event) waiting {
	id, opens := approval.GetPromptID(e.Fact)
	w = slices.DeleteFunc(w, func(open event.Event) bool {
		other, _ := approval.GetPromptID(open.Fact)
		return other == id
	})
	if opens && !isSelfConfig(e.ConversationID) {
		w = append(w, e)
	}
	return w
}

func decide(c call) (any, error) {
	var sent struct {
		ID, Reason string
		Choice     event.Choice
	}
	if err := c.decode(&sent); err != nil {
		return nil, err
	}
	return c.settle(sent.ID, func(ctx context.Context) error {
		return c.agent.Decide(ctx, event.ApprovalSettled{ID: sent.ID, Choice: sent.Choice, Reason: sent.Reason, By: event.WebChannel})
	})
}

func answerForm(c call) (any, error) {
	var sent event.FormSettled
	if err := c.decode(&sent); err != nil {
		return nil, err
	}
	sent.By = event.WebChannel
	return c.settle(sent.ID, func(ctx context.Context) error { return c.agent.Answer(ctx, sent) })
}

// settle answers only what the route's run asked. The host goes by the id alone, which could be a proposal's.
func (c call) settle(id string, answer func(context.Context) error) (any, error) {
	run, ledger, err := c.run()
	if err != nil {
		return nil, err
	}
	events, err := ledger.Events(replay.EventFilter{RunID: run.ID})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(events, func(e event.Event) bool {
		asked, opens := approval.GetPromptID(e.Fact)
		return opens && asked == id
	}) {
		return nil, missing("request in this run")
	}
	if err = answer(c.Context()); errors.Is(err, channel.ErrNotFound) {
		err = refusal{http.StatusConflict, "that is no longer waiting: it was answered elsewhere, or its time ran out"}
	}
	return done, err
}
