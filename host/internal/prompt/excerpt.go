package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Excerpt writes out a conversation in about roomTokens: the latest user message, and as many of the last messages as fit.
func Excerpt(messages []event.Message, roomTokens int) string {
	passages := make([]string, len(messages))
	take := func(i, room int) {
		text := passage(messages[i])
		if tokens := Tokens(text); tokens > room {
			text = textutil.Middle(text, len(text)*room/tokens)
		}
		passages[i], roomTokens = text, roomTokens-Tokens(text)
	}
	for i, message := range slices.Backward(messages) {
		if message.Role == event.User {
			take(i, roomTokens/2)
			break
		}
	}
	for i := len(messages) - 1; i >= 0 && roomTokens > 0; i-- {
		if passages[i] == "" {
			take(i, roomTokens)
		}
	}
	var text strings.Builder
	leftOut := 0
	for _, one := range passages {
		if one == "" {
			leftOut++
			continue
		}
		if leftOut > 0 {
			fmt.Fprintf(&text, "[%d messages left out]\n\n", leftOut)
		}
		text.WriteString(one + "\n\n")
		leftOut = 0
	}
	return text.String()
}
