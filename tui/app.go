package tui

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/burst"
	"github.com/mono-agent/mono-agent/tui/internal/feed"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// view is a screen between the header and the hints.
type view interface {
	start() tea.Cmd
	// update gets every message that is not input, whether or not the view is in front.
	update(msg tea.Msg) tea.Cmd
	// input gets the keys, pastes and mouse messages that no dialog or command took. Rows count from the view's top.
	input(msg tea.Msg) tea.Cmd
	// draw returns exactly height lines, the session's notice among them.
	draw(width, height int) ([]string, *tea.Cursor)
	// subject says in the header what the view is showing.
	subject() string
	// typing reports whether the view holds a draft, so that "?" and Ctrl+D edit it.
	typing() bool
	commands() commandTable
	// bindings returns the keys to hint at now, and all of them for the help.
	bindings() (hints, all []key.Binding)
}

// app is the only tea.Model. It owns the terminal's state, and routes everything else.
type app struct {
	*session
	tabs   []tab
	front  view
	chat   *chat
	replay *replay
	visit  *visit
	// attending is the feed of this agent's approvals and questions.
	attending *feed.Feed
	// healthWatch receives the host's event.HealthChanged.
	healthWatch watch

	width, height int
	burst         burst.Detector
	noColor       bool
	// selecting is true while the terminal has the mouse.
	selecting bool
	// quitting is true after one Ctrl+C.
	quitting bool
	// frame is kept until a message is routed, so that each key of an unmarked paste does not cost a frame.
	frame *tea.View
}

func newApp(s *session, conversationID string, environ []string) *app {
	a := &app{session: s, noColor: theme.NoColor(environ)}
	if a.noColor {
		s.theme = theme.Monochrome()
	}
	a.chat, a.replay = newChat(s, conversationID), newReplay(s)
	a.tabs = []tab{
		{s.keys.chat, "Go to the chat", a.chat},
		{s.keys.replay, "Replay past runs", a.replay},
		{s.keys.config, "See and check the config", &settings{session: s}},
		{s.keys.agents, "List this machine's agents", newAgents(s)},
		{s.keys.cron, "See and run scheduled jobs", &cron{session: s, openRun: a.openRun}},
		{s.keys.memory, "Search and correct memory", &memories{session: s, openRun: a.openRun}},
		{s.keys.tasks, "See jobs, goals and plans", &work{session: s, openRun: a.openRun}},
	}
	s.toChat = func() tea.Cmd { return a.bringForward(a.chat) }
	a.front = a.tabs[0].view
	s.allCommands = func() commandTable { return append(a.front.commands(), a.ownCommands()...) }
	return a
}

func (a *app) Init() tea.Cmd {
	cmds := []tea.Cmd{a.attend(), a.watchHealth(), a.broadcast(frontMsg{a.front}), a.takeUp()}
	for _, tab := range a.tabs {
		cmds = append(cmds, tab.start())
	}
	return tea.Batch(cmds...)
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if to, ok := msg.(switchMsg); ok {
		return a.switchAgent(to)
	}
	msgs, timer := a.burst.Filter(msg)
	cmds := []tea.Cmd{timer}
	for _, msg := range msgs {
		cmds = append(cmds, a.route(msg))
	}
	return a, tea.Batch(cmds...)
}

func (a *app) route(msg tea.Msg) tea.Cmd {
	a.frame = nil
	cmd, taken := a.desk(msg)
	if taken {
		return cmd
	}
	return tea.Batch(cmd, a.dispatch(msg))
}

func (a *app) dispatch(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		return tea.Batch(a.key(msg), a.refreshStaleInfo())
	case tea.PasteMsg:
		a.notice, a.quitting = nil, false
		return a.input(msg)
	case tea.MouseWheelMsg:
		msg.Y -= a.chrome()
		return a.input(msg)
	case tea.MouseClickMsg:
		if msg.Y -= a.chrome(); msg.Y < 0 && a.dialogs.Empty() {
			return a.clickHeader(msg.X)
		}
		return a.input(msg)
	case tea.FocusMsg:
		return a.refreshStaleInfo()
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
	case tea.ColorProfileMsg:
		// Until the terminal says what its background is, its own colours are the ones sure to be legible.
		if msg.Profile <= colorprofile.ASCII {
			return a.setTheme(theme.Monochrome())
		} else if msg.Profile > colorprofile.ANSI && !a.noColor {
			return tea.RequestBackgroundColor
		}
	case tea.BackgroundColorMsg:
		if msg.IsDark() {
			return a.setTheme(theme.Dark())
		}
		return a.setTheme(theme.Light())
	case tea.KeyboardEnhancementsMsg:
		if msg.SupportsKeyDisambiguation() {
			a.keys.newline.SetHelp("shift+enter", a.keys.newline.Help().Desc)
		}
	case infoMsg:
		if msg.ConfigPath == a.info.ConfigPath {
			a.info = client.Info(msg)
		}
	case resumeMsg:
		if msg.from == a.session {
			return msg.rest()
		}
	case openMsg:
		return a.openChat(msg)
	case noticeMsg:
		a.notice = new(transcript.Entry(msg))
	default:
		return a.broadcast(msg)
	}
	return nil
}

func (a *app) setTheme(t theme.Theme) tea.Cmd {
	a.theme = t
	return a.broadcast(themeMsg{})
}

func (a *app) broadcast(msg tea.Msg) tea.Cmd {
	var cmds []tea.Cmd
	for _, tab := range a.tabs {
		cmds = append(cmds, tab.update(msg))
	}
	return tea.Batch(cmds...)
}

func (a *app) input(msg tea.Msg) tea.Cmd {
	if !a.dialogs.Empty() {
		return a.dialogs.Input(msg)
	}
	return a.front.input(msg)
}

func (a *app) key(msg tea.KeyPressMsg) tea.Cmd {
	again := a.quitting
	a.notice, a.quitting = nil, false
	switch {
	case key.Matches(msg, a.keys.suspend):
		return tea.Suspend
	case key.Matches(msg, a.keys.interrupt):
		if again {
			return tea.Quit
		}
		cmd := a.input(msg)
		a.quitting = true
		return cmd
	case !a.dialogs.Empty():
		return a.dialogs.Input(msg)
	case key.Matches(msg, a.keys.palette):
		a.dialogs.Push(a.allCommands().palette())
		return nil
	case a.front.typing() && (msg.Text != "" || key.Matches(msg, a.keys.quit)):
		return a.front.input(msg)
	}
	if cmd, taken := a.tabKey(msg); taken {
		return cmd
	}
	if command, found := a.allCommands().bound(msg); found {
		return command.run("")
	}
	return a.front.input(msg)
}

func (a *app) ownCommands() commandTable {
	return append(a.tabCommands(), commandTable{
		{summary: "Select text with the mouse", key: a.keys.mouse, run: plain(func() { a.selecting = !a.selecting })},
		{name: "help", summary: "Show keys and commands", key: a.keys.help, run: plain(func() {
			_, keys := a.front.bindings()
			keys = append(keys, a.keys.browse.views, a.keys.palette, a.keys.mouse, a.keys.suspend, a.keys.interrupt, a.keys.quit)
			a.dialogs.Push(a.allCommands().help(keys))
		})},
		{name: "quit", alias: "exit", summary: "Quit", key: a.keys.quit, run: func(string) tea.Cmd { return tea.Quit }},
	}...)
}
