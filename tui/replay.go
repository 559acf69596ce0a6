package tui

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
)

// earlierRuns is how much of a conversation is shown before the run that is open.
const earlierRuns = 20

// replayScreen is the list of runs, or one run.
type replayScreen interface {
	// show starts and stops all that the screen does by itself.
	show(showing bool) tea.Cmd
	input(msg tea.Msg) tea.Cmd
	draw(width, height int) ([]string, *tea.Cursor)
	subject() string
	typing() bool
	commands() commandTable
	bindings() (hints, all []key.Binding)
}

// replay is the view of the ledger. It reads the file, so it needs the host only to hear of new events, to fork and to send again.
type replay struct {
	replayScreen
	session *session
	list    *runList
	showing bool
}

func newReplay(s *session) *replay {
	r := &replay{session: s}
	r.list = &runList{session: s, open: r.open}
	r.replayScreen = r.list
	return r
}

func (r *replay) start() tea.Cmd { return nil }

func (r *replay) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case frontMsg:
		if showing := msg.view == r; showing != r.showing {
			r.showing = showing
			return r.show(showing)
		}
	case themeMsg:
		if run, open := r.replayScreen.(*runScreen); open {
			run.conversation.forget()
		}
	}
	return nil
}

func (r *replay) turnTo(screen replayScreen) tea.Cmd {
	r.show(false)
	r.replayScreen = screen
	return r.show(r.showing)
}

// recording is a run with its events, and those that led to it.
type recording struct {
	run    event.Run
	events []event.Event
}

func readRecording(s *session, id string) (recording, error) {
	return hostreplay.Read(s.config.Path, func(ledger hostreplay.Ledger) (found recording, err error) {
		if found.run, err = ledger.FindRun(id); err != nil {
			return found, err
		}
		found.events, err = ledger.EventsLeadingTo(found.run, earlierRuns)
		if err == nil && len(found.events) == 0 {
			err = hostreplay.ErrNotFound // retention has just deleted it
		}
		return found, err
	})
}

// open takes a run's id, or the start of one.
func (r *replay) open(id string) tea.Cmd {
	return r.read(id, func(found recording) tea.Cmd { return r.turnTo(r.screenOf(found)) })
}

func (r *replay) read(id string, then func(recording) tea.Cmd) tea.Cmd {
	s := r.session
	return task(s, func() (recording, error) { return readRecording(s, id) }, func(found recording, err error) tea.Cmd {
		if err != nil {
			s.fail("The run was not opened.", err)
			return nil
		}
		return then(found)
	})
}

func (r *replay) screenOf(found recording) *runScreen {
	return r.screen(found, func() tea.Cmd { return r.turnTo(r.list) })
}

// screen is that of a run. A child or a parent that is opened from it leads back to it.
func (r *replay) screen(found recording, back func() tea.Cmd) *runScreen {
	screen := newRunScreen(r.session, found, back)
	screen.openRelative = func(id string) tea.Cmd {
		return r.read(id, func(relative recording) tea.Cmd {
			return r.turnTo(r.screen(relative, func() tea.Cmd { return r.turnTo(screen) }))
		})
	}
	return screen
}
