package tui

import (
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// confirmDelete handles /delete.
func (c *chat) confirmDelete(string) tea.Cmd {
	if len(c.outbox.messages) > 0 {
		c.warn("A message is still being sent. Wait for it, or cancel it with esc.")
		return nil
	}
	conversationID := c.conversationID
	renderBody := func(t theme.Theme, width int) []string {
		const explanation = "Its runs, attachments, saved outputs and checkpoints are deleted, and so is the memory derived from it. Running work is cancelled."
		return append([]string{t.Strong.Render(theme.Line(conversationID, width))}, cells.Wrap(explanation, lipgloss.Style{}, width)...)
	}
	button := prompt.Button{Label: "Delete", Effect: "This cannot be undone."}
	return c.confirmCard("Delete this conversation?", renderBody, button, func() tea.Cmd { return c.deleteConversation(conversationID) })
}

func (c *chat) deleteConversation(conversationID string) tea.Cmd {
	request := func() (client.DeletedConversation, error) { return c.host.DeleteConversation(c.ctx, conversationID) }
	return task(c.session, request, func(deleted client.DeletedConversation, err error) tea.Cmd {
		switch {
		case errors.Is(err, channel.ErrNotFound):
			c.say("This conversation is empty, so there is nothing to delete.")
		case err != nil:
			c.fail("The deletion did not finish.", err)
		case len(deleted.ForkIDs)+len(deleted.RemainingCopies) > 0:
			c.warn("The conversation is deleted. These may still have a copy: " + strings.Join(slices.Concat(deleted.ForkIDs, deleted.RemainingCopies), ", "))
		default:
			c.say("The conversation is deleted.")
		}
		return nil
	})
}

// reloadErased discards the transcript and the prompt history, and reads the conversation from the host again.
func (c *chat) reloadErased() tea.Cmd {
	c.editor.ClearHistory()
	return c.open(c.conversationID)
}
