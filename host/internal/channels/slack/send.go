package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/textutil"
)

func (c *slackChannel) Split(text string) []string { return chat.Split(text, fits) }

func (c *slackChannel) Send(ctx context.Context, part channel.Part) error {
	at := placeOf(part.ConversationID)
	if err := c.mayPost(at); err != nil {
		return err
	}
	if part.File != nil {
		return c.outcome(c.upload(ctx, at, *part.File, part.PossibleRepeat))
	}
	text := part.Text
	if part.PossibleRepeat {
		text = repeatPrefix + text
	}
	ts, err := c.api.postMarkdown(ctx, at, text, noPreviews()...)
	if err != nil {
		return c.outcome(err)
	}
	// People reply to a post in its thread, and that is a conversation of its own.
	if at.Thread == "" {
		whole := textutil.Middle(cmp.Or(part.Whole, part.Text), maxOpeningBytes)
		err = c.threads.update(place{at.Channel, ts}, func(known *thread) { known.Joined, known.Opening = ts, whole })
		if at.isDM() && part.Notification {
			err = errors.Join(err, c.threads.setLatest(at.Channel, ts))
		}
	} else if part.Notification {
		err = c.threads.join(at, ts)
	}
	if err != nil {
		c.Log.Warn("slack: cannot record a thread", "error", err)
	}
	return nil
}

func (c *slackChannel) mayPost(at place) error {
	if allows(c.settings, at.Channel) {
		return nil
	}
	return &channel.SendError{Permanent: true, Message: at.Channel + " is not in slack.allowedChannelIds; add it, or correct the destination"}
}

// outcome classifies the error of a call that shows something, and has a refused token looked into.
func (c *slackChannel) outcome(err error) error {
	if isBadToken(err) {
		select {
		case c.redial <- struct{}{}:
		default:
		}
	}
	return asSendError(err)
}

// noPreviews keeps Slack from fetching an address that a model wrote, which could carry private text away.
func noPreviews() []slackapi.MsgOption {
	return []slackapi.MsgOption{slackapi.MsgOptionDisableLinkUnfurl(), slackapi.MsgOptionDisableMediaUnfurl()}
}

// postMarkdown falls back to plain text when Slack refuses what it made of the Markdown.
func (a *api) postMarkdown(ctx context.Context, at place, text string, options ...slackapi.MsgOption) (ts string, err error) {
	ts, err = a.post(ctx, at, slackapi.MsgOptionCompose(options...),
		slackapi.MsgOptionText(preview(text), false), slackapi.MsgOptionBlocks(slackapi.NewMarkdownBlock("", defuse(text))))
	if slices.Contains([]string{"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}, codeOf(err)) {
		return a.postPlain(ctx, at, text, options...)
	}
	return ts, err
}

func (a *api) postPlain(ctx context.Context, at place, text string, options ...slackapi.MsgOption) (ts string, err error) {
	return a.post(ctx, at, slackapi.MsgOptionCompose(options...), slackapi.MsgOptionText(text, true), slackapi.MsgOptionDisableMarkdown())
}

func (a *api) post(ctx context.Context, at place, options ...slackapi.MsgOption) (ts string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, ts, err = a.PostMessageContext(ctx, at.Channel, slackapi.MsgOptionCompose(options...), inThread(at))
	// The library takes any JSON without an error in it for success.
	if err == nil && ts == "" {
		err = errors.New("the answer to chat.postMessage names no message; check slack.apiRoot")
	}
	return ts, err
}

func inThread(at place) slackapi.MsgOption {
	if at.Thread == "" {
		return slackapi.MsgOptionCompose()
	}
	return slackapi.MsgOptionTS(at.Thread)
}
