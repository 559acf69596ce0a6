package outbox

import (
	"context"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/store"
)

const directTimeout = 15 * time.Second

// SendDirect sends the text of post without the ledger, for a notice that the ledger cannot be written.
// findSender is Options.Sender. The result reports whether the notice is known to have arrived.
func SendDirect(ctx context.Context, findSender func(name string) (channel.Sender, error), post store.Post) bool {
	sender, err := findSender(post.Channel)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, directTimeout)
	defer cancel()
	post.Parts = sender.Split(post.Text)
	for post.Sent = 0; post.Sent < len(post.Parts); post.Sent++ {
		if sender.Send(ctx, nextPart(post)) != nil {
			return false
		}
	}
	return true
}

// notifyDelay tells the destination of post that it waits for the ledger, and reports whether that notice was sent.
func (o Options) notifyDelay(ctx context.Context, post store.Post, cause error) bool {
	text := "Messages for this chat are delayed: " + o.Redactor.Text(cause.Error())
	return SendDirect(ctx, o.Sender, store.Post{Channel: post.Channel, ConversationID: post.ConversationID, Text: text})
}
