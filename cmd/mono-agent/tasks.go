package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/admin/tasks"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) jobsCommand() *cobra.Command {
	return backgroundCommands{app: a, kind: event.JobKind, switchKey: "processJobs.enabled"}.group("List, read and cancel background commands")
}

func (a *app) monitorsCommand() *cobra.Command {
	return backgroundCommands{app: a, kind: event.MonitorKind, switchKey: "monitors.enabled"}.group("List, read and cancel the commands that the agent is watching")
}

func (a *app) tasksCommand() *cobra.Command {
	return backgroundCommands{app: a, kind: anyTask}.group("List, read and cancel goals, plans and all other long work")
}

const anyTask = "task"

// backgroundCommands makes the commands for one kind of task, or for anyTask.
type backgroundCommands struct {
	*app
	kind, switchKey string
}

// getKindFilter returns the value of replay.TaskFilter.Kind.
func (c backgroundCommands) getKindFilter() string {
	if c.kind == anyTask {
		return ""
	}
	return c.kind
}

// backgroundAction is a command's work. The client reaches a host if one is running.
type backgroundAction func(ctx context.Context, agent *client.Client, ledger replay.Ledger, args []string) error

func (c backgroundCommands) group(short string) *cobra.Command {
	name, id := c.kind+"s", strings.Replace(c.kind, anyTask, event.JobKind, 1)[:3]+"-k3tq"
	group := c.listCommand(name, short)
	group.Example = fmt.Sprintf("  mono-agent %s list\n  mono-agent %[1]s get %s\n  mono-agent %[1]s cancel %[2]s", name, id)
	list := c.listCommand("list", "List "+name+", newest first")
	list.Example = "  mono-agent " + name + " list --json --agent helper"
	group.AddCommand(list,
		c.withAction(c.get, &cobra.Command{
			Use: "get ID", Short: "Show a " + c.kind + " and its output; the start of its id is enough",
			Example: "  mono-agent " + name + " get " + id, Args: cobra.ExactArgs(1),
		}),
		c.withAction(c.cancel, &cobra.Command{
			Use: "cancel ID", Short: "Stop a " + c.kind + ", and tell its conversation",
			Example: "  mono-agent " + name + " cancel " + id, Args: cobra.ExactArgs(1),
		}))
	return group
}

func (c backgroundCommands) withAction(action backgroundAction, command *cobra.Command) *cobra.Command {
	agent := command.Flags().String("agent", "", "the source id or `name` of an agent on this machine")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *agent != "" {
			if err := c.chooseAgent(command.Context(), *agent); err != nil {
				return err
			}
		}
		hostClient, err := c.newClient()
		if err != nil {
			return err
		}
		return c.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, args []string) error {
			return action(command.Context(), hostClient, ledger, args)
		})(command, args)
	}
	return c.jsonFlag(command)
}

func (c backgroundCommands) listCommand(use, short string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	limit := command.Flags().Uint("limit", 50, "at most this `many`; 0 is all")
	return c.withAction(func(ctx context.Context, agent *client.Client, ledger replay.Ledger, _ []string) error {
		matches, err := tasks.ListTasks(ctx, agent, ledger, replay.TaskFilter{Kind: c.getKindFilter(), Limit: int(*limit)})
		if err == nil {
			c.showList(matches)
		}
		return err
	}, command)
}

func (c backgroundCommands) showList(tasks []event.Task) {
	switch {
	case c.json:
		c.out.json(map[string]any{"ok": true, c.kind + "s": tasks})
		return
	case len(tasks) == 0 && c.kind == anyTask:
		c.out.line("No tasks.")
		return
	case len(tasks) == 0:
		c.out.line("No %ss. The agent can start them in a chat once %s is true.", c.kind, c.switchKey)
		return
	}
	var rows [][]string
	for _, task := range tasks {
		if c.kind == anyTask {
			task.Title = task.Kind + ": " + task.Title
		}
		rows = append(rows, []string{
			task.ID, task.CreatedAt.Local().Format("Jan 02 15:04"), c.out.status(event.Status(task.State)),
			theme.Line(task.ConversationID, 28), theme.Line(task.Title, 200),
		})
	}
	c.out.table([]string{strings.ToUpper(c.kind), "CREATED", "STATE", "CONVERSATION", "WHAT"}, rows)
}

// report asks the host. With none running, the ledger knows all about a process, and any other task needs a host for a moment.
func (c backgroundCommands) report(ctx context.Context, ledger replay.Ledger, prefix string, ask func(context.Context, string) (event.TaskReport, error)) (event.TaskReport, error) {
	task, err := ledger.FindTask(c.getKindFilter(), prefix)
	if err != nil {
		return event.TaskReport{}, err
	}
	report, err := tasks.GetReport(ctx, task, ask)
	if !errors.Is(err, client.ErrNotRunning) {
		return report, err
	}
	agent, err := c.attach(ctx, host.Options{Local: true, Command: "mono-agent tasks"}, func(cfg *config.Config) error { return c.confirmTrustIfInteractive(ctx, cfg) })
	if err != nil {
		return report, err
	}
	if report, err = ask(ctx, task.ID); agent.own != nil {
		err = errors.Join(err, stop(agent.own))
	}
	return report, err
}

func (c backgroundCommands) cancel(ctx context.Context, agent *client.Client, ledger replay.Ledger, args []string) error {
	report, err := c.report(ctx, ledger, args[0], agent.CancelTask)
	switch {
	case err != nil:
	case c.json:
		c.out.json(map[string]any{"ok": true, c.kind: report})
	case report.State == string(event.Cancelled):
		c.out.line("%s is cancelled.", report.ID)
	default:
		c.out.line("%s had already ended: %s.", report.ID, report.State)
	}
	return err
}

func (c backgroundCommands) get(ctx context.Context, agent *client.Client, ledger replay.Ledger, args []string) error {
	report, err := c.report(ctx, ledger, args[0], agent.Task)
	if err != nil {
		return err
	}
	if c.json {
		c.out.json(map[string]any{"ok": true, c.kind: report})
		return nil
	}
	c.out.line("%s  %s", report.ID, c.out.status(event.Status(report.State)))
	if tasks.IsProcess(report.Task) {
		return c.showProcess(report)
	}
	c.out.field(report.Kind, strings.TrimSpace(report.Title+"\n"+report.Summary))
	c.out.field("conversation", report.ConversationID)
	c.out.field("run", report.RunID)
	c.out.line("\n%s", strings.TrimSuffix(theme.Plain(report.Text), "\n"))
	return nil
}

func (c backgroundCommands) showProcess(report event.TaskReport) error {
	var detail event.JobDetail
	if err := json.Unmarshal(report.Detail, &detail); err != nil {
		return err
	}
	field := func(name, text string, shown bool) {
		if shown {
			c.out.field(name, text)
		}
	}
	field("outcome", report.Summary, report.Summary != "")
	field("description", report.Title, report.Title != detail.Command)
	c.out.field("command", detail.Command)
	c.out.field("folder", detail.Workdir)
	c.out.field("conversation", report.ConversationID)
	c.out.field("run", report.RunID)
	field("started", detail.StartedAt.Local().Format(time.DateTime), !detail.StartedAt.IsZero())
	field("took", transcript.Duration(detail.FinishedAt.Sub(detail.StartedAt)), !detail.StartedAt.IsZero() && !detail.FinishedAt.IsZero())
	field("batches", fmt.Sprintf("%d sent, %d lines dropped", detail.Batches, detail.DroppedLines), report.Kind == event.MonitorKind)
	if report.Text == "" {
		c.out.field("output", "none is kept")
		return nil
	}
	c.out.field("output", detail.OutputPath)
	c.out.line("\n%s", strings.TrimSuffix(theme.Plain(report.Text), "\n"))
	return nil
}
