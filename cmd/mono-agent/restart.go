package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/service"
)

func (a *app) restartCommand() *cobra.Command {
	var options service.RestartOptions
	command := &cobra.Command{
		Use:   "restart",
		Short: "Start the agent's service afresh",
		Long: `Replace the service's process with one that has the present config, this build of mono-agent and this shell's PATH.
A config that does not load is refused, and the running agent is left alone.`,
		Example: "  mono-agent restart --clear-sessions",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.startService(command.Context(), func(agent *service.Service, ctx context.Context) (service.Started, error) {
				started, err := agent.Restart(ctx, options)
				if err == nil && options.ClearSessions {
					a.out.line("Every conversation starts afresh. Memory and the record of runs are kept.")
				}
				return started, err
			})
		},
	}
	command.Flags().BoolVar(&options.ClearSessions, "clear-sessions", false, "erase the history of every conversation; memory and the record of runs stay")
	command.Flags().BoolVar(&options.ClearSessions, "force", false, "")
	_ = command.Flags().MarkDeprecated("force", "use --clear-sessions") // the flag was just added
	return command
}
