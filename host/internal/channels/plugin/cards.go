package plugin

import (
	"context"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

// cards is the chat.Transport, chat.Typist, chat.Reactor and chat.Directory of a plugin.
type cards struct{ *Channel }

func (c cards) wire(conversationID, ref string, shown chat.Card) card {
	out := card{Chat: c.chatOf(conversationID), Ref: ref, Text: shown.Text, Code: shown.Code, Silent: shown.Silent, Progress: shown.Progress, Buttons: [][]button{}}
	for _, row := range shown.Buttons {
		var buttons []button
		for _, one := range row {
			buttons = append(buttons, button(one))
		}
		out.Buttons = append(out.Buttons, buttons)
	}
	return out
}

func (c cards) Post(ctx context.Context, conversationID string, shown chat.Card) (string, error) {
	s, err := c.current()
	if err != nil {
		return "", err
	}
	if !s.Cards {
		return c.postAsText(ctx, s, conversationID, shown)
	}
	var posted struct {
		Ref string `json:"ref"`
	}
	if err := c.ask(ctx, s, "postCard", c.wire(conversationID, "", shown), &posted); err != nil {
		return "", err
	}
	return posted.Ref, checkID("the ref from postCard", posted.Ref)
}

func (c cards) Edit(ctx context.Context, conversationID, ref string, shown chat.Card) error {
	s, err := c.current()
	if err != nil {
		return err
	}
	if !s.Cards {
		return c.editAsText(ref, shown)
	}
	return c.ask(ctx, s, "editCard", c.wire(conversationID, ref, shown), nil)
}

func (c cards) Delete(ctx context.Context, conversationID, ref string) error {
	s, err := c.current()
	if err != nil || !s.Cards {
		return err
	}
	return c.ask(ctx, s, "deleteCard", map[string]string{"chat": c.chatOf(conversationID), "ref": ref}, nil)
}

func (c cards) Typing(_ context.Context, conversationID string) error {
	return c.tell("typing", map[string]string{"chat": c.chatOf(conversationID)})
}

func (c cards) React(_ context.Context, conversationID, messageID string, stage chat.Stage) error {
	return c.tell("react", map[string]string{"chat": c.chatOf(conversationID), "message": messageID, "stage": string(stage)})
}

func (c cards) tell(method string, params any) error {
	s, err := c.current()
	if err == nil {
		s.notify(method, params)
	}
	return err
}

func (c cards) IsPrivate(conversationID string) bool { return c.isPrivate(conversationID) }
