package telegram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

// handle reports whether Telegram may forget the updates. It gives up only when ctx ends. fetching bounds its downloads.
func (c *Channel) handle(ctx, fetching context.Context, updates []*models.Update) bool {
	switch first := updates[0]; {
	case first.CallbackQuery != nil:
		return c.pressed(ctx, first.CallbackQuery)
	case first.Message == nil:
		return true
	}
	var parts []*models.Message
	for _, update := range updates {
		parts = append(parts, update.Message)
	}
	if !c.admits(parts[0]) || !slices.ContainsFunc(parts, c.addressed) {
		return true
	}
	// An album goes by its last part, so that a part which came late is never taken for one that has been seen.
	last := parts[len(parts)-1]
	message := c.newMessage(last, senderOf(last))
	if c.core.Seen(ctx, message.Key) {
		return true
	}
	refusal := c.read(fetching, parts, &message)
	switch {
	case ctx.Err() != nil:
		return false
	case refusal != nil:
		return c.store(ctx, message, func() error { return c.core.Reply(ctx, message, refusal.Error()) })
	case message.Text == "":
		return true
	}
	return c.receive(ctx, message)
}

// admits tells the owner of a chat that it turns away.
func (c *Channel) admits(m *models.Message) bool {
	switch {
	case m.MigrateToChatID != 0:
		if c.api.allows(m.Chat.ID) && !c.api.allows(m.MigrateToChatID) {
			c.health.notify(migration(m.Chat.ID, m.MigrateToChatID))
		}
		return false
	case !c.api.allows(m.Chat.ID):
		c.health.stranger(m.Chat)
		return false
	}
	// Two bots could answer each other for ever. Someone who writes in a chat's name only looks like a bot.
	return !m.IsAutomaticForward && (m.SenderChat != nil || m.From != nil && !m.From.IsBot)
}

func (c *Channel) newMessage(m *models.Message, from event.Person) chat.Message {
	at := placeOf(m)
	message := chat.Message{
		ConversationID: at.String(), ID: strconv.Itoa(m.ID), From: from, Group: m.Chat.Type != models.ChatTypePrivate,
		// Update ids can start again. Message ids do not, for one bot in one chat.
		Key: fmt.Sprintf("%d:%d:%d", c.me.ID, m.Chat.ID, m.ID),
	}
	if at.thread != 0 {
		message.Scope = place{chat: at.chat}.String()
	}
	return message
}

func (c *Channel) receive(ctx context.Context, message chat.Message) bool {
	return c.store(ctx, message, func() error { return c.core.Receive(ctx, message) })
}

// store tries until the ledger has the message. Until then Telegram keeps it.
func (c *Channel) store(ctx context.Context, message chat.Message, try func() error) bool {
	defer c.health.storing(message.Key, nil)
	return retryPolicy.Do(ctx, func() error {
		err := try()
		if err != nil && ctx.Err() == nil && !errors.Is(err, channel.ErrStopping) {
			c.health.storing(message.Key, err)
		}
		return err
	}) == nil
}

func senderOf(m *models.Message) event.Person {
	if m.SenderChat != nil {
		return event.Person{ID: place{chat: m.SenderChat.ID}.String(), Name: m.SenderChat.Title}
	}
	return personOf(m.From)
}

func personOf(user *models.User) event.Person {
	if user == nil {
		return event.Person{}
	}
	return event.Person{ID: Name + ":" + strconv.FormatInt(user.ID, 10), Name: strings.TrimSpace(user.FirstName + " " + user.LastName)}
}
