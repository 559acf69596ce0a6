package tui

import (
	"os"

	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
)

// openMsg brings the chat to the front, on a conversation.
type openMsg struct {
	conversationID string
	// model, if set, is the route for the next messages, and draft joins what is in the editor.
	model, draft string
	// note is shown as the notice.
	note string
}

func (a *app) openChat(msg openMsg) tea.Cmd {
	c := a.chat
	forward := a.bringForward(c)
	if len(c.outbox.messages) > 0 {
		a.warn("A message is still being sent, so " + msg.conversationID + " was not opened. Find it with /resume.")
		return forward
	}
	if msg.model != "" {
		c.chooseModel(msg.model)
	}
	if msg.draft != "" {
		c.editor.Restore(msg.draft)
	}
	if msg.note != "" {
		a.say(msg.note)
	}
	return tea.Batch(forward, c.open(msg.conversationID), a.takeUp())
}

// openRun shows a run in Replay, from where Esc returns to the view that is in front now.
func (a *app) openRun(id string) tea.Cmd {
	from, r := a.front, a.replay
	return r.read(id, func(found recording) tea.Cmd {
		back := func() tea.Cmd { return tea.Batch(a.bringForward(from), r.turnTo(r.list)) }
		return tea.Batch(r.turnTo(r.screen(found, back)), a.bringForward(r))
	})
}

// takeUp carries on the open conversation's unfinished run. A local host in this process leaves it until someone waits for it.
func (a *app) takeUp() tea.Cmd {
	if a.info.PID != os.Getpid() {
		return nil
	}
	conversationID := a.chat.conversationID
	return func() tea.Msg {
		unfinished, err := hostreplay.Read(a.config.Path, hostreplay.Ledger.Unfinished)
		if err != nil {
			return noticeMsg(failure("Unfinished runs could not be looked up.", err))
		}
		for _, pending := range unfinished {
			if pending.Run.BaseConversationID == conversationID {
				_, _ = a.host.Wait(a.ctx, pending.Run.ID) // the chat's subscription reports the outcome
				break
			}
		}
		return nil
	}
}
