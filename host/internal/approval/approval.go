package approval

import (
	"cmp"
	"context"
	"fmt"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Approve is Confirm, except that it returns ErrNoSubscriber and records nothing if no subscriber matches run.
func (b *Broker) Approve(ctx context.Context, run event.Run, request event.ApprovalAsked) (event.ApprovalSettled, error) {
	b.mu.Lock()
	hasSubscriber := b.hasSubscriber(run)
	b.mu.Unlock()
	if !hasSubscriber {
		return event.ApprovalSettled{}, ErrNoSubscriber
	}
	return b.Confirm(ctx, run, request)
}

// Confirm records request and waits for its verdict. It is for an action that a user has just triggered.
func (b *Broker) Confirm(ctx context.Context, run event.Run, request event.ApprovalAsked) (event.ApprovalSettled, error) {
	request.ID = cmp.Or(request.ID, uuid.New().String())
	request.Channel = run.Channel
	request.Request = run.Preview
	b.mu.Lock()
	recorded, err := b.recordFact(run.ID, request)
	b.mu.Unlock()
	if err != nil {
		return event.ApprovalSettled{}, err
	}
	return b.Reopen(ctx, recorded)
}

// Reopen waits for the verdict on a recorded ApprovalAsked. It requires no subscriber, since they reconnect after a restart.
func (b *Broker) Reopen(ctx context.Context, recorded event.Event) (event.ApprovalSettled, error) {
	b.mu.Lock()
	p := b.openPrompt(recorded)
	b.mu.Unlock()
	onTimeout := event.ApprovalSettled{ID: p.id, Choice: event.Expired}
	onCancel := event.ApprovalSettled{ID: p.id, Choice: event.Abandoned}
	answer, err := b.waitForAnswer(ctx, p, recorded.Fact.(event.ApprovalAsked).ExpiresAt, onTimeout, onCancel)
	verdict, _ := answer.(event.ApprovalSettled)
	return verdict, err
}

// Decide resolves a pending approval. It ignores verdict.Grants: a persistent approval stores the grants of the request.
func (b *Broker) Decide(verdict event.ApprovalSettled) error {
	verdict.By = textutil.Head(verdict.By, maxResponderBytes)
	verdict.Reason = textutil.Head(b.redactor.Text(verdict.Reason), maxAnswerBytes)
	verdict.Grants = nil
	return b.resolvePrompt(verdict.ID, func(fact event.Fact) (event.Fact, error) {
		request, ok := fact.(event.ApprovalAsked)
		switch {
		case !ok || !b.now().Before(request.ExpiresAt):
			return nil, errNotPending
		case verdict.Choice == event.Reject, verdict.Choice == event.AllowOnce:
			return verdict, nil
		case verdict.Choice.Allows() && len(request.Grants) > 0:
			verdict.Grants = request.Grants
			return verdict, nil
		}
		return nil, fmt.Errorf("%w: this request cannot be answered with %q", channel.ErrInvalid, verdict.Choice)
	})
}
