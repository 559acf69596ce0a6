package continuation

import (
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/store"
)

// The methods in this file follow replies that the owner has sent again with `runs retry`. They need mu.

// reopenFor leaves the outcome to later passes: only an open record hears of a post that ends while it is being read.
func (s *Service) reopenFor(runID string) error {
	req, err := s.Ledger.Request(runID)
	if err != nil || req.Cause == nil || req.Cause.Kind != Kind {
		return ignore(err, store.ErrNotFound)
	}
	r, err := load(s.Ledger.Reader, req.Cause.TaskID)
	if err != nil || r.ReplyRunID != runID || r.State != deadLettered && r.State != deliveryUnknown {
		return ignore(err, channel.ErrNotFound)
	}
	r.enter(readyToDeliver, "", s.Now())
	return s.saveRecord(r)
}

// reopenMissed finds the retries that brought no news, as when the agent was stopped.
func (s *Service) reopenMissed() error {
	for _, state := range []string{deadLettered, deliveryUnknown} {
		err := task.Scan(s.Ledger.Reader, store.TaskFilter{Kind: Kind, State: state}, func(r *record) error {
			run, err := s.Ledger.Run(r.ReplyRunID)
			if err != nil || run.Status != event.Succeeded || run.Delivery == event.DeliveryFailed {
				return ignore(err, store.ErrNotFound)
			}
			return s.reopenFor(run.ID)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
