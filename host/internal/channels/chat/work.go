package chat

import (
	"context"
	"errors"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
)

// Goals is how a chat starts and stops the host's goals.
type Goals interface {
	StartGoal(ctx context.Context, goal client.Goal) (event.Task, error)
	// StopGoal reports whether the conversation had one.
	StopGoal(ctx context.Context, conversation string) (bool, error)
}

// workCommands need an argument, so they are in no menu. An owner's command of the same name replaces one.
func workCommands() []Command {
	return []Command{
		{Name: "plan", Description: "Plan what you describe, and change nothing until you accept"},
		{Name: "goal", Description: "Pursue an objective until its checks pass"},
		{Name: "delete", Description: "Permanently delete my record of this conversation"},
	}
}

func (c *Core) plan(ctx context.Context, m Message, argument string) error {
	if argument == "" {
		return c.Reply(ctx, m, "Say what to plan after "+c.spell("plan")+".")
	}
	m.Text = argument
	req := c.turnRequest(m)
	req.Mode = "plan"
	return c.hand(ctx, m, req)
}

func (c *Core) goal(ctx context.Context, m Message, argument string) error {
	goal, err := client.ParseGoal(argument)
	if err != nil {
		return c.Reply(ctx, m, "No goal was set: "+err.Error())
	}
	objective := goal.Request.Text
	goal.Request = c.turnRequest(m)
	goal.Request.Text = objective
	task, err := c.options.Goals.StartGoal(ctx, goal)
	switch {
	case errors.Is(err, channel.ErrInvalid), errors.Is(err, channel.ErrBusy), errors.Is(err, channel.ErrQueueFull):
		return c.Reply(ctx, m, "No goal was set: "+strings.TrimPrefix(err.Error(), channel.ErrInvalid.Error()+": ")+".")
	case err == nil:
		goal.Request.ID = task.RunID
		c.follow(goal.Request, "")
	}
	return err
}
