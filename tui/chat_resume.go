package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// resumable is how many conversations the picker lists. A search reaches the older ones.
const resumable = 200

func (c *chat) resume(query string) tea.Cmd {
	current, now := c.conversationID, c.now()
	picker, search := dialog.NewSearch(dialog.Choice{
		Title: "Resume a conversation", Placeholder: "Search messages, channels and ids",
		Choose: func(id string) tea.Cmd {
			if isSelfConfig(id) {
				c.warn(sentence(selfConfigElsewhere))
				return nil
			}
			open := openMsg{conversationID: id}
			if !strings.HasPrefix(id, "tui-") {
				open.note = "What you send joins this conversation, and is answered in the terminal only."
			}
			return func() tea.Msg { return open }
		},
	}, query, func(typed string) ([]dialog.Item, error) {
		found, err := hostreplay.Read(c.config.Path, func(ledger hostreplay.Ledger) ([]hostreplay.Conversation, error) {
			return ledger.ListResumableConversations(c.ctx, typed, resumable)
		})
		return conversationItems(found, current, now), err
	})
	c.dialogs.Push(picker)
	return search
}

func conversationItems(found []hostreplay.Conversation, current string, now time.Time) []dialog.Item {
	items := make([]dialog.Item, len(found))
	for i, one := range found {
		items[i] = dialog.Item{
			Value: one.ID, Label: theme.Line(cmp.Or(one.Title, one.ID), 40),
			Detail: one.Channel + " · " + transcript.Count(one.Runs, "run") + " · " + one.ID, Hint: age(now.Sub(one.LastAt)),
		}
		if one.ID == current {
			items[i].Hint = "current"
		}
	}
	return items
}

func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	}
	return fmt.Sprintf("%dd ago", d/(24*time.Hour))
}
