package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (c *chat) goal(text string) tea.Cmd {
	switch strings.ToLower(text) {
	case "":
		return c.withGoal(c.showGoal)
	case "stop":
		return c.withGoal(func(goal event.Task) tea.Cmd { return c.cancelTask(goal, c.countTasks) })
	}
	refuse := func(err error) {
		c.editor.Restore("/goal " + text)
		c.fail("No goal was set. Your draft is kept.", err)
	}
	goal, err := client.ParseGoal(text)
	if err != nil {
		refuse(err)
		return nil
	}
	goal.Request = c.addressed(goal.Request)
	c.pane.Follow()
	return task(c.session, func() (event.Task, error) { return c.host.StartGoal(c.ctx, goal) }, func(_ event.Task, err error) tea.Cmd {
		if err != nil {
			refuse(err)
		}
		return nil
	})
}

// withGoal acts on the conversation's active goal, or says that there is none.
func (c *chat) withGoal(action func(event.Task) tea.Cmd) tea.Cmd {
	filter := hostreplay.TaskFilter{Kind: transcript.GoalKind, ConversationID: c.conversationID, Active: true}
	return task(c.session, func() ([]event.Task, error) {
		return hostreplay.Read(c.config.Path, func(ledger hostreplay.Ledger) ([]event.Task, error) { return ledger.ListTasks(filter) })
	}, func(active []event.Task, err error) tea.Cmd {
		switch {
		case err != nil:
			c.fail("The ledger could not be read.", err)
		case len(active) == 0:
			c.notice = &transcript.Entry{Kind: transcript.Note, Text: "This conversation has no active goal. To set one:", Detail: client.GoalUsage}
		default:
			return action(active[0])
		}
		return nil
	})
}

func (c *chat) showGoal(goal event.Task) tea.Cmd {
	return task(c.session, func() (event.TaskReport, error) { return c.host.Task(c.ctx, goal.ID) }, func(report event.TaskReport, err error) tea.Cmd {
		if err != nil {
			c.fail("The goal could not be read.", err)
			return nil
		}
		c.dialogs.Push(dialog.NewSheet("Goal", func(t theme.Theme, width int) []string {
			sign, tone := pane.TaskSign(report.Task)
			lines := cells.Wrap(sign+" "+transcript.TaskState(report.State)+" · "+report.Summary, tone.Style(t), width)
			lines = append(append(lines, ""), cells.Wrap(strings.TrimSpace(report.Text), lipgloss.Style{}, width)...)
			return append(append(lines, ""), cells.Wrap("/goal stop ends it.", t.Muted, width)...)
		}))
		return nil
	})
}
