package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/tools/replyfile"
)

const (
	// answerLimit is under the outbox's two minutes, so that a plugin which hangs is replaced before the next try.
	answerLimit = 100 * time.Second
	// maxRetryAfter is as long as the outbox keeps a post.
	maxRetryAfter = 24 * time.Hour
	repeatPrefix  = chat.RepeatNotice + "\n\n"
)

// Ready returns a *channel.SendError until a process has said how long a post may be. Split needs that.
func (c *Channel) Ready() error {
	_, err := c.current()
	return err
}

func (c *Channel) current() (*session, error) {
	if s := c.session.Load(); s != nil {
		return s, nil
	}
	return nil, c.down()
}

func (c *Channel) down() error {
	return &channel.SendError{Message: strings.TrimSpace("the plugin " + c.Name() + " is not running. " + c.Status().Detail)}
}

// Split implements channel.Sender. Each part has room for the mark of a repeat.
func (c *Channel) Split(text string) []string {
	limit := defaultTextLength
	if s := c.session.Load(); s != nil {
		limit = s.MaxTextLength
	}
	return chat.Split(text, func(part string) bool { return len(utf16.Encode([]rune(part))) <= limit-len(repeatPrefix) })
}

// Send implements channel.Sender. The host marks a repeat in the text, so that no plugin can forget to.
func (c *Channel) Send(ctx context.Context, part channel.Part) error {
	s, err := c.current()
	if err != nil {
		return err
	}
	out := post{Chat: c.chatOf(part.ConversationID), Text: part.Text, ReplyTo: part.ReplyTo, Notification: part.Notification, PossibleRepeat: part.PossibleRepeat}
	if out.Chat == part.ConversationID || checkID("chat", out.Chat) != nil {
		return &channel.SendError{Permanent: true, Message: "the destination names no chat; write " + c.qualified("<chat>")}
	}
	if part.File != nil {
		if !s.Files {
			return &channel.SendError{Permanent: true, Message: "the plugin " + c.Name() + " cannot send files, so " + part.File.Name + " was not sent"}
		}
		data, err := replyfile.Load(*part.File)
		if err != nil {
			return &channel.SendError{Permanent: true, Message: err.Error()}
		}
		out.File = &file{Name: part.File.Name, MediaType: part.File.MediaType, Size: part.File.Size, Data: data}
	}
	if part.PossibleRepeat {
		out.Text = strings.TrimSpace(repeatPrefix + out.Text)
	}
	return c.ask(ctx, s, "send", out, nil)
}

// ask returns a *channel.SendError only for a request that is known to have had no effect.
func (c *Channel) ask(ctx context.Context, s *session, method string, params, result any) error {
	err := s.call(ctx, answerLimit, method, params, result)
	if errors.Is(err, errUnsent) {
		return c.down()
	}
	refused, isRefusal := errors.AsType[*jsonrpc.Error](err)
	if !isRefusal {
		return err
	}
	words := c.Name() + ": " + c.presentable(refused.Message)
	switch refused.Code {
	case codeTryAgain:
		var data map[string]any
		_ = json.Unmarshal(refused.Data, &data) // data is optional
		ms, _ := data["retryAfterMs"].(float64)
		return &channel.SendError{Message: words, RetryAfter: time.Duration(min(max(ms, 0), float64(maxRetryAfter.Milliseconds()))) * time.Millisecond}
	case codeHopeless, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams:
		return &channel.SendError{Message: words, Permanent: true}
	}
	c.health.log("a plugin failed at "+method, "error", words)
	return errors.New(words)
}
