package continuation

import (
	"context"
	"errors"
	"fmt"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// change acts on a record that is up to date with its run, which it may not be after a crash or in a local host.
func (s *Service) change(id string, act func(*record) error) (shown client.Continuation, err error) {
	err = s.withLock(func() error {
		r, err := load(s.Ledger.Reader, id)
		if err == nil && r.State == resultReceived {
			var run event.Run
			run, err = s.Ledger.Repeat(s.replyRequest(r))
			r.ReplyRunID, err = run.ID, ignore(err, store.ErrNotFound)
		}
		if err == nil && r.EndedAt.IsZero() && r.ReplyRunID != "" {
			err = s.follow(r)
		}
		if err != nil {
			return err
		}
		err = act(r)
		shown = r.Continuation
		return err
	})
	return shown, err
}

func wrongState(r *record, rule string) error {
	return fmt.Errorf("%w: this continuation is %s, and %s", channel.ErrInvalid, r.State, rule)
}

// Cancel ends a continuation whose reply has not been written, or dismisses a dead letter.
func (s *Service) Cancel(ctx context.Context, id string) (client.Continuation, error) {
	return s.change(id, func(r *record) error {
		switch r.State {
		case claimed, resultReceived, deadLettered:
			r.enter(cancelled, "", s.Now())
			return s.saveRecord(r)
		case synthesizing:
			_, err := s.GetAgent().Cancel(ctx, r.ReplyRunID)
			if err = errors.Join(err, s.follow(r)); err != nil {
				return err
			}
		}
		if r.State != cancelled {
			return wrongState(r, "one can be cancelled only until its reply is written")
		}
		return nil
	})
}

func (s *Service) cancelTask(ctx context.Context, stored store.Task) error {
	_, err := s.Cancel(ctx, stored.ID)
	return err
}

// Retry gives a dead letter another go.
func (s *Service) Retry(_ context.Context, id string) (client.Continuation, error) {
	return s.change(id, func(r *record) error {
		switch r.State {
		case deadLettered:
			return s.again(r)
		case deliveryUnknown:
			return wrongState(r, "another try could repeat the reply; look in the chat, then use `mono-agent continuations resolve`")
		}
		return wrongState(r, "only a dead_lettered one can be retried")
	})
}

// again sends the reply that was written. Only if there is none does the model write another.
func (s *Service) again(r *record) error {
	run, err := s.Ledger.Run(r.ReplyRunID)
	if ignore(err, store.ErrNotFound) != nil {
		return err
	}
	if run.Status != event.Succeeded {
		r.ReplyRunID, r.Rewrites = "", r.Rewrites+1
		r.enter(resultReceived, "", s.Now())
		return s.saveRecord(r)
	}
	// The record goes first: after a crash in between, it falls back to where it was.
	r.enter(readyToDeliver, "", s.Now())
	if err := s.saveRecord(r); err != nil {
		return err
	}
	return ignore(s.Ledger.RetryPost(run.ID), store.ErrNotFound)
}

// Resolve takes the owner's word on a delivery whose outcome is unknown.
func (s *Service) Resolve(id, outcome string) (client.Continuation, error) {
	if outcome != "delivered" && outcome != "not-delivered" && outcome != "dead-lettered" {
		return client.Continuation{}, fmt.Errorf("%w: the outcome has to be delivered, not-delivered or dead-lettered", channel.ErrInvalid)
	}
	return s.change(id, func(r *record) error {
		if r.State != deliveryUnknown {
			return wrongState(r, "only a delivery_unknown one can be resolved")
		}
		if outcome == "dead-lettered" {
			r.enter(deadLettered, r.Error, s.Now())
			return s.saveRecord(r)
		}
		if err := s.settleDoubt(r, outcome == "delivered"); err != nil {
			return err
		}
		if outcome == "not-delivered" {
			return s.again(r)
		}
		r.enter(delivered, "", s.Now())
		return s.saveRecord(r)
	})
}

// settleDoubt keeps the outbox from counting a reply that arrived as failed, and from marking one that did not as a repeat.
func (s *Service) settleDoubt(r *record, arrived bool) error {
	post, failed, err := s.Ledger.PostOf(r.ReplyRunID)
	if err != nil || !failed {
		return ignore(err, store.ErrNotFound)
	}
	if arrived {
		return s.Ledger.EndPost(post, store.PostEnd{Delivery: event.Delivered})
	}
	post.InDoubt = false
	return s.Ledger.SavePost(post)
}
