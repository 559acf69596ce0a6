package conversation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/eventbus"
	"github.com/mono-agent/mono-agent/store"
)

// Agent implements channel.Agent: the Manager's runs, the broker's prompts and the ledger's notes.
type Agent struct {
	*Manager
	broker *approval.Broker
	events *eventbus.Feed
}

// NewAgent returns the Agent for manager.
func NewAgent(manager *Manager, broker *approval.Broker, events *eventbus.Feed) Agent {
	return Agent{manager, broker, events}
}

// Watch implements channel.Runs.
func (a Agent) Watch(ctx context.Context, runID string) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		subscription := a.events.Subscribe(a.Ledger.Reader, store.EventFilter{RunID: runID})
		defer subscription.Close()
		_, err := a.Run(ctx, runID)
		for err == nil {
			var events []event.Event
			events, err = subscription.Next(ctx)
			for _, recorded := range events {
				if _, isLast := recorded.Fact.(event.Finished); !yield(recorded, nil) || isLast {
					return
				}
			}
		}
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w; run %s continues when it starts again", channel.ErrStopping, runID)
		}
		yield(event.Event{}, err)
	}
}

// Attend implements channel.Prompts.
func (a Agent) Attend(channelName string, notify func(event.Event)) ([]event.Event, func()) {
	return a.broker.SubscribeChannel(channelName, notify)
}

// Decide implements channel.Prompts.
func (a Agent) Decide(verdict event.ApprovalSettled) error { return a.broker.Decide(verdict) }

// Answer implements channel.Prompts.
func (a Agent) Answer(answers event.FormSettled) error { return a.broker.Answer(answers) }

// Note implements channel.Notes.
func (a Agent) Note(key string, into any) (bool, error) { return a.Ledger.Note(key, into) }

// NoteKeys implements channel.Notes.
func (a Agent) NoteKeys(prefix string) ([]string, error) { return a.Ledger.NoteKeys(prefix) }

// SetNote implements channel.Notes.
func (a Agent) SetNote(key string, value any) error { return a.Ledger.SetNote(key, value) }
