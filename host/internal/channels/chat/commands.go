package chat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/event"
)

// Command is a /name that a person can send.
type Command struct {
	Name, Description string
	// Prompt is what the model is asked. Without one, the command is answered with its Description.
	Prompt string
}

// BuiltinCommands lists the commands of every chat, for a menu. It leaves out /start and /stop, which are /help and /cancel.
func BuiltinCommands() []Command {
	return []Command{
		{Name: "help", Description: "List the commands"},
		{Name: "cancel", Description: "Stop the current work and drop what is queued"},
		{Name: "new", Description: "Start a fresh conversation"},
		{Name: "model", Description: "Choose the model"},
		{Name: "effort", Description: "Choose the reasoning effort"},
	}
}

func parseCommand(text string) (name, argument string) {
	text, isCommand := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !isCommand {
		return "", ""
	}
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		text, argument = text[:end], strings.TrimSpace(text[end:])
	}
	return strings.ToLower(text), argument
}

// command acts first and records second. After a crash between the two it acts again, before any later message is taken.
func (c *Core) command(ctx context.Context, m Message) (isCommand bool, err error) {
	name, argument := parseCommand(m.Text)
	var reply string
	switch name {
	case "":
		return false, nil
	case "start", "help":
		reply = c.help()
	case "cancel", "stop":
		reply, err = c.cancel(ctx, m)
		reply = cmp.Or(reply, "Nothing is running.")
	case "new":
		reply, err = c.startAfresh(ctx, m, argument)
	case modelSetting.name:
		reply = c.choose(ctx, modelSetting, m, argument)
	case effortSetting.name:
		reply = c.choose(ctx, effortSetting, m, argument)
	default:
		i := slices.IndexFunc(c.options.Commands, func(own Command) bool { return own.Name == name })
		switch {
		case i < 0 && name == "plan":
			return true, c.plan(ctx, m, argument)
		case i < 0 && name == "goal":
			return true, c.goal(ctx, m, argument)
		case i < 0 && name == "delete":
			return true, c.handleDelete(ctx, m, argument)
		case i < 0:
			return false, nil
		}
		own := c.options.Commands[i]
		if own.Prompt != "" {
			m.Text = strings.TrimSpace(own.Prompt + "\n\n" + argument)
			return true, c.submit(ctx, m, false)
		}
		reply = own.Description
	}
	if err != nil {
		return true, err
	}
	return true, c.Reply(ctx, m, reply)
}

// spell writes a command in Markdown. A bare one stays out of backticks, where a tap would not send it.
func (c *Core) spell(name string) string {
	if prefix := cmp.Or(c.options.CommandPrefix, "/"); prefix != "/" {
		return "`" + prefix + name + "`"
	}
	return "/" + strings.ReplaceAll(name, "_", `\_`)
}

func (c *Core) help() string {
	work := slices.DeleteFunc(workCommands(), func(one Command) bool {
		return slices.ContainsFunc(c.options.Commands, func(own Command) bool { return own.Name == one.Name })
	})
	lines := []string{"I am " + c.options.Config().DisplayName() + ". Send me a message, and send another while I work to correct me.\n"}
	for _, one := range slices.Concat(BuiltinCommands(), work, c.options.Commands) {
		lines = append(lines, "- "+c.spell(one.Name)+": "+one.Description)
	}
	return strings.Join(lines, "\n")
}

// cancel says what it stopped, or nothing.
func (c *Core) cancel(ctx context.Context, m Message) (string, error) {
	// The goal goes first, or it might start its next turn.
	hadGoal, err := c.options.Goals.StopGoal(ctx, m.ConversationID)
	if err != nil {
		return "", err
	}
	runs, err := c.options.Agent.CancelConversation(ctx, m.ConversationID)
	if hadGoal {
		return "Stopped the goal.", err
	}
	runs = slices.DeleteFunc(runs, func(run event.Run) bool { return run.Status != event.Cancelled })
	switch len(runs) {
	case 0:
		return "", err
	case 1:
		return "Stopped.", err
	case 2:
		return "Stopped, and dropped 1 queued message.", err
	}
	return fmt.Sprintf("Stopped, and dropped %d queued messages.", len(runs)-1), err
}

// startAfresh cancels first, since a run that went on would carry the old conversation into the new one.
func (c *Core) startAfresh(ctx context.Context, m Message, argument string) (string, error) {
	if argument != "" {
		return "Nothing has changed. Send " + c.spell("new") + " on its own to start afresh, and then your message.", nil
	}
	stopped, err := c.cancel(ctx, m)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(stopped + " This is a fresh conversation."), c.options.Agent.ClearConversation(ctx, m.ConversationID)
}
