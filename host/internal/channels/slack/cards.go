package slack

import (
	"cmp"
	"context"
	"fmt"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	cardActionPrefix = "card:"
	maxLabel         = 75
)

func (c *slackChannel) Post(ctx context.Context, conversationID string, card chat.Card) (ref string, err error) {
	at := placeOf(conversationID)
	if err := c.mayPost(at); err != nil {
		return "", err
	}
	ref, err = c.api.post(ctx, at, append(noPreviews(), cardContent(card))...)
	return ref, c.outcome(err)
}

func (c *slackChannel) Edit(ctx context.Context, conversationID, ref string, card chat.Card) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, _, _, err := c.api.UpdateMessageContext(ctx, placeOf(conversationID).Channel, ref, cardContent(card))
	return c.outcome(err)
}

func (c *slackChannel) Delete(ctx context.Context, conversationID, ref string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, _, err := c.api.DeleteMessageContext(ctx, placeOf(conversationID).Channel, ref); codeOf(err) != "message_not_found" {
		return c.outcome(err)
	}
	return nil
}

// IsPrivate implements chat.Directory.
func (c *slackChannel) IsPrivate(conversationID string) bool { return placeOf(conversationID).isDM() }

// cardContent uses rich text, in which Slack interprets nothing, so a command to approve is shown as it will run.
func cardContent(card chat.Card) slackapi.MsgOption {
	text := cmp.Or(card.Text, " ")
	rich := slackapi.NewRichTextBlock("", slackapi.NewRichTextSection(slackapi.NewRichTextSectionTextElement(text, nil)))
	if card.Code != "" {
		rich.Elements = append(rich.Elements, &slackapi.RichTextPreformatted{
			Type: slackapi.RTEPreformatted, Elements: []slackapi.RichTextSectionElement{slackapi.NewRichTextSectionTextElement(card.Code, nil)},
		})
	}
	blocks := []slackapi.Block{rich}
	for i, row := range card.Buttons {
		var buttons []slackapi.BlockElement
		for j, one := range row {
			buttons = append(buttons, button(fmt.Sprintf("%s%d.%d", cardActionPrefix, i, j), one.Data, one.Label))
		}
		blocks = append(blocks, slackapi.NewActionBlock("", buttons...))
	}
	return slackapi.MsgOptionCompose(slackapi.MsgOptionText(preview(text), false), slackapi.MsgOptionBlocks(blocks...))
}

func button(actionID, value, label string) slackapi.BlockElement {
	return slackapi.NewButtonBlockElement(actionID, value, slackapi.NewTextBlockObject(slackapi.PlainTextType, textutil.TruncateUTF16(label, maxLabel), false, false))
}

// press tells only the presser why a press did nothing.
func (c *slackChannel) press(ctx context.Context, at place, ref, data, userID string) error {
	notice := c.core.Press(ctx, chat.Press{ConversationID: at.conversation(), Ref: ref, Data: data, From: c.person(ctx, userID)})
	if notice == "" {
		return nil
	}
	return persist(ctx, func(ctx context.Context) error {
		_, err := c.api.PostEphemeralContext(ctx, at.Channel, userID, slackapi.MsgOptionText(notice, true), inThread(at))
		return err
	})
}
