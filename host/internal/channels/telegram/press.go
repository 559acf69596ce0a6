package telegram

import (
	"context"
	"strconv"
	"strings"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// optionPrefix starts the data of a button from TelegramSendMessage. Its label comes back with the press, so nothing is kept.
	optionPrefix = "reply_option:"
	chosenOption = optionPrefix + "chosen"
	maxNotice    = 200
)

func isOption(data string) bool { return strings.HasPrefix(data, optionPrefix) }

// pressed reports whether Telegram may forget the press.
func (c *Channel) pressed(ctx context.Context, press *models.CallbackQuery) bool {
	notice := "This button no longer works."
	switch on := press.Message.Message; {
	case on == nil:
	case !c.api.allows(on.Chat.ID):
		c.health.stranger(on.Chat)
	case isOption(press.Data):
		var stored bool
		if notice, stored = c.choose(ctx, press, on); !stored {
			return false
		}
	default:
		notice = c.core.Press(ctx, chat.Press{ConversationID: placeOf(on).String(), Ref: strconv.Itoa(on.ID), Data: press.Data, From: personOf(&press.From)})
	}
	c.aside(ctx, func(ctx context.Context) {
		// If this is lost, the button spins for a few seconds and nothing else changes.
		_, _ = c.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: press.ID, Text: textutil.TruncateUTF16(notice, maxNotice)})
	})
	return true
}

// choose makes the first press on a message's options the presser's own message.
func (c *Channel) choose(ctx context.Context, press *models.CallbackQuery, on *models.Message) (notice string, stored bool) {
	message := c.newMessage(on, personOf(&press.From))
	message.Text = labelOf(on, press.Data)
	if message.Text == "" || press.Data == chosenOption || c.core.Seen(ctx, message.Key) {
		return "This has been answered.", true
	}
	message.Background = "This is the button that was pressed under your message:\n> " + strings.ReplaceAll(on.Text, "\n", "\n> ")
	if !c.receive(ctx, message) {
		return "", false
	}
	c.aside(ctx, func(ctx context.Context) {
		chosen := keyboard([][]chat.Button{{{Label: "✓ " + message.Text, Data: chosenOption}}})
		// Buttons that stay after a failure only say that they have been answered.
		_ = c.api.inChat(on.Chat.ID, func() error {
			_, err := c.api.EditMessageReplyMarkup(ctx, &bot.EditMessageReplyMarkupParams{ChatID: on.Chat.ID, MessageID: on.ID, ReplyMarkup: chosen})
			return err
		})
	})
	return "", true
}

func labelOf(m *models.Message, data string) string {
	if m.ReplyMarkup == nil {
		return ""
	}
	for _, row := range m.ReplyMarkup.InlineKeyboard {
		for _, button := range row {
			if button.CallbackData == data {
				return button.Text
			}
		}
	}
	return ""
}

// aside makes a call that no update has to wait for.
func (c *Channel) aside(ctx context.Context, call func(context.Context)) {
	c.working.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		call(ctx)
	})
}
