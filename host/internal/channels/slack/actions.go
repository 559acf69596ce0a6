package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Slack's limits on a view.
const (
	maxSection        = 3000
	maxButtonsInBlock = 25
)

func (c *slackChannel) takeInteraction(interaction *slackapi.InteractionCallback, trigger string) error {
	one := item{Key: "trigger:" + trigger, TS: tsOf(c.Now()), User: interaction.User.ID}
	switch interaction.Type {
	case slackapi.InteractionTypeMessageAction:
		if !c.admits(interaction.Channel.ID, one.User) {
			return nil
		}
		message := interaction.Message
		one.At = place{interaction.Channel.ID, cmp.Or(message.ThreadTimestamp, message.Timestamp)}
		one.Quoted = c.redactEscaped(joinLines(message.Text, attachedText(message.Msg)))
		fallthrough
	case slackapi.InteractionTypeShortcut:
		for _, shortcut := range c.settings.Shortcuts {
			if shortcut.CallbackID == interaction.CallbackID {
				return c.takeAction(one, shortcut.SlackAction)
			}
		}
		c.Log.Warn("slack: a shortcut is not in slack.shortcuts", "callbackId", interaction.CallbackID)
	case slackapi.InteractionTypeBlockActions:
		if pressed := interaction.ActionCallback.BlockActions; len(pressed) > 0 {
			return c.takeButton(one, interaction, pressed[0])
		}
	}
	return nil
}

func (c *slackChannel) takeButton(one item, interaction *slackapi.InteractionCallback, pressed *slackapi.BlockAction) error {
	holder := interaction.Container
	if holder.Type == "message" {
		at := place{holder.ChannelID, cmp.Or(holder.ThreadTs, interaction.Message.ThreadTimestamp)}
		// A message at the top level names itself as its thread once it has replies.
		if at.Thread == holder.MessageTs {
			at.Thread = ""
		}
		if strings.HasPrefix(pressed.ActionID, cardActionPrefix) && c.admits(at.Channel, one.User) {
			c.aside("answer a press", func(ctx context.Context) error { return c.press(ctx, at, holder.MessageTs, pressed.Value, one.User) })
		}
		return nil
	}
	for _, known := range c.settings.HomeTab.Buttons {
		if c.settings.HomeTab.Enabled && known.ActionID == pressed.ActionID {
			return c.takeAction(one, known.SlackAction)
		}
	}
	return nil
}

func (c *slackChannel) takeAction(one item, action config.SlackAction) error {
	if action.ChannelID != "" {
		one.At = place{Channel: action.ChannelID}
	} else if listed := c.settings.AllowedChannelIDs; one.At.Channel == "" && len(listed) > 0 {
		one.At = place{Channel: listed[0]}
	}
	action.Prompt, action.AckText = c.Redact(action.Prompt), c.Redact(action.AckText)
	one.Action = &action
	return c.spool.add(one)
}

func (c *slackChannel) runAction(ctx context.Context, one *item) error {
	at, err := c.placeForAction(ctx, one)
	if err == nil && at.Channel != "" {
		err = c.postAck(ctx, one, at)
	}
	if isFinal(err) {
		c.Log.Warn("slack: cannot run a shortcut", "user", one.User, "error", explain(err))
		return nil
	}
	if err != nil || at.Channel == "" {
		return err
	}
	if one.Action.ThreadReply && at.Thread == "" {
		at.Thread = one.AckTS
	}
	if at.Thread != "" {
		if err := c.threads.join(at, one.TS); err != nil {
			return err
		}
	}
	message := c.messageFrom(ctx, one, at)
	message.Text, message.Background = one.Action.Prompt, joinLines(c.whereabouts(ctx, at), c.quoted(ctx, one))
	return c.core.Receive(ctx, message)
}

// placeForAction returns no place for someone who could not have asked there. Anyone in a workspace can use a shortcut.
func (c *slackChannel) placeForAction(ctx context.Context, one *item) (place, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if one.At.Channel == "" && c.settings.AllowAllChannels {
		dm, _, _, err := c.api.OpenConversationContext(ctx, &slackapi.OpenConversationParameters{Users: []string{one.User}})
		if err != nil {
			return place{}, err
		}
		return place{Channel: dm.ID}, nil
	}
	if one.At.Channel == "" || !c.admits(one.At.Channel, one.User) {
		return place{}, nil
	}
	for query := (slackapi.GetUsersInConversationParameters{ChannelID: one.At.Channel, Limit: 1000}); ; {
		members, next, err := c.api.GetUsersInConversationContext(ctx, &query)
		if err != nil || slices.Contains(members, one.User) {
			return one.At, err
		}
		if query.Cursor = next; next == "" {
			c.Log.Warn("slack: refused a shortcut from someone who is not in its channel", "channel", one.At.Channel, "user", one.User)
			return place{}, nil
		}
	}
}

// postAck records its doubt before it posts, as the outbox does.
func (c *slackChannel) postAck(ctx context.Context, one *item, at place) (err error) {
	text, doubted := one.Action.AckText, one.AckTried
	if text == "" || one.AckTS != "" {
		return nil
	}
	if text = textutil.TruncateUTF16(text, maxSection); doubted {
		text = repeatPrefix + text
	}
	one.AckTried = true
	if err := c.spool.save(one); err != nil {
		one.AckTried = doubted
		return err
	}
	one.AckTS, err = c.api.postMarkdown(ctx, at, text, noPreviews()...)
	if _, refused := errors.AsType[*channel.SendError](c.outcome(err)); refused {
		one.AckTried = doubted
	}
	return errors.Join(err, c.spool.save(one))
}

func (c *slackChannel) publishHome(ctx context.Context, userID string) error {
	home := c.settings.HomeTab
	header := cmp.Or(strings.TrimSpace(home.HeaderText), "Mention me in a channel, or write to me under Messages.")
	blocks := []slackapi.Block{slackapi.NewSectionBlock(slackapi.NewTextBlockObject(slackapi.MarkdownType, textutil.TruncateUTF16(header, maxSection), false, false), nil, nil)}
	for row := range slices.Chunk(home.Buttons, maxButtonsInBlock) {
		var buttons []slackapi.BlockElement
		for _, one := range row {
			buttons = append(buttons, button(one.ActionID, "", one.Label))
		}
		blocks = append(blocks, slackapi.NewActionBlock("", buttons...))
	}
	view := slackapi.HomeTabViewRequest{Type: slackapi.VTHomeTab, Blocks: slackapi.Blocks{BlockSet: blocks}}
	return persist(ctx, func(ctx context.Context) error {
		_, err := c.api.PublishViewContext(ctx, slackapi.PublishViewContextRequest{UserID: userID, View: view})
		return err
	})
}
