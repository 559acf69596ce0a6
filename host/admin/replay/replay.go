// Package replay rebuilds from the ledger what a model was sent. It calls no model and runs no tool.
package replay

import (
	"encoding/json"
	"fmt"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/store"
)

// openingEvents reaches what was recalled, which comes before the first model call even in a run that was resumed.
const openingEvents = 12

// Sent returns the request that a ModelReplied event answered, less any runs that retention has since deleted.
func Sent(ledger *store.Reader, replied event.Event) (model.Request, error) {
	reply, ok := replied.Fact.(event.ModelReplied)
	if !ok {
		return model.Request{}, fmt.Errorf("event %d is not a model's reply", replied.Seq)
	}
	body, err := ledger.Prefix(reply.Prefix)
	if err != nil {
		return model.Request{}, fmt.Errorf("read the system prompt: %w", err)
	}
	var prefix prompt.Prefix
	if err := json.Unmarshal(body, &prefix); err != nil {
		return model.Request{}, fmt.Errorf("read the system prompt: %w", err)
	}
	messages, err := Messages(ledger, replied.RunID, replied.Seq-1)
	return model.Request{System: prefix.System, Tools: prefix.Tools, Messages: messages, Effort: reply.Effort}, err
}

// Messages returns the conversation as a run saw it just after event seq.
func Messages(ledger *store.Reader, runID string, seq int64) ([]event.Message, error) {
	run, err := ledger.Run(runID)
	if err != nil {
		return nil, err
	}
	events, err := ledger.HistoryThrough(run.ConversationID, seq)
	if err != nil {
		return nil, err
	}
	var history prompt.History
	history.Add(events...)
	opening, err := ledger.Events(store.EventFilter{RunID: runID, Limit: openingEvents})
	for _, one := range opening {
		if started, ok := one.Fact.(event.Started); ok && started.PerMessage {
			history.DropToolUseBefore(runID)
		}
		if started, ok := one.Fact.(event.Started); ok && started.Fresh {
			history.KeepOnly(runID)
		}
		if _, recalled := one.Fact.(event.Recalled); recalled && one.Seq <= seq {
			history.Add(one)
		}
	}
	return history.Messages(), err
}
