package telegram

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// sorry is an error in whole sentences, for the sender to read.
func sorry(format string, values ...any) error { return fmt.Errorf(format, values...) }

// read fills in a message from its parts. It leaves Text empty for an event such as someone joining.
// Its error is the reply to a message that cannot be read.
func (c *Channel) read(ctx context.Context, parts []*models.Message, into *chat.Message) error {
	var texts, labels, background []string
	for _, m := range parts {
		if m.Story != nil || m.Game != nil || m.PaidMedia != nil || m.Checklist != nil || m.Invoice != nil || m.Text == "" && m.RichMessage != nil {
			return sorry("I cannot read this kind of message. Please send it as text, a photo or a file.")
		}
		text := cmp.Or(c.typed(m), inWords(m))
		if file := attachmentOf(m); file != nil {
			got, err := c.collect(ctx, into.Key, file)
			if err != nil {
				return err
			}
			into.Images, labels = append(into.Images, got.Images...), append(labels, "["+file.kind+"]")
			into.Attached = into.Attached || got.transcript == ""
			text, background = join("\n\n", text, got.transcript), append(background, got.note)
		}
		// What somebody else wrote is neither a command nor the sender's own word.
		if m.ForwardOrigin != nil && text != "" {
			text = fmt.Sprintf("[Forwarded from %q]\n%s", originOf(m.ForwardOrigin), text)
		}
		texts, background = append(texts, text), append(background, hiddenLinks(m))
	}
	into.Text = cmp.Or(join("\n\n", texts...), join(" ", labels...))
	if into.Text != "" {
		into.Background = join("\n", c.quote(ctx, parts[0], into), join("\n", background...))
	}
	return nil
}

func join(between string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), between)
}

// inWords describes a message that is neither text nor a file.
func inWords(m *models.Message) string {
	switch {
	case m.Venue != nil:
		return fmt.Sprintf("[Place: %s, %s, at %.6f, %.6f]", m.Venue.Title, m.Venue.Address, m.Venue.Location.Latitude, m.Venue.Location.Longitude)
	case m.Location != nil:
		return fmt.Sprintf("[Location: %.6f, %.6f]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("[Contact: %s, %s]", join(" ", m.Contact.FirstName, m.Contact.LastName), m.Contact.PhoneNumber)
	case m.Sticker != nil:
		return "[" + join(": ", "Sticker", m.Sticker.Emoji) + "]"
	case m.Dice != nil:
		return fmt.Sprintf("[%s %d]", m.Dice.Emoji, m.Dice.Value)
	case m.Poll != nil:
		var options []string
		for _, option := range m.Poll.Options {
			options = append(options, option.Text)
		}
		return fmt.Sprintf("[Poll: %s (%s)]", m.Poll.Question, join("; ", options...))
	}
	return ""
}

func originOf(origin *models.MessageOrigin) string {
	switch {
	case origin.MessageOriginUser != nil:
		return personOf(&origin.MessageOriginUser.SenderUser).Name
	case origin.MessageOriginHiddenUser != nil:
		return origin.MessageOriginHiddenUser.SenderUserName
	case origin.MessageOriginChat != nil:
		return origin.MessageOriginChat.SenderChat.Title
	case origin.MessageOriginChannel != nil:
		return origin.MessageOriginChannel.Chat.Title
	}
	return "someone"
}

func hiddenLinks(m *models.Message) string {
	var lines []string
	w := writingOf(m)
	for _, e := range w.entities {
		if e.Type == models.MessageEntityTypeTextLink {
			lines = append(lines, fmt.Sprintf("In the message, %.100q links to %s", w.of(e), e.URL))
		}
	}
	return join("\n", lines...)
}

// quote shows the model what a reply is about. "What is this?" under a photo needs the photo.
func (c *Channel) quote(ctx context.Context, m *models.Message, into *chat.Message) string {
	earlier := repliedTo(m)
	if earlier == nil && m.Quote == nil {
		return ""
	}
	which, text, note := "a message in another chat", "", ""
	if earlier != nil {
		which, text = fmt.Sprintf("a message from %q", senderOf(earlier).Name), cmp.Or(earlier.Text, earlier.Caption, inWords(earlier))
		if c.isMine(earlier) {
			which = "your own message"
		}
		if file := attachmentOf(earlier); file != nil && !c.isMine(earlier) && !strings.HasPrefix(into.Text, "/") {
			got, err := c.collect(ctx, into.Key, file)
			into.Images, text, note = append(into.Images, got.Images...), join("\n", text, got.transcript), got.note
			if err != nil {
				note = "Its attachment is not available: " + err.Error()
			}
		}
	}
	if m.Quote != nil {
		text = m.Quote.Text
	}
	if text != "" {
		text = "> " + strings.ReplaceAll(textutil.TruncateUTF16(text, maxText), "\n", "\n> ")
	}
	return join("\n", "This is a reply to "+which+":", text, note)
}
