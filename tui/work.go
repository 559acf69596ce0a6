package tui

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// The pages under the list of tasks.
const (
	outputPage = iota
	taskPage
)

const (
	workPoll   = time.Second
	shownTasks = 200
)

// work is the Tasks view: all that outlasts a turn. It polls only while it shows.
type work struct {
	*session
	board
	openRun func(id string) tea.Cmd
	showing bool
	poll    alarm
	// serial tells the latest read from those that it overtook.
	serial int
	kind   string

	workReading
	loaded bool
	err    error
}

// workReading is the tasks, with the report of the one that is chosen or else why there is none.
type workReading struct {
	tasks      []event.Task
	report     event.TaskReport
	unreported error
}

// activeTasks lists those that have not ended, newest first. A subagent at work counts as one, under the id of its run.
func activeTasks(ledger hostreplay.Ledger) ([]event.Task, error) {
	tasks, err := ledger.ListTasks(hostreplay.TaskFilter{Active: true})
	unfinished, runsErr := ledger.Unfinished()
	for _, one := range unfinished {
		if run := one.Run; run.Channel == event.Subagent {
			tasks = append(tasks, event.Task{
				ID: run.ID, Kind: event.Subagent, State: string(run.Status), Title: run.Source + ": " + run.Preview,
				Summary: transcript.Effort(run), RunID: run.ID, CreatedAt: run.ReceivedAt,
			})
		}
	}
	slices.SortStableFunc(tasks, func(a, b event.Task) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return tasks, errors.Join(err, runsErr)
}

// listTasks puts the active ones first.
func listTasks(ledger hostreplay.Ledger, kind string) ([]event.Task, error) {
	tasks, err := activeTasks(ledger)
	newest, newestErr := ledger.ListTasks(hostreplay.TaskFilter{Kind: kind, Limit: shownTasks})
	for _, one := range newest {
		if !slices.ContainsFunc(tasks, func(task event.Task) bool { return task.ID == one.ID }) {
			tasks = append(tasks, one)
		}
	}
	return slices.DeleteFunc(tasks, func(task event.Task) bool { return kind != "" && task.Kind != kind }), errors.Join(err, newestErr)
}

func (v *work) start() tea.Cmd { return nil }

func (v *work) update(msg tea.Msg) tea.Cmd {
	if front, ok := msg.(frontMsg); ok {
		v.showing = front.view == v
		return v.reload()
	}
	return nil
}

func (v *work) reload() tea.Cmd {
	v.poll.stop()
	if v.serial++; !v.showing {
		return nil
	}
	serial, kind, cursor := v.serial, v.kind, 0
	chosen, _ := v.chosen()
	return task(v.session, func() (found workReading, err error) {
		found.tasks, err = hostreplay.Read(v.config.Path, func(ledger hostreplay.Ledger) ([]event.Task, error) { return listTasks(ledger, kind) })
		if err == nil && len(found.tasks) > 0 {
			cursor = max(slices.IndexFunc(found.tasks, func(task event.Task) bool { return task.ID == chosen.ID }), 0)
			found.report, found.unreported = v.readReport(found.tasks[cursor])
		}
		return found, err
	}, func(found workReading, err error) tea.Cmd {
		if serial != v.serial {
			return nil
		}
		before := v.report.ID
		v.workReading, v.loaded, v.err, v.table.Cursor = found, true, err, cursor
		v.showPages(before != found.report.ID)
		return v.poll.set(v.session, workPoll, v.reload)
	})
}

func (v *work) readReport(task event.Task) (report event.TaskReport, err error) {
	if task.Kind != event.Subagent {
		report, err = v.host.Task(v.ctx, task.ID)
	} else {
		var req event.Request
		req, err = hostreplay.Read(v.config.Path, func(ledger hostreplay.Ledger) (event.Request, error) { return ledger.Request(task.RunID) })
		report.Text = req.Text
	}
	report.Task = task
	return report, err
}

// showPages lays a page out again only if it has changed, since an output can be long.
func (v *work) showPages(another bool) {
	v.pages[outputPage].Tail = v.report.Kind == event.JobKind || v.report.Kind == event.MonitorKind
	for page, document := range v.describe() {
		if another {
			v.pages[page].Show(document)
		} else if !slices.Equal(document, v.pages[page].Document()) {
			v.pages[page].Replace(document)
		}
	}
}

func (v *work) chosen() (event.Task, bool) {
	if len(v.tasks) == 0 {
		return event.Task{}, false
	}
	return v.tasks[v.table.Cursor], true
}

func (v *work) subject() string { return "" }

func (v *work) typing() bool { return false }

func (v *work) input(msg tea.Msg) tea.Cmd {
	switch moved, again := v.steer(v.session, msg, len(v.tasks)); {
	case again:
		return v.openOrigin(v.tasks[v.table.Cursor])
	case moved:
		return v.reload()
	}
	return nil
}

func (v *work) commands() commandTable {
	k := v.keys.browse
	return slices.Concat(commandTable{
		{summary: "Open the task's run", key: k.open, run: onChosen(v.chosen, v.openOrigin)},
		{summary: "Cancel the task", key: k.cancel, run: onChosen(v.chosen, v.offerCancel)},
		{summary: "Filter by kind", key: k.kind, run: plain(v.pickKind)},
	}, v.pageCommands(v.session, "Show the task's report", "Show the task's details"), commandTable{
		{summary: "Read the tasks again", key: k.reload, run: acting(v.reload)},
		{summary: "Clear the filter, or go back", key: k.back, run: acting(v.back)},
	})
}

func (v *work) back() tea.Cmd {
	if v.kind == "" {
		return v.toChat()
	}
	return v.chooseKind("")
}

func (v *work) pickKind() {
	items := []dialog.Item{{Label: "all"}}
	for _, kind := range append(transcript.TaskKinds(), event.Subagent) {
		items = append(items, dialog.Item{Value: kind, Label: kind})
	}
	v.dialogs.Push(dialog.NewPicker(dialog.Choice{Title: "Kind", Placeholder: "Type to search", Items: items, Current: v.kind, Choose: v.chooseKind}))
}

func (v *work) chooseKind(kind string) tea.Cmd {
	v.kind = kind
	return v.reload()
}

func (v *work) openOrigin(task event.Task) tea.Cmd {
	if task.RunID == "" {
		v.say("No run began this " + task.Kind + ".")
		return nil
	}
	return v.openRun(task.RunID)
}

func (v *work) offerCancel(chosen event.Task) tea.Cmd {
	if !chosen.EndedAt.IsZero() {
		v.say("This " + chosen.Kind + " has nothing left to cancel.")
		return nil
	}
	body := func(_ theme.Theme, width int) []string { return cells.Wrap(chosen.Title, lipgloss.Style{}, width) }
	buttons := []prompt.Button{{Label: "Let it go on", Effect: "Nothing changes."}, {Label: "Stop it", Effect: "What it has already done is not undone."}}
	return v.ask(prompt.Card{Title: "Cancel this " + theme.Line(chosen.Kind, 20) + "?", Body: body, Buttons: buttons, Choose: func(button int, _ string) tea.Cmd {
		if button == 0 {
			return nil
		}
		return v.cancelTask(chosen, v.reload)
	}})
}

func (s *session) cancelTask(chosen event.Task, then func() tea.Cmd) tea.Cmd {
	return task(s, func() (string, error) {
		if chosen.Kind == event.Subagent {
			_, err := s.host.Cancel(s.ctx, chosen.RunID)
			return string(event.Cancelled), err
		}
		report, err := s.host.CancelTask(s.ctx, chosen.ID)
		return report.State, err
	}, func(state string, err error) tea.Cmd {
		if err != nil {
			s.fail("The "+chosen.Kind+" was not cancelled.", err)
		} else {
			s.say("The " + chosen.Kind + " is now " + transcript.TaskState(cmp.Or(state, chosen.State)) + ".")
		}
		return then()
	})
}

func (v *work) bindings() (hints, all []key.Binding) {
	k := v.keys.browse
	hints = []key.Binding{k.kind, k.back, v.keys.help}
	if task, ok := v.chosen(); ok {
		hints = []key.Binding{worded(k.open, "its run"), k.kind, bind("1 2", "page"), k.back, v.keys.help, worded(k.page, "scroll")}
		if task.EndedAt.IsZero() {
			hints = slices.Insert(hints, 1, k.cancel)
		}
	}
	return hints, []key.Binding{
		k.move, worded(k.open, "open the task's run"), worded(k.cancel, "cancel the task"), worded(k.kind, "filter by kind"), bind("1 2", "report, details"),
		worded(k.page, "scroll the page"), worded(k.copy, "copy the page"), k.reload, k.back,
	}
}
