package chat

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
)

const deleteConfirmation = "confirm"

// Deleter deletes conversations. *client.Client implements it.
type Deleter interface {
	DeleteConversation(ctx context.Context, conversationID string) (client.DeletedConversation, error)
}

func (c *Core) handleDelete(ctx context.Context, m Message, argument string) error {
	reply, err := c.deleteConversation(ctx, m, argument)
	if err != nil {
		return err
	}
	return c.Reply(ctx, m, reply)
}

// deleteConversation returns the reply to /delete. A group's history belongs to all its members,
// so only a sender in agent.owners may delete it.
func (c *Core) deleteConversation(ctx context.Context, m Message, argument string) (reply string, err error) {
	if m.Group && !slices.Contains(c.options.Config().Agent.Owners, m.From.ID) {
		return "Only my owner can delete a group's conversation, with `mono-agent conversations delete " + m.ConversationID + "`. " +
			c.spell("new") + " starts a new one and deletes nothing.", nil
	}
	if !strings.EqualFold(argument, deleteConfirmation) {
		return "This permanently deletes my record of this conversation, its files and what I remember from it, and cancels its running work. " +
			"The messages stay in this chat. To continue, send `" + cmp.Or(c.options.CommandPrefix, "/") + "delete " + deleteConfirmation + "`.", nil
	}
	deleted, err := c.options.Deleter.DeleteConversation(ctx, m.ConversationID)
	switch {
	case err == nil && len(deleted.RemainingCopies) > 0:
		return "Deleted. An old copy of my database may still hold this conversation until my owner deletes `.mono-agent/damaged`.", nil
	case err == nil, errors.Is(err, channel.ErrNotFound):
		return "Deleted. I have no record of this conversation.", nil
	case ctx.Err() != nil, errors.Is(err, channel.ErrStopping), errors.Is(err, client.ErrDisconnected), errors.Is(err, client.ErrNotRunning):
		return "", err // the message is not acknowledged, so the service delivers it again
	}
	c.warn("cannot delete a conversation", err)
	return "The deletion did not finish. My owner can see the cause with `mono-agent logs`.", nil
}
