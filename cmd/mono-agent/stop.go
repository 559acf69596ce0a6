package main

import (
	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/config"
)

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "Stop the agent's service, and keep it stopped",
		Long:    "Remove the service and wait until its process is dead. Unfinished runs are continued at the next start, and the log is kept.",
		Example: "  mono-agent stop",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			agent, err := service.For(a.configOptions())
			if err != nil {
				return err
			}
			stopped, err := agent.Stop(command.Context())
			if err != nil {
				return err
			}
			if stopped {
				a.out.line("The agent is stopped, and stays so until %s.", a.out.Code.Render("mono-agent start"))
				return nil
			}
			// In the wrong folder, "not running" would mislead.
			if _, err := config.FindStateDir(a.configPath); err != nil {
				return err
			}
			a.out.line("The agent was not running.")
			return nil
		},
	}
}
