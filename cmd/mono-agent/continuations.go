package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) continuationsCommand() *cobra.Command {
	command := a.continuationsListCommand("continuations", "Follow and mend the results that servers deliver later")
	command.Example = "  mono-agent continuations health\n  mono-agent continuations list\n  mono-agent continuations retry 3f2a"
	command.AddCommand(
		a.continuationsHealthCommand(),
		a.continuationsListCommand("list", "List continuations, newest first"),
		a.changesContinuation(&cobra.Command{
			Use: "retry ID", Short: "Give a dead-lettered continuation another go", Example: "  mono-agent continuations retry 3f2a", Args: cobra.ExactArgs(1),
		}, func(ctx context.Context, agent *client.Client, args []string) (client.Continuation, error) {
			return agent.RetryContinuation(ctx, args[0])
		}),
		a.changesContinuation(&cobra.Command{
			Use: "cancel ID", Short: "End a continuation whose reply has not been written", Example: "  mono-agent continuations cancel 3f2a", Args: cobra.ExactArgs(1),
		}, func(ctx context.Context, agent *client.Client, args []string) (client.Continuation, error) {
			return agent.CancelContinuation(ctx, args[0])
		}),
		a.changesContinuation(&cobra.Command{
			Use: "resolve ID delivered|not-delivered|dead-lettered", Short: "Settle a delivery whose outcome is unknown; not-delivered sends it again",
			Example: "  mono-agent continuations resolve 3f2a delivered", Args: cobra.MatchAll(cobra.ExactArgs(2), checkResolution),
		}, func(ctx context.Context, agent *client.Client, args []string) (client.Continuation, error) {
			return agent.ResolveContinuation(ctx, args[0], args[1])
		}),
		a.continuationsTokenCommand(),
	)
	return command
}

func checkResolution(_ *cobra.Command, args []string) error {
	if !slices.Contains([]string{"delivered", "not-delivered", "dead-lettered"}, args[1]) {
		return errors.New("the outcome has to be delivered, not-delivered or dead-lettered")
	}
	return nil
}

func (a *app) continuationsListCommand(use, short string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Example: "  mono-agent continuations list --json --limit 500", Args: cobra.NoArgs}
	limit := command.Flags().Uint16("limit", 50, "at most this `many`")
	cursor := command.Flags().String("cursor", "", "go on from where an earlier page's `cursor` says")
	command.RunE = a.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, _ []string) error {
		if *limit == 0 {
			return misuse("--limit has to be above 0")
		}
		page, err := doctor.Continuations(ledger.Reader, int(*limit), *cursor)
		if err == nil {
			a.showContinuations(page)
		}
		return continuationFailure(err)
	})
	return a.jsonFlag(command)
}

func (a *app) showContinuations(page client.ContinuationPage) {
	if a.json {
		a.out.json(struct {
			OK bool `json:"ok"`
			client.ContinuationPage
		}{true, page})
		return
	} else if len(page.Continuations) == 0 {
		a.out.line("No continuations. A server in tools.continuationServers, or a detached service, can claim one.")
		return
	}
	var rows [][]string
	for _, one := range page.Continuations {
		task := one.TaskKey
		if one.Error != "" {
			task += " (" + one.Error + ")"
		}
		rows = append(rows, []string{
			one.ID[:8], one.CreatedAt.Local().Format("Jan 02 15:04"), a.continuationState(one.State), theme.Line(cmp.Or(one.Server, one.Service), 20), theme.Line(task, 400),
		})
	}
	a.out.table([]string{"ID", "CLAIMED", "STATE", "FROM", "TASK"}, rows)
	if page.NextCursor != "" {
		a.out.line("More: mono-agent continuations list --cursor %s", page.NextCursor)
	}
}

func (a *app) continuationState(state string) string {
	switch state {
	case "delivered":
		return a.out.Success.Render(state)
	case "delivery_unknown", "dead_lettered", "expired":
		return a.out.Error.Render(state)
	}
	return a.out.Warning.Render(state)
}

func (a *app) continuationsHealthCommand() *cobra.Command {
	command := &cobra.Command{Use: "health", Short: "Say whether results can come in; exit with 1 if something needs you", Example: "  mono-agent continuations health --json", Args: cobra.NoArgs}
	command.RunE = a.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, _ []string) error {
		agent, err := a.newClient()
		if err != nil {
			return err
		}
		health, err := doctor.ContinuationHealth(command.Context(), agent, a.configOptions(), ledger.Reader)
		if err != nil {
			return err
		}
		if a.showContinuationHealth(health); len(health.Problems) > 0 {
			return errShown
		}
		return nil
	})
	return a.jsonFlag(command)
}

func (a *app) showContinuationHealth(health client.ContinuationHealth) {
	if a.json {
		a.out.json(map[string]any{"ok": len(health.Problems) == 0, "health": health})
		return
	}
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(health.Counts)) {
		counts = append(counts, fmt.Sprint(health.Counts[state], " ", state))
	}
	a.out.line("Continuations are %s.", health.Status)
	a.out.field("Listener", cmp.Or(health.Listener.URL, "none"))
	a.out.field("Records", cmp.Or(strings.Join(counts, ", "), "none"))
	for _, problem := range health.Problems {
		a.out.warning(problem)
	}
}

// changesContinuation gives change the whole id as its first argument, and runs the agent for it if that is stopped.
func (a *app) changesContinuation(command *cobra.Command, change func(context.Context, *client.Client, []string) (client.Continuation, error)) *cobra.Command {
	command.RunE = func(_ *cobra.Command, args []string) error {
		task, err := replay.Read(a.configPath, func(ledger replay.Ledger) (replay.Task, error) { return ledger.FindTask("continuation", args[0]) })
		if err != nil {
			return err
		}
		args[0] = task.ID
		return a.withHost(command.Context(), command.CommandPath(), func(agent attachment) error {
			changed, err := change(command.Context(), agent.Client, args)
			if err != nil {
				return continuationFailure(err)
			}
			if a.json {
				a.out.json(map[string]any{"ok": true, "continuation": changed})
			} else {
				a.out.line("%s is %s.", changed.ID[:8], a.continuationState(changed.State))
			}
			if changed.EndedAt.IsZero() && agent.isLocal {
				a.err.warning("It goes on when the agent next runs with its channels: mono-agent start")
			}
			return nil
		})
	}
	return a.jsonFlag(command)
}

func continuationFailure(err error) error {
	if errors.Is(err, channel.ErrInvalid) {
		return &failure{Code: "invalid", Message: strings.TrimPrefix(err.Error(), channel.ErrInvalid.Error()+": "), exitCode: 1}
	}
	return err
}

func (a *app) continuationsTokenCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:     "token",
		Short:   "Print the running agent's bearer token for GET /v1/operator/continuations",
		Example: "  mono-agent continuations token",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			agent, err := a.newClient()
			if err != nil {
				return err
			}
			token, err := agent.ContinuationToken(command.Context())
			if err == nil && a.json {
				a.out.json(map[string]any{"ok": true, "token": token})
			} else if err == nil {
				a.out.line("%s", token)
			}
			return err
		},
	})
}
