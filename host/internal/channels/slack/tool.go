package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

// maxToolWait is the longest rate limit that the tool waits out.
const maxToolWait = 10 * time.Second

var (
	channelIDPattern = lazyPattern(`^[CDG][A-Z0-9]+$`)
	tsPattern        = lazyPattern(`^\d+\.\d+$`)
)

type sendArguments struct {
	Channel     string `json:"channel" jsonschema:"A channel or DM id, such as C0123ABCD."`
	Text        string `json:"text" jsonschema:"Markdown, at most 11,900 characters."`
	ThreadTS    string `json:"thread_ts,omitempty" jsonschema:"The ts of a thread's first message, to post in that thread."`
	Mrkdwn      bool   `json:"mrkdwn,omitempty" jsonschema:"false sends the text unformatted."`
	UnfurlLinks bool   `json:"unfurl_links,omitempty" jsonschema:"Show previews of links."`
	UnfurlMedia bool   `json:"unfurl_media,omitempty" jsonschema:"Show previews of media."`
}

type sendTool struct {
	settings config.Slack
	network  netpolicy.Policy
	redact   func(string) string
	api      *api
}

// SendTool returns SlackSendMessage. It needs the bot token and no socket, so it works in any host.
func SendTool(settings config.Slack, network netpolicy.Policy, redact func(string) string) tool.Tool {
	description := "Post a message to Slack. Your answer reaches the current conversation without this."
	if !settings.AllowAllChannels {
		description += " Allowed channels: " + strings.Join(settings.AllowedChannelIDs, ", ") + "."
	}
	return tool.New("SlackSendMessage", description, tool.Send, sendTool{settings, network, redact, newAPI(settings)}.run)
}

func (t sendTool) run(ctx context.Context, arguments sendArguments) (tool.Result, error) {
	at, text := place{arguments.Channel, arguments.ThreadTS}, t.redact(arguments.Text)
	if err := t.check(at, text); err != nil {
		return tool.Result{}, err
	}
	var given map[string]any
	_ = json.Unmarshal(tool.CallOf(ctx).Arguments, &given) // They have been decoded once.
	post := t.api.postMarkdown
	if mrkdwn := given["mrkdwn"]; mrkdwn != nil && mrkdwn != "" && !arguments.Mrkdwn {
		post = t.api.postPlain
	}
	options := []slackapi.MsgOption{slackapi.MsgOptionDisableLinkUnfurl()}
	if arguments.UnfurlLinks {
		options[0] = slackapi.MsgOptionEnableLinkUnfurl()
	}
	if !arguments.UnfurlMedia {
		options = append(options, slackapi.MsgOptionDisableMediaUnfurl())
	}
	defer t.api.http.CloseIdleConnections()
	ts, err := post(ctx, at, text, options...)
	if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok && limited.RetryAfter <= maxToolWait && retry.Sleep(ctx, limited.RetryAfter) {
		ts, err = post(ctx, at, text, options...)
	}
	if refused, ok := errors.AsType[*channel.SendError](asSendError(err)); ok {
		return tool.Result{}, fmt.Errorf("not sent: %w", refused)
	} else if err != nil {
		return tool.Result{}, fmt.Errorf("the message may or may not have arrived, so do not send it again unasked: %w", err)
	}
	return tool.Result{Text: "Posted to " + at.Channel + " with ts " + ts + ".", Posted: &event.Notified{ConversationID: at.conversation(), Text: text}}, nil
}

func (t sendTool) check(at place, text string) error {
	switch {
	case !channelIDPattern().MatchString(at.Channel):
		return fmt.Errorf("channel has to be an id such as C0123ABCD, not %.40q", at.Channel)
	case !allows(t.settings, at.Channel):
		return fmt.Errorf("%s is not in slack.allowedChannelIds; ask the owner to add it", at.Channel)
	case at.Thread != "" && !tsPattern().MatchString(at.Thread):
		return errors.New("thread_ts has to be a ts such as 1700000000.000100")
	case strings.TrimSpace(text) == "":
		return errors.New("text is empty")
	case textutil.CountUTF16(defuse(text)) > maxMarkdown || textutil.CountUTF16(escape(text)) > maxPlain:
		return errors.New("text is longer than a Slack message can be; send it in parts of at most 11,900 characters")
	}
	root, err := url.Parse(t.api.root)
	if err != nil {
		return err
	}
	return t.network.Check(root.Hostname())
}
