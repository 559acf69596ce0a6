package goal

import (
	"context"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/store"
)

// ChatClient implements chat.Goals through the operator socket, where a call blocks until the host has started.
type ChatClient struct {
	*client.Client
	Ledger *store.Reader
}

// StopGoal cancels the active goal of conversationID, and reports whether there was one.
func (c ChatClient) StopGoal(ctx context.Context, conversationID string) (bool, error) {
	activeGoals, err := c.Ledger.Tasks(store.TaskFilter{Kind: Kind, ConversationID: conversationID, Active: true})
	if err != nil || len(activeGoals) == 0 {
		return false, err
	}
	_, err = c.CancelTask(ctx, activeGoals[0].ID)
	return true, err
}
