package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/internal/tools/replyfile"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	toolTimeout = 2 * time.Minute
	// toolPatience is the longest pause that a tool sits out.
	toolPatience = 30 * time.Second
)

// ToolOptions is what the send tools are made from.
type ToolOptions struct {
	Config  *config.Config
	Network netpolicy.Policy
	Files   replyfile.Source
	Redact  func(string) string
}

// Tools returns TelegramSendMessage and TelegramSendFile, if the config has a bot and a chat. They need no running channel.
func Tools(options ToolOptions) []tool.Tool {
	settings := options.Config.Telegram
	if Expected(options.Config).State != channel.Running || len(settings.AllowedChatIDs) == 0 && !settings.AllowAllChats {
		return nil
	}
	s := sender{options, newAPI(settings, options.Config.Getenv, time.Now)}
	// Nothing closes a tool, so it keeps no connection.
	s.api.http.Transport.(*http.Transport).DisableKeepAlives = true
	return []tool.Tool{
		tool.New("TelegramSendMessage", "Send a Telegram message now. Your answer reaches the current chat by itself, so use this for other chats, or to offer buttons."+s.reach(), tool.Send, s.message),
		tool.New("TelegramSendFile", "Send a document or photo to a Telegram chat now."+s.reach(), tool.Send, s.file),
	}
}

type sender struct {
	ToolOptions
	api *api
}

func (s sender) ownChatOnly() bool { return s.api.settings.SendTools.Scope == "producing-conversation" }

// reach tells the model of the chats, whose ids it has no other way to learn.
func (s sender) reach() string {
	const most = 20
	switch listed := s.api.settings.AllowedChatIDs; {
	case s.ownChatOnly():
		return " Only the current chat is allowed."
	case len(listed) == 0 || len(listed) > most:
		return ""
	default:
		return " Chats: " + strings.Join(listed, ", ") + "."
	}
}

// envelope checks where a call may send to.
func (s sender) envelope(call tool.Call, chatID string) (envelope, error) {
	own, notChat := parsePlace(call.Request.ConversationID)
	fromChat := notChat == nil && call.Request.Channel == Name
	// A scheduled run belongs to the chat that it reports to.
	if to := call.Request.DeliverTo; !fromChat && to.PostsAnswer() && to.Channel == Name {
		own, notChat = parsePlace(to.ConversationID)
	} else if !fromChat {
		notChat = errors.ErrUnsupported
	}
	to, err := parsePlace(cmp.Or(strings.TrimSpace(chatID), own.String()))
	switch {
	case notChat != nil && s.ownChatOnly():
		return envelope{}, errors.New("telegram.sendTools.scope allows only the chat that a run came from, and this run came from none")
	case notChat != nil && strings.TrimSpace(chatID) == "":
		return envelope{}, errors.New("chat_id is missing, and this run did not come from Telegram")
	case err != nil:
		return envelope{}, err
	case to.chat == own.chat && to.thread == 0:
		to = own
	}
	if s.ownChatOnly() && to != own {
		return envelope{}, fmt.Errorf("telegram.sendTools.scope allows only the chat that this run came from, %s", own)
	}
	root, err := url.Parse(s.api.root)
	if err != nil {
		return envelope{}, errors.New("telegram.apiRoot is not an address")
	}
	return envelope{to: to, silent: (!fromChat || to.chat != own.chat) && s.api.quiet()}, s.Network.Check(root.Hostname())
}

// patiently sits out short pauses, and words a failure for the model.
func patiently(ctx context.Context, send func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	for {
		err := send(ctx)
		refused, known := errors.AsType[*channel.SendError](err)
		switch {
		case err == nil:
			return nil
		case !known:
			return fmt.Errorf("it may or may not have arrived, so do not send it again unasked: %w", err)
		case refused.RetryAfter == 0 || refused.RetryAfter > toolPatience || !retry.Sleep(ctx, refused.RetryAfter):
			return fmt.Errorf("it was not sent: %w", err)
		}
	}
}
