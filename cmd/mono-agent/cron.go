package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"uuid"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/cron"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) cronCommand() *cobra.Command {
	list := func(name string) *cobra.Command {
		return a.jsonFlag(&cobra.Command{
			Use:     name,
			Short:   "List the scheduled jobs, with their next run and last outcome",
			Example: "  mono-agent cron list\n  mono-agent cron run digest\n  mono-agent cron disable digest\n  mono-agent cron history digest",
			Args:    cobra.NoArgs,
			RunE:    func(command *cobra.Command, _ []string) error { return a.listJobs(command.Context()) },
		})
	}
	command := list("cron")
	command.Short = "List, run and pause scheduled jobs"
	command.AddCommand(list("list"), a.cronRunCommand(), a.cronSwitchCommand("enable", "on"), a.cronSwitchCommand("disable", "off"), a.cronHistoryCommand())
	return command
}

func (a *app) cronBoard(ctx context.Context) (client.CronBoard, error) {
	agent, err := a.newClient()
	if err != nil {
		return client.CronBoard{}, err
	}
	return cron.GetBoard(ctx, agent, a.configOptions(), time.Now())
}

const notScheduling = "No job fires until the agent runs with its channels: mono-agent start"

func (a *app) listJobs(ctx context.Context) error {
	board, err := a.cronBoard(ctx)
	switch {
	case err != nil:
		return err
	case a.json:
		a.out.json(map[string]any{"ok": true, "scheduling": board.Scheduling, "jobs": board.Jobs})
		return nil
	case len(board.Jobs) == 0:
		a.out.line("No jobs. Write one as cron/digest.md, and run `mono-agent reload` if the agent is running:\n\n  ---\n  expression: 0 8 * * 1-5\n  timezone: Europe/Lisbon\n  ---\n  Summarise what changed yesterday.")
		return nil
	}
	var rows [][]string
	for _, job := range board.Jobs {
		next, last, delivery := "off", "-", ""
		if job.Enabled {
			next = job.NextRun.Format("Jan 02 15:04") + " " + job.Timezone
		}
		if job.Overridden {
			next += " (override)"
		}
		if job.Last != nil {
			last, delivery = a.tickOutcome(*job.Last), string(job.Last.Delivery)
		}
		rows = append(rows, []string{theme.Line(job.ID, 100), theme.Line(job.Expression, 40), next, last, delivery})
	}
	a.out.table([]string{"JOB", "SCHEDULE", "NEXT RUN", "LAST", "DELIVERY"}, rows)
	for _, job := range board.Jobs {
		if job.Enabled && job.Warning != "" {
			a.err.warning(job.ID + ": " + job.Warning)
		}
	}
	if !board.Scheduling {
		a.err.warning(notScheduling)
	}
	return nil
}

func (a *app) tickOutcome(tick client.CronTick) string {
	text := a.out.status(event.Status(tick.Outcome))
	if tick.Outcome == client.CronNothingToDo {
		text = a.out.Muted.Render(tick.Outcome)
	}
	if tick.Ticks > 1 {
		text += fmt.Sprintf(" ×%d", tick.Ticks)
	}
	return text
}

func (a *app) cronSwitchCommand(name, state string) *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:     name + " JOB",
		Short:   "Turn a job " + state + ", across restarts and without changing the config",
		Example: "  mono-agent cron " + name + " digest",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := cron.SetEnabled(command.Context(), a.configOptions(), client.CronSwitch{Job: args[0], Enabled: state == "on"}); err != nil {
				return cronFailure(err)
			}
			board, err := a.cronBoard(command.Context())
			if i := slices.IndexFunc(board.Jobs, func(job client.CronJob) bool { return job.ID == args[0] }); i >= 0 {
				a.showSwitched(board.Jobs[i], board.Scheduling)
			}
			return err
		},
	})
}

func (a *app) showSwitched(job client.CronJob, scheduling bool) {
	if a.json {
		a.out.json(map[string]any{"ok": true, "scheduling": scheduling, "job": job})
		return
	}
	text := job.ID + " is off."
	if job.Enabled {
		text = job.ID + " is on. Its next run is " + job.NextRun.Format("Mon Jan 02 15:04 ") + job.Timezone + "."
	}
	if job.Overridden {
		text += " This overrides the config, which is unchanged."
	}
	if a.out.hanging("", text); job.Enabled && !scheduling {
		a.err.warning(notScheduling)
	}
}

func cronFailure(err error) error {
	switch {
	case errors.Is(err, channel.ErrNotFound):
		return &failure{Code: "not-found", Message: strings.TrimPrefix(err.Error(), channel.ErrNotFound.Error()+": "), exitCode: 1}
	case errors.Is(err, channel.ErrBusy):
		return &failure{Code: "busy", Message: err.Error(), exitCode: 1}
	}
	return err
}

func (a *app) cronHistoryCommand() *cobra.Command {
	var limit uint
	command := &cobra.Command{
		Use:     "history [JOB]",
		Short:   "Show what became of each tick, newest first",
		Example: "  mono-agent cron history digest\n  mono-agent cron history --json --limit 200",
		Args:    cobra.MaximumNArgs(1),
	}
	command.RunE = a.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, args []string) error {
		id := strings.Join(args, "")
		ticks, err := cron.ListTicks(ledger, id, int(limit))
		if err == nil && len(ticks) == 0 && id != "" {
			var board client.CronBoard
			if board, err = a.cronBoard(command.Context()); err == nil && !slices.ContainsFunc(board.Jobs, func(job client.CronJob) bool { return job.ID == id }) {
				err = cronFailure(fmt.Errorf("%w: no job is called %q; see `mono-agent cron list`", channel.ErrNotFound, id))
			}
		}
		if err == nil {
			a.showTicks(ticks)
		}
		return err
	})
	command.Flags().UintVar(&limit, "limit", 50, "at most this `many`; 0 is all")
	return a.jsonFlag(command)
}

func (a *app) showTicks(ticks []client.CronTick) {
	if a.json {
		a.out.json(map[string]any{"ok": true, "ticks": ticks})
		return
	} else if len(ticks) == 0 {
		a.out.line("No ticks yet.")
		return
	}
	var rows [][]string
	for _, tick := range ticks {
		note := tick.Error
		if tick.Manual {
			note = cmp.Or(note, "run by hand")
		}
		rows = append(rows, []string{
			strings.Replace(tick.At.Format("Jan 02 15:04 Z07:00"), " Z", " UTC", 1), theme.Line(tick.Job, 24), a.tickOutcome(tick), string(tick.Delivery),
			cmp.Or(tick.RunID[:min(len(tick.RunID), 8)], "-"), theme.Line(note, 200),
		})
	}
	a.out.table([]string{"DUE", "JOB", "OUTCOME", "DELIVERY", "RUN", "NOTE"}, rows)
}

func (a *app) cronRunCommand() *cobra.Command {
	var asked client.CronRun
	command := &cobra.Command{
		Use:   "run JOB",
		Short: "Run a job now, enabled or not, and print its answer",
		Long: `Run a job in the running agent, or run the agent just for it. In that case an answer for a chat is posted
when the agent next starts. The schedule is not affected. Ctrl+C cancels the run once the model has it.`,
		Example: "  mono-agent cron run digest\n  mono-agent cron run inbox --skip-when",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			asked.Job, asked.RunID = args[0], uuid.New().String()
			return a.withHost(ctx, command.CommandPath(), func(agent attachment) error { return cronFailure(a.runJob(ctx, agent, asked)) })
		},
	}
	command.Flags().BoolVar(&asked.SkipWhen, "skip-when", false, "call the model without running the job's when command")
	return a.jsonFlag(command)
}

// runJob starts the run and then joins it as ask would, by repeating its request.
func (a *app) runJob(ctx context.Context, agent attachment, asked client.CronRun) error {
	if a.canPrompt() {
		present, err := agent.Attend(ctx, asked.RunID)
		if err != nil {
			return err
		}
		defer present.Close()
	}
	// The run may be over before it is joined, so its events are read from here on.
	before, err := agent.Info(ctx)
	if err != nil {
		return err
	}
	run, err := agent.RunCron(ctx, asked)
	if err != nil {
		return err
	}
	if run.Status == event.Succeeded && run.StartedAt.IsZero() {
		if a.json {
			a.out.json(map[string]any{"ok": true, "runId": run.ID, "status": client.CronNothingToDo})
		} else {
			a.out.line("Nothing to do: the job's when command exited with 1. To call the model anyway, add --skip-when.")
		}
		return nil
	}
	req := event.Request{ID: run.ID, DedupeKey: run.ID, Channel: run.Channel, Source: run.Source, ConversationID: run.BaseConversationID, Text: run.Preview}
	err = a.converse(ctx, agent, &asking{
		req: req, runID: run.ID, isNew: true, seen: before.LastSeq,
		view: answerView{out: a.out, notes: a.err, live: a.out.isTerminal() && !a.json},
	})
	a.warnUnlessPosted(ctx, agent, run.ID)
	return err
}

// postWait is how long a job that is tried by hand is watched for its answer to reach the chat.
const postWait = 5 * time.Second

func (a *app) warnUnlessPosted(ctx context.Context, agent attachment, id string) {
	for deadline := time.Now().Add(postWait); ; time.Sleep(20 * time.Millisecond) {
		switch run, err := agent.Run(ctx, id); {
		case err != nil, run.Status != event.Succeeded, run.Delivery == event.Delivered, run.Delivery == event.DeliveryQuiet:
		case run.Delivery == event.DeliveryFailed:
			a.err.warning("The answer did not reach its chat. For the reason: mono-agent runs show " + id[:8])
		case agent.isLocal:
			a.err.warning("The answer is posted when the agent next runs with its channels: mono-agent start")
		case time.Now().After(deadline):
			a.err.warning("The answer has not reached its chat yet, and the agent keeps trying. See mono-agent status")
		default:
			continue
		}
		return
	}
}
