package conversation

import (
	"fmt"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
)

// Fork creates a conversation whose history is a copy of messages, so that deleting their runs does not affect it.
func (m *Manager) Fork(fromRunID string, messages []event.Message) (event.Run, error) {
	id := uuid.New().String()
	req := event.Request{ID: id, ConversationID: "fork:" + id[:13], Channel: "fork", Source: fromRunID, Text: "Fork of run " + fromRunID}
	var facts []event.Fact
	for _, message := range messages {
		facts = append(facts, event.Inherited{Message: message})
	}
	facts = append(facts, event.Finished{Status: event.Succeeded, Delivery: event.DeliveryQuiet})
	if m.isStopping() {
		return event.Run{}, fmt.Errorf("%w; fork again after it restarts", channel.ErrStopping)
	}
	if _, err := m.Ledger.Accept(req, m.GetHistoryID(req.ConversationID), facts...); err != nil {
		return event.Run{}, wrapStorageError(err)
	}
	return m.Ledger.Run(id)
}
