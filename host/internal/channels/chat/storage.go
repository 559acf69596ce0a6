package chat

import (
	"context"
	"errors"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/store"
)

// handleStorageError returns the result of recording m, given its error err.
// Retrying cannot cure ledger damage and would block the channel's other chats, so m is refused with a reply and the
// result is nil. Any other storage error is returned, so that the channel retries m.
func (c *Core) handleStorageError(ctx context.Context, m Message, err error) error {
	switch {
	case err == nil:
		c.delayNotices.Delete(m.ConversationID)
	case errors.Is(err, store.ErrDamaged):
		text := "I did not take this message: " + c.options.Redact(err.Error())
		if c.recordReply(ctx, m, text) == nil {
			return nil
		}
		if _, postErr := c.post(m.ConversationID, Card{Text: oneLine(text, pageUnits)}); postErr == nil || isPermanent(postErr) {
			return nil
		}
	case errors.Is(err, channel.ErrStorage):
		c.NotifyStorageFailure(m.ConversationID, err)
	}
	return err
}

// NotifyStorageFailure posts, without the ledger, that a message for conversationID cannot be recorded because of cause.
// It posts once until a message of that conversation is recorded, and does not block.
func (c *Core) NotifyStorageFailure(conversationID string, cause error) {
	if _, notified := c.delayNotices.LoadOrStore(conversationID, true); notified {
		return
	}
	text := oneLine("I cannot take messages at the moment: "+c.options.Redact(cause.Error()), pageUnits)
	c.spawn(func() {
		if _, err := c.post(conversationID, Card{Text: text}); isRefused(err) && !isPermanent(err) {
			c.delayNotices.Delete(conversationID)
		}
	})
}
