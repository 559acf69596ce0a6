package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) historyCommands() []*cobra.Command {
	command := func(use, short string, args cobra.PositionalArgs, run func(context.Context, *confighistory.History, int) error) *cobra.Command {
		return a.jsonFlag(&cobra.Command{
			Use: use, Short: short, Args: args,
			Example: "  mono-agent config history\n  mono-agent config diff 4\n  mono-agent config rollback 3",
			RunE: func(command *cobra.Command, args []string) error {
				number, err := strconv.Atoi("0" + strings.Join(args, ""))
				if err != nil || (number == 0 && len(args) > 0) {
					return misuse("a version is a number from `mono-agent config history`")
				}
				history, err := confighistory.Open(a.configOptions())
				if err != nil {
					return err
				}
				return run(command.Context(), history, number)
			},
		})
	}
	return []*cobra.Command{
		command("history", "List the versions of the config and the identity", cobra.NoArgs, a.showHistory),
		command("diff N", "Show what version N changed", cobra.ExactArgs(1), a.showDiff),
		command("rollback [N]", "Go back to version N, or to the one before the latest", cobra.MaximumNArgs(1), a.rollback),
	}
}

// noteVersion adds what is on disk to the history, if it is new.
func (a *app) noteVersion(by string) {
	history, err := confighistory.Open(a.configOptions())
	if err == nil {
		err = history.Notice(by)
	}
	if err != nil {
		a.err.warning("this version is missing from the config's history: " + err.Error())
	}
}

func (a *app) showHistory(_ context.Context, history *confighistory.History, _ int) error {
	list, err := history.List()
	if err != nil {
		return err
	}
	if a.json {
		a.out.json(map[string]any{"ok": true, "versions": list})
		return nil
	}
	var rows [][]string
	for _, version := range list {
		rows = append(rows, []string{strconv.Itoa(version.Number), version.At.Local().Format(time.DateTime), theme.Line(version.By, 12), theme.Line(version.Note, 200)})
	}
	a.out.table([]string{"N", "WHEN", "BY", "NOTE"}, rows)
	return nil
}

func (a *app) showDiff(_ context.Context, history *confighistory.History, number int) error {
	diff, err := history.Diff(number)
	switch {
	case err != nil:
		return err
	case a.json:
		a.out.json(map[string]any{"ok": true, "version": number, "diff": diff})
	case diff == "":
		a.out.line("Only a secret, the encoding or the line ends changed.")
	default:
		a.out.diff(diff)
	}
	return nil
}

func (a *app) rollback(ctx context.Context, history *confighistory.History, number int) error {
	running := false
	version, err := history.Rollback(ctx, number, func() error {
		cfg, err := config.Load(a.configOptions())
		if err != nil {
			return err
		}
		_, err = client.New(cfg.StateDir()).Reload(context.WithoutCancel(ctx))
		if running = !errors.Is(err, client.ErrNotRunning); running {
			return err
		}
		return doctor.CanStart(cfg)
	})
	switch {
	case err != nil:
		return err
	case a.json:
		a.out.json(map[string]any{"ok": true, "version": version, "reloaded": running})
	default:
		effect := map[bool]string{true: "The running agent has reloaded.", false: "It takes effect at the next start."}[running]
		a.out.line("%s %s", a.out.Success.Render(fmt.Sprintf("Rolled back. The config is now at version %d (%s).", version.Number, cmp.Or(version.Note, version.By))), effect)
	}
	return nil
}
