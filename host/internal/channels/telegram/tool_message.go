package telegram

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	maxToolText = 64 << 10
	maxLabel    = 75
)

type messageArguments struct {
	ChatID    string   `json:"chat_id,omitempty" jsonschema:"The chat's id, or id:topic. Default: the current chat."`
	Text      string   `json:"text" jsonschema:"Ordinary Markdown, unless parse_mode is set."`
	ParseMode string   `json:"parse_mode,omitempty" enum:"HTML,MarkdownV2,Markdown" jsonschema:"Only for text in Telegram's own syntax."`
	ReplyTo   int      `json:"reply_to_message_id,omitempty" arg:"unsigned"`
	NoPreview bool     `json:"disable_web_page_preview,omitempty"`
	Options   []string `json:"reply_options,omitempty" jsonschema:"2 to 8 button labels. The pressed one arrives later as the person's message."`
}

func (s sender) message(ctx context.Context, arguments messageArguments) (tool.Result, error) {
	e, err := s.envelope(tool.CallOf(ctx), arguments.ChatID)
	if err != nil {
		return tool.Result{}, err
	}
	buttons, err := s.buttons(arguments.Options)
	if err != nil {
		return tool.Result{}, err
	}
	text := s.Redact(arguments.Text)
	parts, err := partsOf(text, arguments.ParseMode)
	if err != nil {
		return tool.Result{}, err
	}
	e.replyTo, e.noPreview, e.keyboard = arguments.ReplyTo, arguments.NoPreview, keyboard(buttons)
	var id int
	var arrived []string
	for i, part := range parts {
		err := patiently(ctx, func(ctx context.Context) (err error) {
			id, err = s.api.sendText(ctx, envelopeOfPart(e, i, len(parts)), part)
			return err
		})
		if err != nil && i == 0 {
			return tool.Result{}, err
		}
		if err != nil {
			return tool.Result{IsError: true, Text: fmt.Sprintf("%d of %d parts arrived. As for the next, %v", i, len(parts), err), Posted: posted(e, strings.Join(arrived, "\n\n"))}, nil
		}
		arrived = append(arrived, part.plain)
	}
	return tool.Result{Text: fmt.Sprintf("Sent to %s as message %d.", e.to, id), Posted: posted(e, text)}, nil
}

func posted(e envelope, text string) *event.Notified {
	return &event.Notified{ConversationID: e.to.String(), Text: text}
}

func partsOf(text, mode string) (parts []formatted, err error) {
	switch {
	case strings.TrimSpace(text) == "":
		return nil, errors.New("text is empty")
	case len(text) > maxToolText:
		return nil, fmt.Errorf("text is over %d KiB; send it as a file", maxToolText>>10)
	case mode != "" && textutil.CountUTF16(text) > maxText:
		return nil, fmt.Errorf("with parse_mode, text can have at most %d characters; leave parse_mode out and it is split", maxText)
	case mode != "":
		return []formatted{{body: text, mode: mode, plain: text}}, nil
	}
	for _, part := range split(text) {
		parts = append(parts, render(part))
	}
	return parts, nil
}

func (s sender) buttons(labels []string) (rows [][]chat.Button, err error) {
	if len(labels) == 1 || len(labels) > 8 {
		return nil, errors.New("reply_options takes 2 to 8 labels")
	}
	for i, label := range labels {
		// A press is the person's own message, so a label must not be able to run a command for them.
		if label = strings.TrimSpace(s.Redact(label)); label == "" || textutil.CountUTF16(label) > maxLabel || label[0] == '/' {
			return nil, fmt.Errorf("reply_options[%d] needs 1 to %d characters, and cannot start with /", i, maxLabel)
		}
		rows = append(rows, []chat.Button{{Label: label, Data: optionPrefix + strconv.Itoa(i)}})
	}
	return rows, nil
}
