package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

const maxLogLines = 100_000

func (a *app) logsCommand() *cobra.Command {
	var view logView
	return view.flags(&cobra.Command{
		Use:     "logs",
		Short:   "Show the log of the agent's service",
		Example: "  mono-agent logs --follow --lines 20",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := view.check(); err != nil {
				return err
			}
			agent, err := service.For(a.configOptions())
			if err != nil {
				return err
			}
			if len(agent.LogFiles()) == 0 {
				if _, err := config.FindStateDir(a.configPath); err != nil {
					return err
				}
				a.err.line("There is no log yet. The service writes one from %s on.", a.err.Code.Render("mono-agent start"))
			}
			return view.show(command.Context(), a.out, agent)
		},
	})
}

// logView is how much of a service's log to show.
type logView struct {
	follow bool
	count  int
}

type serviceLog interface {
	Tail(lines int) ([]string, error)
	Follow(ctx context.Context, lines int, show func(line string)) error
}

func (v *logView) flags(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVarP(&v.follow, "follow", "f", false, "go on showing new lines until Ctrl+C")
	command.Flags().IntVar(&v.count, "lines", 200, "the `number` of lines to start with")
	return command
}

func (v *logView) check() error {
	if v.count < 1 || v.count > maxLogLines {
		return misuse("--lines takes a number from 1 to %d", maxLogLines)
	}
	return nil
}

func (v *logView) show(ctx context.Context, out printer, log serviceLog) error {
	show := func(line string) { out.line("%s", theme.Plain(line)) }
	if v.follow {
		return log.Follow(ctx, v.count, show)
	}
	lines, err := log.Tail(v.count)
	for _, line := range lines {
		show(line)
	}
	return err
}
