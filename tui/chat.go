package tui

import (
	"cmp"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/internal/editor"
	"github.com/mono-agent/mono-agent/tui/internal/feed"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// chat is the view of one conversation, with the editor under it.
type chat struct {
	*session
	conversationID string
	// model and effort replace the host's for the messages sent from here. Empty leaves it to the host.
	model, effort string
	// mode is a permission mode that is stricter than the config's, or empty.
	mode string
	// self is nil unless this is the SELF-CONFIG conversation.
	self *selfConfig

	feed       *feed.Feed
	transcript *transcript.Transcript
	pane       *pane.Pane
	// loaded is false until the feed's first batch, so that the welcome does not flash before a history.
	loaded bool
	// past is the last event from before the conversation was opened. Those up to it are history, and set nothing off.
	past     int64
	ticking  bool
	children children

	editor     *editor.Editor
	completion completion
	outbox     outbox
}

type (
	feedMsg struct {
		from  *feed.Feed
		items []feed.Item
	}
	beatMsg struct{}
)

func newChat(s *session, conversationID string) *chat {
	c := &chat{session: s, conversationID: cmp.Or(conversationID, "tui-"+s.info.SourceID), editor: editor.New(s.keys.newline)}
	c.editor.SetTheme(s.theme)
	c.reset()
	return c
}

func (c *chat) reset() {
	c.transcript, c.past = new(transcript.Transcript), c.info.LastSeq
	c.pane = pane.New(c.transcript, c.theme, c.now)
}

func (c *chat) start() tea.Cmd {
	c.feed = feed.Open(c.ctx, c.host, client.Filter{ConversationID: c.conversationID})
	return listen(c.feed)
}

// open switches to another conversation, and keeps the draft.
func (c *chat) open(conversationID string) tea.Cmd {
	c.feed.Close()
	c.conversationID, c.loaded = conversationID, false
	c.reset()
	return c.start()
}

func listen(from *feed.Feed) tea.Cmd {
	return func() tea.Msg { return feedMsg{from, from.Next()} }
}

func (c *chat) subject() string { return c.conversationID }

func (c *chat) typing() bool { return !c.editor.Empty() }

func (c *chat) busy() bool { return c.transcript.Busy() || len(c.outbox.messages) > 0 }

func (c *chat) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case feedMsg:
		if msg.from == c.feed && msg.items != nil {
			return tea.Batch(c.take(msg.items), listen(c.feed), c.animate(), c.followChildren())
		}
	case beatMsg:
		c.ticking = false
		return c.animate()
	case submittedMsg:
		return c.submitted(msg)
	case dialog.Found:
		return msg.Show(&c.dialogs)
	case filesMsg:
		c.completion.setFiles(msg)
		return c.complete()
	case editor.Edited:
		if msg.Err != nil {
			c.fail("The draft is unchanged.", msg.Err)
		} else {
			c.editor.SetText(msg.Text)
			c.completion = completion{}
		}
	case themeMsg:
		c.pane.SetTheme(c.theme)
		c.editor.SetTheme(c.theme)
	}
	return nil
}

func (c *chat) followChildren() tea.Cmd {
	c.transcript.Learn(c.children.known)
	return c.children.follow(c.session, func() []string { return c.transcript.Children() }, func() tea.Cmd {
		c.transcript.Learn(c.children.known)
		return c.countTasks()
	})
}

// animate keeps the spinner turning during a run. Otherwise no timer is set.
func (c *chat) animate() tea.Cmd {
	if c.ticking || c.transcript.Run == nil || c.transcript.Run.Waiting() || c.offline != nil {
		return nil
	}
	c.ticking = true
	return tea.Every(pane.Beat, func(time.Time) tea.Msg { return beatMsg{} })
}

func (c *chat) take(items []feed.Item) tea.Cmd {
	var cmds []tea.Cmd
	c.loaded = true
	for _, item := range items {
		switch {
		case item.Lost != nil:
			c.offline = item.Lost
		case item.Connected != nil:
			c.offline, c.info, c.infoAt = nil, *item.Connected, c.now()
			cmds = append(cmds, c.countTasks())
			if item.Restart {
				c.reset()
				c.outbox.forgetAccepted()
			}
		case item.Event.Fact == event.Erased{}:
			return tea.Batch(append(cmds, c.reloadErased())...)
		default:
			c.apply(*item.Event)
			if item.Event.Seq > c.past {
				cmds = append(cmds, c.react(item.Event.Fact))
			}
		}
	}
	return tea.Batch(cmds...)
}

func (c *chat) apply(e event.Event) {
	switch fact := e.Fact.(type) {
	case event.Accepted:
		c.outbox.remove(e.RunID)
		if fact.Request.Channel == c.channel() && transcript.ByHand(fact.Request) {
			c.editor.Remember(transcript.Typed(fact.Request))
		}
	case event.Finished:
		req, neverRan := c.transcript.WaitingRequest(e.RunID)
		if neverRan && e.Seq > c.past && req.Channel == c.channel() && transcript.ByHand(req) && fact.Status == event.Cancelled && fact.SteeredInto == "" {
			c.editor.Restore(transcript.Typed(req))
		}
	}
	c.transcript.Apply(e)
}

// react returns what a new fact sets off beyond the transcript.
func (c *chat) react(fact event.Fact) tea.Cmd {
	if c.self != nil {
		c.self.follow(fact)
	}
	switch fact := fact.(type) {
	case event.ModelReplied, event.ModelConsulted, event.ModelFailed, event.ProposalEnded, event.DeliveryEnded, event.DeliveryRetried:
		return c.refreshInfo()
	case event.TaskChanged:
		return c.countTasks()
	case event.PlanAccepted:
		if c.mode == "plan" && fact.RunID != "" {
			c.mode = ""
			c.say("The plan is accepted, so the chat has left plan mode.")
		}
	case event.Finished:
		if fact.SteeredInto == "" && fact.Status != event.Cancelled && fact.Delivery != event.DeliveryQuiet && !transcript.IsQuiet(fact.Text) {
			body := theme.Line(cmp.Or(fact.Error, fact.Text, "The run has ended."), 120)
			return tea.SendNotification(tea.Notification{Title: theme.Line(c.agentName(), 60), Body: body, OnlyWhenUnfocused: true})
		}
	}
	return nil
}

func (c *chat) input(msg tea.Msg) tea.Cmd {
	const wheelLines = 3
	if !c.completion.open() && c.uncover(msg) {
		return nil
	}
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		if taken, cmd := c.completionKey(msg); taken {
			return cmd
		}
		return tea.Batch(c.key(msg), c.complete())
	case tea.PasteMsg:
		if err := c.editor.Paste(msg.Content); err != nil {
			c.fail("Nothing was pasted.", err)
		}
		return c.complete()
	case tea.MouseWheelMsg:
		switch msg.Button {
		case tea.MouseWheelUp:
			c.pane.Scroll(-wheelLines)
		case tea.MouseWheelDown:
			c.pane.Scroll(wheelLines)
		}
	case tea.MouseClickMsg:
		if msg.Button == tea.MouseLeft {
			c.pane.Click(msg.Y)
		}
	}
	return nil
}

func (c *chat) key(msg tea.KeyPressMsg) tea.Cmd {
	switch keys := c.keys; {
	case key.Matches(msg, keys.send):
		return c.enter(true)
	case key.Matches(msg, keys.queue):
		return c.enter(false)
	case key.Matches(msg, keys.cancel):
		if c.busy() {
			return c.cancel()
		}
		c.pane.Follow()
	case key.Matches(msg, keys.interrupt):
		c.editor.Remember(c.editor.Text())
		c.editor.SetText("")
	case key.Matches(msg, keys.pageUp):
		c.pane.Page(-1)
	case key.Matches(msg, keys.pageDown):
		c.pane.Page(1)
	case key.Matches(msg, keys.top), msg.Code == tea.KeyHome && !c.typing():
		c.pane.Rewind()
	case key.Matches(msg, keys.bottom), msg.Code == tea.KeyEnd && !c.typing():
		c.pane.Follow()
	default:
		return c.editor.Key(msg)
	}
	return nil
}

func (c *chat) bindings() (hints, all []key.Binding) {
	k := c.keys
	switch {
	case c.completion.open():
		hints = []key.Binding{worded(k.history, "move"), bind("tab", "complete"), worded(k.send, "choose"), worded(k.cancel, "close")}
	case c.settling():
		hints = []key.Binding{worded(k.cancel, "cancel"), k.details}
	case c.busy():
		hints = []key.Binding{worded(k.cancel, "cancel"), worded(k.send, "steer"), worded(k.queue, "queue"), k.details, k.reasoning}
	case c.typing():
		hints = []key.Binding{worded(k.send, "send"), k.newline, k.external, k.palette}
	case c.self != nil:
		hints = c.selfConfigHints()
	default:
		hints = []key.Binding{k.help, k.palette, k.model, k.details, k.reasoning, k.mouse, k.quit}
	}
	return hints, []key.Binding{
		k.send, k.queue, k.newline, k.cancel, k.history, k.external, k.model, k.details, k.reasoning, k.pageUp, k.pageDown, k.top, k.bottom,
	}
}
