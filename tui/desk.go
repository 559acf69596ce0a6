package tui

import (
	"errors"
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/feed"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// The desk is the app's part in the host's approvals and questions. They come from every run, and show under any view.

type (
	promptsMsg feedMsg
	// unsentMsg is an answer that the host did not take.
	unsentMsg struct {
		id  string
		err error
	}
)

func (a *app) attend() tea.Cmd {
	a.attending = feed.Attend(a.ctx, a.host)
	return nextPrompts(a.attending)
}

func nextPrompts(from *feed.Feed) tea.Cmd {
	return func() tea.Msg { return promptsMsg{from, from.Next()} }
}

// desk sees every message first, and reports whether it has used it up.
func (a *app) desk(msg tea.Msg) (cmd tea.Cmd, taken bool) {
	switch msg := msg.(type) {
	case promptsMsg:
		if msg.from == a.attending && msg.items != nil {
			cmd = tea.Batch(a.takePrompts(msg.items), nextPrompts(msg.from))
		}
		return cmd, true
	case prompt.Tick:
		return a.prompts.Tick(msg), true
	case unsentMsg:
		if errors.Is(msg.err, channel.ErrNotFound) {
			a.warn("Your answer came too late: the request had been answered elsewhere, or had expired.")
			return a.prompts.Remove(msg.id), true
		}
		a.fail("Your answer did not reach the agent.", msg.err)
		return a.prompts.Reopen(msg.id), true
	case tea.FocusMsg, tea.ResumeMsg:
		return a.prompts.Lock(), false
	case tea.KeyPressMsg, tea.PasteMsg, tea.MouseWheelMsg, tea.MouseClickMsg:
		return a.promptInput(msg)
	}
	return nil, false
}

func (a *app) promptInput(msg tea.Msg) (cmd tea.Cmd, taken bool) {
	open := a.prompts.Len() > 0
	if pressed, isKey := msg.(tea.KeyPressMsg); open && isKey {
		again := a.quitting
		a.notice, a.quitting = nil, key.Matches(pressed, a.keys.interrupt)
		switch {
		case a.quitting && again:
			return tea.Quit, true
		case key.Matches(pressed, a.keys.suspend, a.keys.mouse):
			return nil, false
		}
	}
	editing := a.front == view(a.chat) && a.dialogs.Empty()
	cmd, pass := a.prompts.Input(msg, prompt.Behind{Editor: editing, Drafting: a.chat.typing()})
	if !open {
		return cmd, !pass
	}
	if pass && a.dialogs.Empty() {
		cmd = tea.Batch(cmd, a.front.input(msg))
	}
	return cmd, true
}

func (a *app) takePrompts(items []feed.Item) tea.Cmd {
	var cmds []tea.Cmd
	for _, item := range items {
		if item.Lost != nil {
			a.prompts.Clear()
			continue
		}
		switch fact := item.Event.Fact.(type) {
		case event.ApprovalAsked:
			if fact.Proposal != nil {
				card := a.proposalItem(fact, &rehearsal{session: a.session, asked: fact})
				cmds = append(cmds, a.prompts.Add(card), a.notify(*item.Event, "A change to the agent needs your approval."))
				continue
			}
			card, notice := a.approvalCard(*item.Event, fact), fact.Call.Name+" needs your approval."
			if fact.Plan != nil {
				card, notice = a.planCard(*item.Event, fact), "A plan needs your approval."
			}
			cmds = append(cmds, a.prompts.Add(prompt.Item{ID: fact.ID, ExpiresAt: fact.ExpiresAt, Prompt: prompt.NewCard(card)}),
				a.notify(*item.Event, notice))
		case event.FormAsked:
			form := a.questionForm(*item.Event, fact)
			cmds = append(cmds, a.prompts.Add(prompt.Item{ID: fact.ID, ExpiresAt: fact.ExpiresAt, Prompt: prompt.NewForm(form)}),
				a.notify(*item.Event, "A question is waiting for you."))
		case event.ApprovalSettled:
			cmds = append(cmds, a.dismiss(fact.ID, "That request is closed: "+transcript.Verdict(fact)+"."))
		case event.FormSettled:
			cmds = append(cmds, a.dismiss(fact.ID, "That question is closed: "+formEnd(fact)+"."))
		}
	}
	return tea.Batch(cmds...)
}

// dismiss takes a prompt away, and says why if the person was looking at it.
func (a *app) dismiss(id, why string) tea.Cmd {
	if a.prompts.Shows(id) {
		a.say(why)
	}
	return a.prompts.Remove(id)
}

// notify stays quiet about the conversation that the person is watching.
func (a *app) notify(e event.Event, body string) tea.Cmd {
	watched := a.front == view(a.chat) && e.ConversationID == a.chat.conversationID
	return tea.SendNotification(tea.Notification{Title: theme.Line(a.agentName(), 60), Body: theme.Line(body, 120), OnlyWhenUnfocused: watched})
}

// drawFront draws the view, and docks the prompt under it so that what led to the question stays readable.
func (a *app) drawFront(height int) ([]string, *tea.Cursor) {
	if a.prompts.Len() == 0 {
		return a.front.draw(a.width, height)
	}
	var notice []string
	if height >= 16 {
		notice = a.chat.noticeLines(a.width - 2)
	}
	card := cells.Indent(" ", a.prompts.Draw(a.theme, max(a.width-2, 1), height-len(notice)))
	room := height - len(card)
	if room < len(notice)+4 {
		return slices.Concat(make([]string, room-len(notice)), cells.Indent(" ", notice), card), nil
	}
	lines, _ := a.front.draw(a.width, room)
	return append(lines, card...), nil
}
