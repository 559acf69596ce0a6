package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/client"
)

func (a *app) reloadCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "reload",
		Short: "Make the running agent read its config again",
		Long: `Apply changes to the config, .env, identity, skills and MCP servers without dropping a run.
Running turns end under the old config. A config that does not work is refused, and the old one stays.`,
		Example: "  mono-agent reload",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			agent, err := a.newClient()
			if err != nil {
				return err
			}
			info, err := agent.Reload(command.Context())
			if err == nil {
				// The reload has happened, whatever becomes of this second look.
				if settled, err := settledInfo(command.Context(), agent); err == nil {
					info = settled
				}
			}
			switch {
			case errors.Is(err, client.ErrNotRunning):
				return &failure{Code: "not-running", Message: "the agent is not running; it reads its config when you run `mono-agent start`", exitCode: 1}
			case err != nil:
				return err
			case a.json:
				a.out.json(map[string]any{"ok": true, "instance": info})
			default:
				a.out.line("%s", a.out.Success.Render("Reloaded."))
				a.showInfo(info)
			}
			return nil
		},
	})
}
