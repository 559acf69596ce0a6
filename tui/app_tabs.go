package tui

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/tui/theme"
)

// tab is a view with the function key that brings it to the front.
type tab struct {
	key     key.Binding
	summary string
	view
}

// frontMsg tells every view which one is in front now.
type frontMsg struct{ view view }

func (a *app) bringForward(v view) tea.Cmd {
	if v == a.front {
		return nil
	}
	if a.front = v; v == a.chat {
		return tea.Batch(a.broadcast(frontMsg{v}), a.refreshInfo()) // for its status line
	}
	return a.broadcast(frontMsg{v})
}

// tabKey takes the keys that change the view. Tab belongs to a draft while there is one.
func (a *app) tabKey(msg tea.KeyPressMsg) (cmd tea.Cmd, taken bool) {
	current := slices.IndexFunc(a.tabs, func(t tab) bool { return t.view == a.front })
	next := slices.IndexFunc(a.tabs, func(t tab) bool { return key.Matches(msg, t.key) })
	switch {
	case msg.String() == "shift+tab":
		next = current + len(a.tabs) - 1
	case msg.String() == "tab" && !a.front.typing():
		next = current + 1
	case next < 0:
		return nil, false
	}
	return a.bringForward(a.tabs[next%len(a.tabs)].view), true
}

func (a *app) tabCommands() commandTable {
	var table commandTable
	for _, t := range a.tabs {
		if t.view != a.front {
			name := strings.ToLower(t.key.Help().Desc)
			table = append(table, command{name: name, summary: t.summary, key: t.key, run: func(string) tea.Cmd { return a.bringForward(t.view) }})
		}
	}
	return table
}

// strip returns the agent's name and a label for each tab. As room runs out, the other tabs keep only their titles, and then only their keys.
func (a *app) strip() (name string, labels []string) {
	const roomForName = 22
	t := a.theme
	for form := range 3 {
		labels = nil
		for _, tab := range a.tabs {
			pressed, title := strings.ToUpper(tab.key.Help().Key), tab.key.Help().Desc
			label := [...]string{" " + t.Muted.Render(pressed) + " " + title + " ", " " + title + " ", t.Muted.Render(" " + pressed + " ")}[form]
			if tab.view == a.front {
				label = t.Selected.Render("[" + pressed + " " + title + "]")
			}
			labels = append(labels, label)
		}
		if ansi.StringWidth(strings.Join(labels, ""))+roomForName <= a.width {
			break
		}
	}
	room := a.width - ansi.StringWidth(strings.Join(labels, "")) - 6
	return " " + t.Title.Render("◆ "+theme.Line(a.agentName(), min(room, a.width/4))) + " ", labels
}

func (a *app) header() string {
	if a.chat.self != nil {
		return a.selfConfigHeader()
	}
	name, labels := a.strip()
	left := name + strings.Join(labels, "") + " "
	room := a.width - ansi.StringWidth(left) - 1
	if label := formatHealthLabel(a.info.Problems, room); label != "" {
		left += a.theme.Warning.Render(label) + " "
		room -= ansi.StringWidth(label) + 1
	}
	subject := theme.Line(a.front.subject(), room-2)
	if subject != "" {
		subject = " " + a.theme.Muted.Render(subject)
	}
	return left + a.theme.Faint.Render(strings.Repeat("─", max(room-ansi.StringWidth(subject), 0))) + subject
}

func (a *app) clickHeader(x int) tea.Cmd {
	name, labels := a.strip()
	x -= ansi.StringWidth(name)
	for i, label := range labels {
		if x >= 0 && x < ansi.StringWidth(label) {
			return a.bringForward(a.tabs[i].view)
		}
		x -= ansi.StringWidth(label)
	}
	return nil
}
