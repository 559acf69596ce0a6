package main

import (
	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/maintenance"
)

func (a *app) retryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "retry RUN",
		Short: "Send a message whose delivery failed again",
		Long: `Put a run's undelivered message back into the outbox. It goes on from the part that was refused, and no model is called.
If the agent is not running, the message goes out when it starts.`,
		Example:           "  mono-agent runs list --delivery failed\n  mono-agent runs retry 3f2a",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeRuns,
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		runID, err := maintenance.RetryDelivery(command.Context(), a.configPath, args[0])
		switch {
		case err != nil:
			return err
		case a.json:
			a.out.json(map[string]any{"ok": true, "runId": runID})
		default:
			a.out.line("The message is back in the outbox. %s shows what becomes of it.", a.out.Code.Render("mono-agent runs show "+args[0]))
		}
		return nil
	}
	return a.jsonFlag(command)
}
