package plugin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

// refLength is short enough to type on a phone. A ref is no secret: it keeps a late answer from landing on a newer card.
const refLength = 5

func (c *Channel) buttonsKey(ref string) string { return c.Name() + "/buttons/" + ref }

// postAsText is for a service with no buttons. Each becomes a command that names the card and the choice.
func (c *Channel) postAsText(ctx context.Context, s *session, conversationID string, shown chat.Card) (string, error) {
	if shown.Progress {
		return "", &channel.SendError{Permanent: true, Message: "progress needs a plugin that can edit its posts"}
	}
	ref, text := strings.ToLower(rand.Text()[:refLength]), strings.TrimSpace(shown.Text+"\n\n"+shown.Code)
	if buttons := slices.Concat(shown.Buttons...); len(buttons) > 0 {
		if err := c.agent.SetNote(c.buttonsKey(ref), buttons); err != nil {
			return "", &channel.SendError{Message: err.Error()}
		}
		text += "\n\nTo choose, send one of:"
		for i, one := range buttons {
			text += fmt.Sprintf("\n/pick %s %d (%s)", ref, i+1, one.Label)
		}
	}
	for i, page := range chat.Pages(text, s.MaxTextLength) {
		err := c.ask(ctx, s, "send", post{Chat: c.chatOf(conversationID), Text: page, Plain: true}, nil)
		_, refused := errors.AsType[*channel.SendError](err)
		switch {
		case refused && i == 0:
			return "", errors.Join(err, c.agent.SetNote(c.buttonsKey(ref), nil))
		case err != nil:
			return "", errors.New("a card may have arrived in part: " + err.Error())
		}
	}
	return ref, nil
}

// editAsText cannot change what was posted, and only forgets the buttons of a card that has lost them.
func (c *Channel) editAsText(ref string, shown chat.Card) error {
	if len(shown.Buttons) > 0 {
		return nil
	}
	return c.agent.SetNote(c.buttonsKey(ref), nil)
}

// parsePick allows the label after the number, as when the whole line is copied.
func parsePick(text string) (ref string, number int, ok bool) {
	words := strings.Fields(strings.ToLower(text[:min(len(text), maxIDBytes)]))
	if len(words) < 3 || words[0] != "/pick" || len(words[1]) != refLength || strings.Contains(strings.TrimSpace(text), "\n") {
		return "", 0, false
	}
	number, err := strconv.Atoi(words[2])
	return words[1], number, err == nil
}

// pick presses a button, and returns the reply.
func (c *Channel) pick(ctx context.Context, m chat.Message, ref string, number int) string {
	var buttons []chat.Button
	switch found, err := c.agent.Note(c.buttonsKey(ref), &buttons); {
	case err != nil:
		return "That could not be recorded. Please send it again."
	case !found:
		return "This is no longer waiting for an answer."
	case number < 1 || number > len(buttons):
		return fmt.Sprintf("Choose a number from 1 to %d.", len(buttons))
	}
	notice := c.core.Press(ctx, chat.Press{ConversationID: m.ConversationID, Ref: ref, Data: buttons[number-1].Data, From: m.From})
	return cmp.Or(notice, "Noted. Send it again to take it back, or choose Done.")
}
