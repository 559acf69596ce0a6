package tui

import (
	"errors"
	"slices"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	hostcron "github.com/mono-agent/mono-agent/host/admin/cron"
	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// The pages under the list of jobs.
const (
	jobPage = iota
	ticksPage
)

const (
	cronPoll   = time.Second
	shownTicks = 50
)

// cron is the view of the scheduled jobs. It polls only while it shows.
type cron struct {
	*session
	board
	openRun func(id string) tea.Cmd
	showing bool
	poll    alarm
	// serial tells the latest read from those that it overtook.
	serial int

	cronReading
	loaded bool
	err    error
}

// cronReading is the jobs, with the ticks of the one that is chosen.
type cronReading struct {
	client.CronBoard
	ticks []client.CronTick
}

func (v *cron) start() tea.Cmd { return nil }

func (v *cron) update(msg tea.Msg) tea.Cmd {
	if front, ok := msg.(frontMsg); ok {
		v.showing = front.view == v
		return v.reload()
	}
	return nil
}

func (v *cron) reload() tea.Cmd {
	v.poll.stop()
	if v.serial++; !v.showing {
		return nil
	}
	serial, cursor := v.serial, 0
	chosen, _ := v.chosen()
	return task(v.session, func() (found cronReading, err error) {
		if found.CronBoard, err = hostcron.GetBoard(v.ctx, v.host, v.config, v.now()); err != nil || len(found.Jobs) == 0 {
			return found, err
		}
		cursor = max(slices.IndexFunc(found.Jobs, func(job client.CronJob) bool { return job.ID == chosen.ID }), 0)
		found.ticks, err = hostreplay.Read(v.config.Path, func(ledger hostreplay.Ledger) ([]client.CronTick, error) {
			return hostcron.ListTicks(ledger, found.Jobs[cursor].ID, shownTicks)
		})
		return found, err
	}, func(found cronReading, err error) tea.Cmd {
		if serial != v.serial {
			return nil
		}
		v.cronReading, v.loaded, v.err, v.table.Cursor = found, true, err, cursor
		if job, ok := v.chosen(); ok {
			v.pages[jobPage].Replace(v.describe(job))
			v.pages[ticksPage].Replace(v.describeTicks())
		}
		return v.poll.set(v.session, cronPoll, v.reload)
	})
}

func (v *cron) chosen() (client.CronJob, bool) {
	if len(v.Jobs) == 0 {
		return client.CronJob{}, false
	}
	return v.Jobs[v.table.Cursor], true
}

func (v *cron) subject() string { return "" }

func (v *cron) typing() bool { return false }

func (v *cron) input(msg tea.Msg) tea.Cmd {
	if moved, again := v.steer(v.session, msg, len(v.Jobs)); again {
		return v.openLast(v.Jobs[v.table.Cursor])
	} else if !moved {
		return nil
	}
	v.ticks = nil
	v.pages[jobPage].Show(v.describe(v.Jobs[v.table.Cursor]))
	v.pages[ticksPage].Show(nil)
	return v.reload()
}

func (v *cron) commands() commandTable {
	k := v.keys.browse
	return slices.Concat(commandTable{
		{summary: "Open the job's last run", key: k.open, run: onChosen(v.chosen, v.openLast)},
		{summary: "Open an earlier run of the job", key: k.earlier, run: onChosen(v.chosen, v.pickRun)},
		{summary: "Run the job now", key: k.runNow, run: onChosen(v.chosen, v.runNow)},
		{summary: "Turn the job on or off", key: k.toggle, run: onChosen(v.chosen, v.toggle)},
	}, v.pageCommands(v.session, "Show the job's details", "Show the job's history"), commandTable{
		{summary: "Read the jobs again", key: k.reload, run: acting(v.reload)},
		{summary: "Go back", key: k.back, run: acting(v.toChat)},
	})
}

func (v *cron) openLast(job client.CronJob) tea.Cmd {
	if job.Last != nil && job.Last.RunID != "" {
		return v.openRun(job.Last.RunID)
	}
	return v.pickRun(job)
}

func (v *cron) pickRun(job client.CronJob) tea.Cmd {
	var items []dialog.Item
	for _, tick := range v.ticks {
		if outcome, _ := tickOutcome(tick); tick.RunID != "" {
			items = append(items, dialog.Item{Value: tick.RunID, Label: tick.At.Format(tickFormat), Detail: outcome, Hint: shortID(tick.RunID)})
		}
	}
	if len(items) == 0 {
		v.say(job.ID + " has no run yet. R runs it now.")
		return nil
	}
	v.dialogs.Push(dialog.NewPicker(dialog.Choice{Title: "Runs of " + theme.Line(job.ID, 40), Placeholder: "Type to search", Items: items, Choose: v.openRun}))
	return nil
}

func (v *cron) runNow(job client.CronJob) tea.Cmd {
	return v.act(job.ID+" was not run.", true, func() (string, error) {
		run, err := v.host.RunCron(v.ctx, client.CronRun{Job: job.ID})
		if run.Status.Ended() && run.StartedAt.IsZero() {
			return "The when command of " + job.ID + " did not lead to a run. Enter shows why.", err
		}
		return "Started " + job.ID + ". Enter follows the run.", err
	})
}

func (v *cron) toggle(job client.CronJob) tea.Cmd {
	return v.act(job.ID+" was not switched.", true, func() (string, error) {
		now, err := v.host.EnableCron(v.ctx, client.CronSwitch{Job: job.ID, Enabled: !job.Enabled})
		return job.ID + " is " + jobState(now) + ".", err
	})
}

// act asks the host for something, and like a fork it starts one here if there is none.
func (v *cron) act(refusal string, mayStart bool, work func() (string, error)) tea.Cmd {
	return task(v.session, work, func(note string, err error) tea.Cmd {
		switch {
		case errors.Is(err, client.ErrNotRunning) && mayStart && v.startHost != nil:
			return v.ifTrusted(v.config, func() tea.Cmd {
				return v.act(refusal, false, func() (string, error) {
					if err := v.startHost(v.config); err != nil {
						return "", err
					}
					note, err := work()
					return note + " The agent runs here, without its channels, until you quit.", err
				})
			})
		case err != nil:
			v.fail(refusal, err)
		default:
			v.say(note)
		}
		return v.reload()
	})
}

func (v *cron) bindings() (hints, all []key.Binding) {
	k := v.keys.browse
	hints = []key.Binding{k.back, v.keys.help}
	if job, ok := v.chosen(); ok {
		toggle, page := worded(k.toggle, "turn on"), bind("2", "history")
		if job.Enabled {
			toggle = worded(k.toggle, "turn off")
		}
		if v.page == ticksPage {
			page = worded(k.earlier, "open a run")
		}
		hints = []key.Binding{worded(k.open, "last run"), k.runNow, toggle, page, v.keys.help, k.back}
	}
	return hints, []key.Binding{
		k.move, worded(k.open, "open the last run"), k.earlier, k.runNow, k.toggle, bind("1 2", "details, history"), worded(k.page, "scroll the page"),
		worded(k.copy, "copy the page"), k.reload, k.back,
	}
}
