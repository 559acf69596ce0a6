package tui

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) approvalCard(e event.Event, asked event.ApprovalAsked) prompt.Card {
	choices := []event.Choice{event.Reject, event.AllowOnce, event.AllowConversation, event.AllowAlways}
	buttons := []prompt.Button{
		{Label: "Reject", Effect: "The call does not run, and the model is told so."},
		{Label: "Allow once", Effect: "This call runs. The next one asks again."},
	}
	if len(asked.Grants) > 0 {
		buttons = append(buttons,
			prompt.Button{Label: "Allow for this conversation", Effect: "Allows, in the conversation only: " + granted(asked)},
			prompt.Button{Label: "Always", Effect: "Allows everywhere, until revoked: " + granted(asked)})
	}
	return prompt.Card{
		Title: "Allow " + theme.Line(asked.Call.Name, 64) + "?" + prefixed(" · subagent ", theme.Line(asked.Subagent, 30)), Buttons: buttons, Reason: "Tell the model why, or just press enter",
		Body: func(t theme.Theme, width int) []string { return a.approvalBody(t, e, asked, width) },
		Choose: func(button int, reason string) tea.Cmd {
			verdict := event.ApprovalSettled{ID: asked.ID, Choice: choices[button], By: transcript.Channel, Reason: reason}
			return answering(asked.ID, func() error { return a.host.Decide(a.ctx, verdict) })
		},
	}
}

func (a *app) approvalBody(t theme.Theme, e event.Event, asked event.ApprovalAsked, width int) []string {
	const column = 7
	fact := func(name, value string, style lipgloss.Style) (lines []string) {
		// A fact is prose, so it breaks between words.
		for line := range strings.SplitSeq(lipgloss.Wrap(cells.Reveal(value, style), width-column, ""), "\n") {
			lines = append(lines, cells.Break(line, width-column)...)
		}
		return cells.Hang(t.Muted.Render(cells.Fit(name, column)), cells.Spaces(column), lines)
	}
	from := t.Warning
	if a.isHere(e, asked.Channel) {
		from = lipgloss.Style{}
	}
	read := func(path string) pane.File { return presentFile(a.info.Workspace, path) }
	lines := slices.Concat(fact("From", a.origin(e, asked.Channel), from), fact("Task", asked.Request, lipgloss.Style{}),
		fact("Why", sentence(asked.Why), lipgloss.Style{}), []string{""}, pane.Proposal(t, asked.Call, read, width))
	if len(asked.Grants) == 0 {
		return lines
	}
	// The rules come last, since one can be as long as the command, and must not push it out of sight.
	grants := t.Muted.Render("A lasting approval grants ") + cells.Reveal(granted(asked), t.Code)
	return slices.Concat(lines, []string{""}, cells.Break(grants, width))
}

// granted names the rules that a lasting approval stores.
func granted(asked event.ApprovalAsked) string {
	if len(asked.Grants) == 1 && strings.HasPrefix(asked.Grants[0], asked.Call.Name+"(exact:") {
		return "this exact command"
	}
	return strings.Join(asked.Grants, ", ")
}

func (a *app) isHere(e event.Event, channel string) bool {
	return channel == transcript.Channel && e.ConversationID == a.chat.conversationID
}

func (a *app) origin(e event.Event, channel string) string {
	if a.isHere(e, channel) {
		return a.agentName() + ", in this conversation"
	}
	return a.agentName() + ", via " + channel + " in " + e.ConversationID
}

func (a *app) questionForm(e event.Event, asked event.FormAsked) prompt.Form {
	form := prompt.Form{Title: theme.Line(a.agentName(), 40) + " asks", Form: asked.Form, Finish: func(answers event.Answers) tea.Cmd {
		settled := event.FormSettled{ID: asked.ID, Answers: answers, By: transcript.Channel}
		return answering(asked.ID, func() error { return a.host.Answer(a.ctx, settled) })
	}}
	if asked.Tool != "AskUser" {
		form.Title = "The tool " + theme.Line(asked.Tool, 64) + " asks"
	}
	if !a.isHere(e, asked.Channel) {
		form.From = "From " + a.origin(e, asked.Channel)
	}
	return form
}

func answering(id string, send func() error) tea.Cmd {
	return func() tea.Msg {
		if err := send(); err != nil {
			return unsentMsg{id, err}
		}
		return nil
	}
}

func formEnd(settled event.FormSettled) string {
	switch {
	case settled.Answered:
		return "answered via " + settled.By
	case settled.By != "":
		return "declined via " + settled.By
	case settled.Reason == "timeout":
		return "no answer in time"
	}
	return "withdrawn"
}

// presentFile is read as its card is laid out, and not when it joins the queue, so that the diff is against what is there now.
func presentFile(workspace, path string) (file pane.File) {
	const maxBytes = 1 << 20
	// The path is not cleaned, since ".." after a link goes where the link leads.
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = home + path[1:]
	} else if !filepath.IsAbs(path) {
		root, _ := filepath.EvalSymlinks(workspace)
		path = cmp.Or(root, workspace) + "/" + path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && target != filepath.Clean(path) {
		file.Target = target
	}
	var data []byte
	switch info, err := os.Stat(path); {
	case err != nil:
		file.Err = err
	case !info.Mode().IsRegular():
		file.Err = errors.New("it is not a regular file")
	case info.Size() > maxBytes:
		file.Err = errors.New("it is over 1 MiB")
	default:
		data, file.Err = os.ReadFile(path)
	}
	if failed, ok := errors.AsType[*fs.PathError](file.Err); ok {
		file.Err = failed.Err
	} else if !utf8.Valid(data) || slices.Contains(data, 0) {
		file.Err = errors.New("it is not UTF-8 text")
	} else {
		file.Text = string(data)
	}
	return file
}
