package tui

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"uuid"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (c *chat) commands() commandTable {
	table := commandTable{
		{name: "new", summary: "Start a new conversation", run: c.newConversation},
		{name: "resume", argument: "[text]", summary: "Reopen a conversation", run: c.resume},
		{name: "model", argument: "[route]", summary: "Choose the model", key: c.keys.model, run: c.chooseModel},
		{name: "effort", argument: "[level]", summary: "Set the reasoning effort", run: c.chooseEffort},
		{name: "mode", argument: "[mode]", summary: "Set the permission mode", run: c.chooseMode},
		{name: "compact", argument: "[keep]", summary: "Summarise the history", run: c.compact},
		{name: "goal", argument: "[aim]", summary: "Set, show or stop a goal", run: c.goal},
		{name: "rewind", summary: "Undo turns and their edits", run: plain(c.pickRewind)},
		{name: "delete", summary: "Delete this conversation", run: c.confirmDelete},
		{name: "copy", summary: "Copy the last reply", run: c.copyReply},
		{name: "export", argument: "[file]", summary: "Save the chat as Markdown", run: c.export},
		{name: "thinking", summary: "Show or fold reasoning", key: c.keys.reasoning, run: plain(func() {
			c.sayToggled(c.pane.ToggleReasoning(), "Reasoning is shown.", "Reasoning is folded.")
		})},
		{summary: "Expand or fold tool calls", key: c.keys.details, run: plain(func() {
			c.sayToggled(c.pane.ToggleDetails(), "Tool calls are expanded.", "Tool calls are folded.")
		})},
		{summary: "Write in your own editor", key: c.keys.external, run: func(string) tea.Cmd { return c.editor.External() }},
		{name: "cancel", summary: "Cancel the run", run: func(string) tea.Cmd { return c.cancel() }},
	}
	if c.self != nil {
		return c.selfConfigCommands(table)
	}
	return table
}

func (c *chat) sayToggled(open bool, opened, shut string) {
	if open {
		c.say(opened)
	} else {
		c.say(shut)
	}
}

// isCommand tells /help from a message that opens with a path, such as /etc/hosts or /notes.txt.
func isCommand(text string) bool {
	return strings.HasPrefix(text, "/") && !strings.ContainsAny(strings.Fields(text)[0][1:], "/.*")
}

// runCommand leaves a line that it cannot run in the editor.
func (c *chat) runCommand(line string, steer bool) tea.Cmd {
	name := strings.Fields(line)[0]
	argument := strings.TrimSpace(line[len(name):])
	command, known := c.allCommands().named(strings.ToLower(name[1:]))
	switch {
	case !known && c.isSkill(name[1:]):
		return c.sendDraft(steer)
	case !known:
		c.warn(fmt.Sprintf("There is no %s command. See /help, or start with a space to send this as a message.", theme.Line(name, 30)))
		return nil
	case argument != "" && command.argument == "":
		c.warn(name + " takes nothing after it. Start with a space to send this as a message.")
		return nil
	}
	c.editor.Remember(strings.TrimSpace(line))
	c.editor.SetText("")
	return command.run(argument)
}

func (c *chat) newConversation(string) tea.Cmd {
	switch {
	case len(c.outbox.messages) > 0:
		c.warn("A message is still being sent. Wait for it, or cancel it with esc.")
		return nil
	case c.busy():
		c.say("The run in the last conversation goes on. /resume takes you back.")
	case len(c.transcript.Entries) > 0:
		c.say("The last conversation is kept. /resume takes you back.")
	}
	return c.open("tui-" + c.info.SourceID + "-" + uuid.New().String()[:8])
}

// route is the model that the next message goes to first.
func (c *chat) route() string { return cmp.Or(c.model, c.info.Model) }

func isRoute(text string) bool {
	provider, model, _ := strings.Cut(text, ":")
	return provider != "" && model != "" && !strings.ContainsFunc(text, unicode.IsSpace)
}

func (c *chat) chooseModel(route string) tea.Cmd {
	switch {
	case route == "":
		c.dialogs.Push(c.modelPicker())
	case !isRoute(route):
		c.warn(fmt.Sprintf("%q is not a route. Write provider:model, such as ollama:qwen3, or press ctrl+l.", theme.Line(route, 40)))
	default:
		if c.model = route; route == c.info.Model {
			c.model = ""
		}
		c.say("Your next messages go to " + transcript.Route(route) + ".")
	}
	return nil
}

func (c *chat) modelPicker() dialog.Dialog {
	var items []dialog.Item
	for _, route := range slices.Concat([]string{c.info.Model}, c.info.Routes, []string{c.route()}) {
		if slices.ContainsFunc(items, func(item dialog.Item) bool { return item.Value == route }) {
			continue
		}
		item := dialog.Item{Value: route, Label: transcript.Route(route)}
		switch {
		case route == c.route():
			item.Hint = "current"
		case route == c.info.Model:
			item.Hint = "default"
		case slices.Contains(c.info.Fallbacks, route):
			item.Hint = "fallback"
		}
		items = append(items, item)
	}
	items = c.addCatalogItems(items)
	return dialog.NewPicker(dialog.Choice{
		Title: "Model" + formatPriceUnit(items), Placeholder: "Search, or type provider:model", Items: items, Current: c.route(), Accepts: isRoute, Choose: c.chooseModel,
	})
}

const defaultEffort = "default"

var efforts = append([]string{defaultEffort}, config.Efforts...)

func (c *chat) chooseEffort(level string) tea.Cmd {
	switch level = strings.ToLower(level); {
	case level == "":
		c.dialogs.Push(c.effortPicker())
	case !slices.Contains(efforts, level):
		c.warn("The effort is one of: " + strings.Join(efforts, ", ") + ".")
	case level == defaultEffort:
		c.effort = ""
		c.say("Your next messages use the default effort.")
	default:
		c.effort = level
		c.say("Your next messages use effort " + level + ".")
	}
	return nil
}

func (c *chat) effortPicker() dialog.Dialog {
	current := cmp.Or(c.effort, defaultEffort)
	items := make([]dialog.Item, len(efforts))
	for i, level := range efforts {
		items[i] = dialog.Item{Value: level, Label: level}
		if level == current {
			items[i].Hint = "current"
		}
	}
	items[0].Detail = cmp.Or(c.info.Effort, "the provider decides")
	return dialog.NewPicker(dialog.Choice{Title: "Reasoning effort", Placeholder: "Type to search", Items: items, Current: current, Choose: c.chooseEffort})
}

func (c *chat) copyReply(string) tea.Cmd {
	text := theme.Plain(c.transcript.LastReply())
	if text == "" {
		c.say("There is no reply to copy yet.")
		return nil
	}
	return c.copyText("the last reply", text)
}

func (c *chat) export(path string) tea.Cmd {
	if len(c.transcript.Entries) == 0 {
		c.say("There is nothing to export yet.")
		return nil
	}
	document := c.transcript.Markdown(c.conversationID, c.agentName())
	path = cmp.Or(strings.Trim(path, `"'`), "chat-"+c.now().Format("2006-01-02-150405")+".md")
	return func() tea.Msg {
		written, err := writeNew(path, document)
		if err != nil {
			return noticeMsg(failure("The conversation was not saved.", err))
		}
		return noticeMsg{Kind: transcript.Note, Text: "Saved as " + written}
	}
}

// writeNew creates a file that only its owner can read, and returns its absolute path.
func writeNew(path, content string) (string, error) {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[2:])
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists; give another name", path)
	} else if err != nil {
		return "", err
	}
	_, err = file.WriteString(content)
	if err = cmp.Or(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return path, err
}
