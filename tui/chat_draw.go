package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// draw stacks the transcript, what is waiting, the notice, the editor and the status line. On a short screen
// they give way from the top.
func (c *chat) draw(width, height int) ([]string, *tea.Cursor) {
	inner := max(width-2, 1)
	if c.prompts.Len() > 0 {
		return c.drawOverPrompt(inner, height), nil
	}
	text, cursor := c.editor.Draw(c.placeholder(), inner-2*cells.BoxInset, min(max(height/3, 1), 15))
	above := slices.Concat([]string{""}, c.waiting(inner), c.guidedOffer(inner), c.noticeLines(inner))
	room := max(height-len(above)-len(text)-3, 0)

	lines := c.pane.Draw(inner, room)
	if c.showsMap() {
		lines = c.selfConfigMap(inner, room)
	} else if len(lines) == 0 && c.loaded && !c.busy() && c.self == nil {
		lines = c.welcome(inner, room)
	}
	lines = slices.Concat(lines, make([]string, room-len(lines)), above)
	if c.completion.open() {
		// The list covers the transcript, so that nothing moves while one types.
		rows := c.completion.list.Draw(c.theme, inner-2*cells.BoxInset, min(len(lines)-2, 8))
		popup := cells.Box{Border: c.theme.Faint}.Around(rows, inner)
		copy(lines[max(len(lines)-len(popup), 0):], popup)
	}
	cursor.X, cursor.Y = cursor.X+1+cells.BoxInset, cursor.Y+len(lines)+1
	status := cells.Spaces(cells.BoxInset) + c.statusLine(inner-2*cells.BoxInset)
	lines = slices.Concat(lines, c.editorBox().Around(text, inner), []string{status})

	first := min(len(lines)-height, cursor.Y)
	cursor.Y -= first
	return cells.Indent(" ", lines[first:first+height]), cursor
}

// drawOverPrompt leaves out the editor, whose place the prompt takes, and shows the end of the draft instead.
func (c *chat) drawOverPrompt(width, height int) []string {
	below := slices.Concat([]string{""}, c.noticeLines(width))
	if c.typing() {
		draft := theme.Line(tail(c.editor.Typed(), width-12), width-12)
		below = append(below, cells.Clip(cells.Spaces(cells.BoxInset)+c.theme.Accent.Render("↳ Draft")+c.theme.Muted.Render(" · "+draft), width))
	}
	room := max(height-len(below), 0)
	lines := c.pane.Draw(width, room)
	lines = slices.Concat(lines, make([]string, room-len(lines)), below)
	return cells.Indent(" ", lines[len(lines)-height:])
}

func (c *chat) placeholder() string {
	switch {
	case c.settling():
		return "What you type waits here until the change has settled"
	case c.busy():
		return "Steer the run, or queue a message for after it"
	case c.self != nil:
		return "Say what should change, and never a secret"
	}
	return "Write a message, / for commands, @ for files"
}

func (c *chat) editorBox() cells.Box {
	t := c.theme
	box := cells.Box{Border: t.Faint}
	if c.self != nil {
		box.BottomRight = t.Warning.Bold(true).Render(selfConfigName)
	}
	switch run := c.transcript.Run; {
	case c.offline != nil:
		box.Border, box.Title = t.Warning, t.Warning.Render("▲ Reconnecting: "+offlineReason(c.offline))
	case run != nil && run.Waiting():
		box.Border, box.Title = t.Warning, t.Warning.Render("◆ "+run.Activity)
	case run != nil:
		box.Border = t.Accent
		box.Title = t.Accent.Render(pane.Spinner(c.now())+" "+theme.Line(run.Activity, 60)) + t.Muted.Render(" · "+pane.Elapsed(run.StartedAt, c.now()))
	}
	if !c.pane.Following() {
		box.TopRight = t.Code.Render("↓ more below · " + c.keys.bottom.Help().Key)
	}
	return box
}

func offlineReason(err error) string {
	if errors.Is(err, client.ErrDisconnected) {
		err = client.ErrDisconnected
	}
	return theme.Line(err.Error(), 200)
}

func (c *chat) noticeLines(width int) []string {
	if c.notice == nil {
		return nil
	}
	lines := pane.Notice(c.theme, *c.notice, width-cells.BoxInset)
	return cells.Indent(cells.Spaces(cells.BoxInset), lines[:min(len(lines), 6)])
}

// waiting lists the messages that the model has not been given yet.
func (c *chat) waiting(width int) []string {
	const shown = 3
	var lines []string
	add := func(state, text string) {
		line := c.theme.Accent.Render("↳ "+state) + c.theme.Muted.Render(theme.Line(" · "+text[:min(len(text), 4*width)], width-len(state)-4))
		lines = append(lines, cells.Clip(cells.Spaces(cells.BoxInset)+line, width))
	}
	for _, req := range c.transcript.Waiting {
		switch {
		case req.Cause != nil:
			add("Queued", c.transcript.From(*req.Cause))
		case req.Steer:
			add("Waiting to steer", req.Text)
		default:
			add("Queued", transcript.Typed(req))
		}
	}
	for _, message := range c.outbox.messages {
		add("Sending", transcript.Typed(message.request))
	}
	if len(lines) > shown+1 {
		return append(lines[:shown], c.theme.Muted.Render(fmt.Sprintf("    and %d more", len(lines)-shown)))
	}
	return lines
}

// welcome fills an empty conversation.
func (c *chat) welcome(width, height int) []string {
	const blockWidth = 58
	t, inner := c.theme, min(width, blockWidth)
	fact := func(name, value string) string {
		return t.Muted.Render(cells.Fit(name, min(inner, 11))) + theme.Line(value, inner-11)
	}
	tip := func(keys, text string) string { return cells.Clip(t.Code.Render(cells.Fit(keys, 11))+text, inner) }
	state := " is ready."
	if c.offline != nil {
		state = " is not running. Start it under F5."
	}
	lines := []string{t.Title.Render(theme.Line(c.agentName()+state, inner)), ""}
	if transcript.Scripted(c.route()) {
		lines = append(lines, cells.Wrap("This is a scripted demo, not an AI. Send any message to start the tour, which uses the real tools.", t.Warning, inner)...)
		lines = append(lines, "")
	}
	tools := "none"
	if len(c.info.Tools) > 0 {
		tools = listWithin(c.info.Tools, inner-11)
	} else if c.offline != nil {
		tools = "not known until it runs"
	}
	lines = append(lines, fact("Model", transcript.Route(c.route())), fact("Workspace", tail(c.info.Workspace, inner-11)), fact("Tools", tools), "",
		tip("enter", "send, or steer while the agent works"), tip("@", "mention a file or attach an image"),
		tip("/", "run a command"), tip("?", "see every key"))
	lines = cells.Indent(cells.Spaces((width-inner)/2), lines[:min(len(lines), height)])
	return append(make([]string, (height-len(lines)+1)/2), lines...)
}

// listWithin gives as many whole names as fit, and counts the rest.
func listWithin(names []string, width int) string {
	list := strings.Join(names, ", ")
	for shown := len(names) - 1; len(list) > width && shown > 0; shown-- {
		list = fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return list
}

// tail shortens a path from the front, since its end says most.
func tail(path string, width int) string {
	if runes := []rune(path); len(runes) > width && width > 1 {
		return "…" + string(runes[len(runes)-width+1:])
	}
	return path
}
