// Package title makes text fit to be the title of a conversation, and is the tool that sets one.
package title

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// ToolName is that of Tool.
const ToolName = "SetConversationTitle"

const maxRunes = 80

// Clean makes one line of a title that someone chose, and refuses one that is too long.
func Clean(text string) (string, error) {
	text = textutil.SanitizeLine(text)
	if length := utf8.RuneCountInString(text); length > maxRunes {
		return "", fmt.Errorf("the title has %d characters and the limit is %d; shorten it", length, maxRunes)
	}
	return text, nil
}

// Fit makes a title of any text, by cutting it.
func Fit(text string) string {
	return textutil.TruncateRunes(textutil.SanitizeLine(text), maxRunes)
}

type arguments struct {
	Title string `json:"title" jsonschema:"A few words; 80 characters at most"`
}

// Tool returns SetConversationTitle. It counts as a read: it changes only a label, and a repeat changes nothing.
func Tool(ledger *store.Ledger, redact func(string) string) tool.Tool {
	const description = "Name this conversation in the user's list. Call it once the subject is clear, and again only if that changes."
	return tool.New(ToolName, description, tool.Read, func(ctx context.Context, args arguments) (tool.Result, error) {
		text, err := Clean(redact(args.Title))
		if err == nil && text == "" {
			err = errors.New("the title is empty")
		}
		if err == nil {
			err = ledger.SetTitle(tool.CallOf(ctx).ConversationID, event.Titled{Title: text})
		}
		if errors.Is(err, store.ErrTitleKept) {
			return tool.Result{Text: "The user has named this conversation, so their title stays. Do not set another."}, nil
		}
		return tool.Result{Text: "The title is set."}, err
	})
}
