package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// handle leaves a request unanswered once ctx has ended, so that the plugin sends it to the next host.
func (c *Channel) handle(ctx context.Context, l *link, request jsonrpc.Message) {
	if ctx.Err() != nil {
		return
	}
	var result any
	var err error
	switch request.Method {
	case "message":
		result, err = c.message(ctx, request)
	case "press":
		result, err = c.press(ctx, request)
	case "status":
		result, err = struct{}{}, c.report(request)
	default:
		l.reject(request, jsonrpc.CodeMethodNotFound, fmt.Sprintf("there is no method %.60q; the host has message, press and status", c.Redact(request.Method)))
		return
	}
	switch {
	case err == nil:
		l.respond(request, result)
	case ctx.Err() == nil:
		l.reject(request, jsonrpc.CodeInvalidParams, err.Error())
	}
}

func (c *Channel) report(request jsonrpc.Message) error {
	var said report
	if err := decode("the params of status", request.Params, &said); err != nil {
		return err
	}
	if said.State != channel.Running && said.State != channel.Degraded {
		return errors.New(`state has to be "running" or "degraded"`)
	}
	c.health.set(said.State, c.presentable(said.Detail))
	return nil
}

func (c *Channel) admits(who sender) bool {
	if c.settings.AllowAllSenders || slices.Contains(c.settings.AllowedSenders, who.ID) {
		return true
	}
	c.health.stranger(sender{c.Redact(who.ID), c.Redact(who.Name)})
	return false
}

func (c *Channel) person(who sender) event.Person {
	return event.Person{ID: c.qualified(who.ID), Name: textutil.Head(c.presentable(who.Name), maxIDBytes)}
}

func (c *Channel) press(ctx context.Context, request jsonrpc.Message) (any, error) {
	var p press
	if err := decode("the params of press", request.Params, &p); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkID("chat", p.Chat), checkID("ref", p.Ref), checkID("data", p.Data), checkID("sender.id", p.Sender.ID)); err != nil {
		return nil, err
	}
	notice := "You are not allowed to use this agent."
	if c.admits(p.Sender) {
		notice = c.core.Press(ctx, chat.Press{ConversationID: c.qualified(p.Chat), Ref: p.Ref, Data: p.Data, From: c.person(p.Sender)})
	}
	return map[string]string{"notice": notice}, nil
}

func (m message) check() error {
	if slices.ContainsFunc(m.Files, func(f file) bool { return f.Data == nil && f.Size <= maxFileBytes }) {
		return fmt.Errorf("each of files needs data in base64, unless its size is over %d", maxFileBytes)
	}
	return cmp.Or(checkID("id", m.ID), checkID("chat", m.Chat), checkID("sender.id", m.Sender.ID))
}

// message returns once the ledger has the message, or it is known to need no answer.
func (c *Channel) message(ctx context.Context, request jsonrpc.Message) (any, error) {
	var m message
	if err := decode("the params of message", request.Params, &m); err != nil {
		return nil, err
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	_, _, isPick := parsePick(m.Text)
	switch {
	case m.Group && c.settings.GroupMode == "mention" && !m.Mentioned && !isPick:
		return receipt{Reason: "not_mentioned"}, nil
	case !c.admits(m.Sender):
		return receipt{Reason: "sender_not_allowed"}, nil
	case strings.TrimSpace(m.Text) == "" && len(m.Files) == 0:
		return receipt{Reason: "empty"}, nil
	}
	defer c.health.storing("")
	for failures := 0; ; failures++ {
		err := c.store(ctx, m)
		if err == nil || errors.Is(err, channel.ErrInvalid) { // no later try would make it valid
			return receipt{Accepted: true}, err
		}
		if ctx.Err() == nil && !errors.Is(err, channel.ErrStopping) {
			c.health.storing(c.presentable(err.Error()))
		}
		if !retry.Sleep(ctx, retryPolicy.ComputeDelay(failures)) {
			return nil, ctx.Err()
		}
	}
}

func (c *Channel) store(ctx context.Context, m message) error {
	into := chat.Message{
		ConversationID: c.qualified(m.Chat), ID: m.ID, From: c.person(m.Sender), Group: m.Group, Text: m.Text, Background: m.Context,
		// The length keeps apart ids that have colons in them.
		Key: fmt.Sprintf("%d:%s:%s", len(m.Chat), m.Chat, m.ID),
	}
	if c.core.Seen(ctx, into.Key) {
		return nil
	}
	if err := c.notePrivacy(into.ConversationID, !m.Group); err != nil {
		return err
	}
	if ref, number, isPick := parsePick(m.Text); isPick {
		return c.core.Reply(ctx, into, c.pick(ctx, into, ref, number))
	}
	switch {
	case len(m.Files) > maxFiles:
		return c.core.Reply(ctx, into, fmt.Sprintf("A message can carry %d files, and this one has %d. Please send fewer.", maxFiles, len(m.Files)))
	case slices.ContainsFunc(m.Files, func(f file) bool { return max(f.Size, int64(len(f.Data))) > maxFileBytes }):
		return c.core.Reply(ctx, into, fmt.Sprintf("That file is over my limit of %d MiB. Please send a smaller one.", maxFileBytes>>20))
	}
	for _, f := range m.Files {
		saved, err := attach.Save(c.Config(), c.qualified(into.Key), f.Name, f.MediaType, bytes.NewReader(f.Data), maxFileBytes)
		if err != nil {
			return err
		}
		into.Attached, into.Images = true, append(into.Images, saved.Images...)
		into.Background = strings.TrimSpace(into.Background + "\n" + saved.Line())
		into.Text = cmp.Or(strings.TrimSpace(into.Text), "[file]")
	}
	return c.core.Receive(ctx, into)
}

func (c *Channel) privacyKey(conversationID string) string {
	return c.Name() + "/private/" + c.chatOf(conversationID)
}

// isPrivate is false for a chat that nobody has written in.
func (c *Channel) isPrivate(conversationID string) (private bool) {
	_, err := c.agent.Note(c.privacyKey(conversationID), &private)
	return private && err == nil
}

func (c *Channel) notePrivacy(conversationID string, private bool) error {
	if c.isPrivate(conversationID) == private {
		return nil
	}
	return c.agent.SetNote(c.privacyKey(conversationID), private)
}
