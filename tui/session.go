package tui

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// session is what the views share.
type session struct {
	ctx  context.Context
	host *client.Client
	now  func() time.Time
	// config says where the agent's folder is.
	config config.Options
	// home and startHost are Options.Home and Options.Start.
	home      string
	startHost func(config.Options) error

	// info is the host's account of itself as of infoAt, so that no frame waits for the socket.
	info   client.Info
	infoAt time.Time
	// activeTasks is their number as of the count with the serial counted.
	activeTasks, counted int
	// offline is why the host cannot be reached, and nil while it can.
	offline error

	theme   theme.Theme
	keys    keyMap
	dialogs dialog.Stack
	// prompts are the approvals and questions that wait. The one in front takes the keyboard, from dialogs too.
	prompts *prompt.Queue
	// notice answers the last action. The next key clears it.
	notice *transcript.Entry
	// allCommands returns the front view's commands, and those that work everywhere.
	allCommands func() commandTable
	toChat      func() tea.Cmd
}

func newSession(ctx context.Context, host *client.Client, info client.Info, now func() time.Time) *session {
	return &session{ctx: ctx, host: host, now: now, info: info, infoAt: now(), theme: theme.Basic(), keys: newKeyMap(), prompts: prompt.NewQueue(now)}
}

type (
	infoMsg client.Info
	// noticeMsg is the outcome of a command that ran in the background.
	noticeMsg transcript.Entry
	// themeMsg tells the views that the session's theme has changed.
	themeMsg struct{}
)

func (s *session) agentName() string { return cmp.Or(s.info.Label, "mono-agent") }

func (s *session) say(text string) { s.notice = &transcript.Entry{Kind: transcript.Note, Text: text} }

func (s *session) warn(text string) {
	s.notice = &transcript.Entry{Kind: transcript.Warning, Text: text}
}

func (s *session) fail(text string, err error) { s.notice = new(failure(text, err)) }

func failure(text string, err error) transcript.Entry {
	return transcript.Entry{Kind: transcript.Failure, Text: text, Detail: sentence(err.Error())}
}

// sentence gives an error a capital and a full stop, unless it opens with a name or a path.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if first, size := utf8.DecodeRuneInString(text); word != "" && !strings.ContainsAny(word, "/:._") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

// refreshInfo is called when something has happened, never on a timer.
func (s *session) refreshInfo() tea.Cmd {
	s.infoAt = s.now()
	return tea.Batch(s.countTasks(), func() tea.Msg {
		info, err := s.host.Info(s.ctx)
		if err != nil {
			return nil // the feed reports a host that has gone
		}
		return infoMsg(info)
	})
}

func (s *session) countTasks() tea.Cmd {
	s.counted++
	serial := s.counted
	return task(s, func() ([]event.Task, error) { return readLedger(s, activeTasks) }, func(active []event.Task, err error) tea.Cmd {
		if err == nil && serial == s.counted {
			s.activeTasks = len(active)
		}
		return nil
	})
}

// refreshStaleInfo brings the status line up to date when a person comes back to the terminal.
func (s *session) refreshStaleInfo() tea.Cmd {
	if s.now().Sub(s.infoAt) < 10*time.Second {
		return nil
	}
	return s.refreshInfo()
}
