package chat

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// maxRecordedBytes is how much is kept of a message that the model is not sent.
const maxRecordedBytes = 16 << 10

// metadata lets a later host mark the message of a run that it continues.
type metadata struct {
	MessageID string `json:"messageId"`
}

// Receive returns nil once the message is durable, or has been refused with a durable reply.
// After an error the channel must not acknowledge it. A repeated Key has no second effect.
func (c *Core) Receive(ctx context.Context, m Message) error {
	return c.handleStorageError(ctx, m, c.dispatchMessage(ctx, m))
}

func (c *Core) dispatchMessage(ctx context.Context, m Message) error {
	admission := &c.admission[crc32.ChecksumIEEE([]byte(m.ConversationID))%uint32(len(c.admission))]
	admission.Lock()
	defer admission.Unlock()
	if err := c.findRepeat(ctx, m.Key); !errors.Is(err, channel.ErrNotFound) {
		return err
	}
	if isCommand, err := c.command(ctx, m); isCommand {
		return err
	}
	if isAnswer, err := c.typedAnswer(ctx, m); isAnswer {
		return err
	}
	return c.submit(ctx, m, c.steers(ctx, m))
}

// Seen reports whether a message with this Key is on record.
func (c *Core) Seen(ctx context.Context, key string) bool { return c.findRepeat(ctx, key) == nil }

func (c *Core) findRepeat(ctx context.Context, key string) error {
	_, err := c.options.Agent.Repeat(ctx, event.Request{Channel: c.options.Name, DedupeKey: key})
	return err
}

// Reply records a message together with a fixed answer in Markdown, which the outbox posts. With no text, nothing is posted.
func (c *Core) Reply(ctx context.Context, m Message, text string) error {
	return c.handleStorageError(ctx, m, c.recordReply(ctx, m, text))
}

func (c *Core) recordReply(ctx context.Context, m Message, text string) error {
	req := c.request(m)
	// What made a message unfit for the model must not make it unfit for the record.
	req.Text, req.Background, req.Images = textutil.Head(strings.TrimSpace(m.Text), maxRecordedBytes), "", nil
	if req.Text == "" {
		req.Text = "(no text)"
	}
	_, err := c.options.Agent.Settle(ctx, req, event.Finished{Text: text})
	return err
}

func (c *Core) request(m Message) event.Request {
	req := event.Request{
		ConversationID: m.ConversationID, Channel: c.options.Name, DedupeKey: m.Key,
		Text: m.Text, Background: m.Background, Images: m.Images, From: &m.From, Group: m.Group,
		DeliverTo: &event.Destination{Channel: c.options.Name, ConversationID: m.ConversationID},
	}
	if m.Group {
		req.DeliverTo.ReplyTo = m.ID
	}
	if m.ID != "" {
		req.Metadata, _ = json.Marshal(metadata{m.ID}) // a string always encodes
	}
	return req
}

// steers keeps one person's words out of another's run, whose approvals only that other can give.
// Any run ahead in the queue may be the one that takes the message in, so all have to be the sender's.
func (c *Core) steers(ctx context.Context, m Message) bool {
	return !m.Group || !slices.ContainsFunc(c.options.Agent.Unfinished(ctx, c.options.Name), func(req event.Request) bool {
		return req.ConversationID == m.ConversationID && (req.From == nil || req.From.ID != m.From.ID)
	})
}

func (c *Core) submit(ctx context.Context, m Message, steer bool) error {
	req := c.turnRequest(m)
	req.Steer = steer
	return c.hand(ctx, m, req)
}

// turnRequest is a request for the model that the conversation has chosen.
func (c *Core) turnRequest(m Message) event.Request {
	req := c.request(m)
	req.Model, req.Effort = c.choice(modelSetting, m), c.choice(effortSetting, m)
	return req
}

func (c *Core) hand(ctx context.Context, m Message, req event.Request) error {
	run, err := c.options.Agent.Submit(ctx, req)
	switch {
	case errors.Is(err, channel.ErrInvalid), errors.Is(err, channel.ErrQueueFull):
		return c.Reply(ctx, m, "I did not take this message: "+strings.TrimPrefix(err.Error(), channel.ErrInvalid.Error()+": ")+".")
	case err == nil:
		req.ID = run.ID
		c.follow(req, "")
	}
	return err
}

// Press takes a press of a button, and returns a short notice for the presser alone.
func (c *Core) Press(_ context.Context, press Press) (notice string) {
	subject, action, _ := strings.Cut(press.Data, ":")
	for _, s := range []*setting{modelSetting, effortSetting} {
		if subject == s.name {
			return c.pick(s, press, action)
		}
	}
	return c.pressPrompt(subject, action, press)
}
