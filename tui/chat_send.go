package tui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"uuid"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/editor"
	"github.com/mono-agent/mono-agent/tui/internal/mention"
)

// outbox holds messages from Enter until their Accepted event. They go one at a time, to keep their order.
type outbox struct {
	messages []outgoing
	// inFlight is the id of the message that is being submitted.
	inFlight string
	// cancelling is true when Esc came while one was in flight, and has to be repeated once it lands.
	cancelling bool
}

type outgoing struct {
	request event.Request
	// typed is the draft to go back to.
	typed     string
	submitted bool
}

func (o *outbox) remove(id string) {
	o.messages = slices.DeleteFunc(o.messages, func(m outgoing) bool { return m.request.ID == id })
}

// forgetAccepted drops the messages whose Accepted event went with a ledger that is no more.
func (o *outbox) forgetAccepted() {
	o.messages = slices.DeleteFunc(o.messages, func(m outgoing) bool { return m.submitted && m.request.ID != o.inFlight })
}

type submittedMsg struct {
	outgoing
	err error
}

// enter runs the draft as a command, or sends it.
func (c *chat) enter(steer bool) tea.Cmd {
	text := c.editor.Text()
	switch {
	case strings.TrimSpace(text) == "":
		c.pane.Follow()
		return nil
	case c.holdsBack(text):
		return nil
	case isCommand(c.editor.Typed()):
		return c.runCommand(text, steer)
	}
	return c.sendDraft(steer)
}

func (c *chat) sendDraft(steer bool) tea.Cmd {
	// A message for another mode must not join a run that is in the old one.
	sameMode := c.transcript.Run == nil || c.transcript.Run.Request.Mode == c.mode
	return c.send(c.editor.Typed(), event.Request{Text: c.editor.Text(), Steer: steer && c.busy() && sameMode})
}

func (c *chat) compact(keep string) tea.Cmd {
	req := event.Request{Text: keep, Compact: true}
	if c.offline != nil && c.editor.Empty() {
		c.editor.SetText(transcript.Typed(req))
	}
	return c.send(transcript.Typed(req), req)
}

func (c *chat) send(typed string, req event.Request) tea.Cmd {
	switch {
	case len(req.Text) > editor.MaxBytes:
		c.fail("Not sent.", editor.ErrTooLong)
		return nil
	case c.offline != nil:
		c.warn("Not sent: the agent is not connected. Your draft is kept.")
		return nil
	}
	req = c.addressed(req)
	c.outbox.messages = append(c.outbox.messages, outgoing{typed: typed, request: req})
	if !req.Compact { // it may come from the palette, over a draft
		c.editor.SetText("")
	}
	c.pane.Follow()
	return c.submitNext()
}

// addressed gives a request its id, and all that the chat has chosen.
func (c *chat) addressed(req event.Request) event.Request {
	req.ID = uuid.New().String()
	req.DedupeKey, req.Channel, req.ConversationID = req.ID, c.channel(), c.conversationID
	req.Model, req.Effort, req.Mode = c.model, c.effort, c.mode
	return req
}

func (c *chat) submitNext() tea.Cmd {
	next := slices.IndexFunc(c.outbox.messages, func(m outgoing) bool { return !m.submitted })
	if next < 0 || c.outbox.inFlight != "" {
		return nil
	}
	c.outbox.messages[next].submitted = true
	message, workspace := c.outbox.messages[next], c.info.Workspace
	c.outbox.inFlight = message.request.ID
	return func() tea.Msg {
		var err error
		// A mention inside a large paste is someone else's text, and attaches nothing.
		if message.request.Images, err = mention.Images(workspace, message.typed); err == nil {
			err = submit(c.ctx, c.host, message.request)
		}
		return submittedMsg{message, err}
	}
}

// submit repeats the request until a host accepts or refuses it. The dedupe key makes that safe.
func submit(ctx context.Context, host *client.Client, req event.Request) error {
	for {
		_, err := host.Submit(ctx, req)
		if !errors.Is(err, client.ErrDisconnected) && !errors.Is(err, client.ErrNotRunning) && !errors.Is(err, channel.ErrStopping) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (c *chat) submitted(msg submittedMsg) tea.Cmd {
	cancelling := c.outbox.cancelling
	c.outbox.inFlight, c.outbox.cancelling = "", false
	if msg.err != nil {
		c.outbox.remove(msg.request.ID)
		c.editor.Restore(msg.typed)
		// Those behind it may make no sense without it.
		c.takeBackUnsent()
		c.fail("Not sent. Your draft is kept.", msg.err)
	}
	if cancelling {
		return tea.Sequence(c.cancelRuns(), c.submitNext())
	}
	return c.submitNext()
}

func (c *chat) takeBackUnsent() {
	c.outbox.messages = slices.DeleteFunc(c.outbox.messages, func(m outgoing) bool {
		if !m.submitted {
			c.editor.Restore(m.typed)
		}
		return !m.submitted
	})
}

// cancel stops the run and everything behind it. What never ran returns to the editor as its Finished event arrives.
func (c *chat) cancel() tea.Cmd {
	switch {
	case !c.busy():
		c.say("Nothing is running.")
		return nil
	case c.offline != nil:
		c.warn("Nothing can be cancelled until the agent is connected again.")
		return nil
	}
	c.takeBackUnsent()
	if c.outbox.inFlight != "" {
		c.outbox.cancelling = true
		return nil
	}
	return c.cancelRuns()
}

func (c *chat) cancelRuns() tea.Cmd {
	id := c.conversationID
	return func() tea.Msg {
		if _, err := c.host.CancelConversation(c.ctx, id); err != nil {
			return noticeMsg(failure("The run was not cancelled.", err))
		}
		return nil
	}
}
