package telegram

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/tools/replyfile"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxPhoto = 10 << 20

// envelope is everything about a message but its content.
type envelope struct {
	to                place
	replyTo           int
	silent, noPreview bool
	keyboard          models.ReplyMarkup
}

func (e envelope) reply() *models.ReplyParameters {
	if e.replyTo == 0 {
		return nil
	}
	return &models.ReplyParameters{MessageID: e.replyTo, AllowSendingWithoutReply: true}
}

// Split implements channel.Sender.
func (c *Channel) Split(text string) []string { return split(text) }

// Send implements channel.Sender.
func (c *Channel) Send(ctx context.Context, part channel.Part) error {
	to, err := parsePlace(part.ConversationID)
	if err != nil {
		return err
	}
	e, notice := envelope{to: to, silent: part.Notification && c.api.quiet()}, ""
	e.replyTo, _ = strconv.Atoi(part.ReplyTo) // it may be empty
	if part.File != nil {
		if part.PossibleRepeat {
			notice = chat.RepeatNotice
		}
		return c.sendPublished(ctx, e, *part.File, notice)
	}
	text := render(part.Text)
	if part.PossibleRepeat {
		notice = chat.RepeatNotice + "\n\n"
	}
	text.body, text.plain = notice+text.body, notice+text.plain
	_, err = c.api.sendText(ctx, e, text)
	return err
}

func (c *Channel) sendPublished(ctx context.Context, e envelope, file event.File, caption string) error {
	if limit := c.api.maxUpload(); file.Size > limit {
		return &channel.SendError{Permanent: true, Message: fmt.Sprintf("%s is over the limit of %s; raise telegram.attachments.maxUploadBytes", file.Name, size(limit))}
	}
	data, err := replyfile.Load(file)
	if err != nil {
		return &channel.SendError{Permanent: true, Message: err.Error()}
	}
	// A document arrives byte for byte, where a photo would be compressed.
	return c.api.sendDocument(ctx, e, replyfile.Content{Name: file.Name, Data: data}, caption)
}

func (a *api) maxUpload() int64 {
	if limit := a.settings.Attachments.MaxUploadBytes; limit > 0 {
		return int64(limit)
	}
	return replyfile.MaxBytes
}

// sendText returns the id of the message. If Telegram cannot parse the formatting, the text goes without it.
func (a *api) sendText(ctx context.Context, e envelope, text formatted) (id int, err error) {
	id, err = a.sendMessage(ctx, e, text.body, text.mode)
	if text.mode == "" || !isBadMarkup(err) {
		return id, err
	}
	// With its addresses written out, the text may need more than one message.
	parts := chat.Split(text.plain, func(part string) bool { return textutil.CountUTF16(part) <= maxText })
	for i, part := range parts {
		if id, err = a.sendMessage(ctx, envelopeOfPart(e, i, len(parts)), part, ""); err != nil && i > 0 {
			return 0, fmt.Errorf("only the start arrived: %s", err.Error())
		} else if err != nil {
			return 0, err
		}
	}
	return id, err
}

func isBadMarkup(err error) bool {
	refused, _ := errors.AsType[*channel.SendError](err)
	return refused != nil && refusedFor(err, "parse entities", "entity", "entities_too_long", "text is empty", "must be non-empty")
}

// envelopeOfPart is the envelope of one of several parts: the first is the reply, and the last has the buttons.
func envelopeOfPart(e envelope, i, parts int) envelope {
	if i > 0 {
		e.replyTo = 0
	}
	if i < parts-1 {
		e.keyboard = nil
	}
	return e
}

func (a *api) sendMessage(ctx context.Context, e envelope, text, mode string) (id int, err error) {
	params := &bot.SendMessageParams{
		ChatID: e.to.chat, MessageThreadID: e.to.thread, Text: text, ParseMode: models.ParseMode(mode),
		DisableNotification: e.silent, ReplyParameters: e.reply(), ReplyMarkup: e.keyboard,
	}
	if e.noPreview {
		params.LinkPreviewOptions = &models.LinkPreviewOptions{IsDisabled: new(true)}
	}
	err = a.inChat(e.to.chat, func() error {
		sent, err := a.SendMessage(ctx, params)
		id = sent.ID
		return err
	})
	return id, err
}

func (a *api) sendDocument(ctx context.Context, e envelope, file replyfile.Content, caption string) error {
	return a.inChat(e.to.chat, func() error {
		_, err := a.SendDocument(ctx, &bot.SendDocumentParams{
			ChatID: e.to.chat, MessageThreadID: e.to.thread, Caption: caption, DisableNotification: e.silent, ReplyParameters: e.reply(),
			Document: &models.InputFileUpload{Filename: file.Name, Data: bytes.NewReader(file.Data)},
		})
		return err
	})
}

func (a *api) sendPhoto(ctx context.Context, e envelope, file replyfile.Content, caption string) error {
	return a.inChat(e.to.chat, func() error {
		_, err := a.SendPhoto(ctx, &bot.SendPhotoParams{
			ChatID: e.to.chat, MessageThreadID: e.to.thread, Caption: caption, DisableNotification: e.silent, ReplyParameters: e.reply(),
			Photo: &models.InputFileUpload{Filename: file.Name, Data: bytes.NewReader(file.Data)},
		})
		return err
	})
}

// quiet reports whether it is now within telegram.quietHours.
func (a *api) quiet() bool {
	hours := a.settings.QuietHours
	if hours == nil {
		return false
	}
	// The config has checked the zone and both times.
	zone, _ := time.LoadLocation(hours.Timezone)
	minute := func(clock string) int {
		at, _ := time.Parse("15:04", clock)
		return at.Hour()*60 + at.Minute()
	}
	const day = 24 * 60
	start, now := minute(hours.Start), minute(a.now().In(zone).Format("15:04"))
	return (now-start+day)%day < (minute(hours.End)-start+day)%day
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%.3g MiB", float64(bytes)/(1<<20))
}
