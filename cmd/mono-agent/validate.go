package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
)

func (a *app) validateCommand() *cobra.Command {
	var offline bool
	var consumer, preset string
	command := &cobra.Command{
		Use:     "validate",
		Aliases: []string{"doctor"},
		Short:   "Check the agent's setup, and say how to fix it",
		Long: `Check the config and its files, with the environment that the service will have. Only an error gives exit code 1.
Unless it is --offline, it also asks local servers and starts the trusted MCP servers for a moment. No model is called.`,
		Example: "  mono-agent validate\n  mono-agent validate --offline --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			a.configPath = cmp.Or(a.configPath, consumer)
			report := doctor.Examine(command.Context(), doctor.Options{Config: a.configOptions(), Offline: offline, Launch: true, Preset: preset})
			if a.json {
				a.out.json(report)
			} else {
				a.showReport(report)
			}
			if !report.OK {
				return errShown
			}
			return nil
		},
	}
	command.Flags().BoolVar(&offline, "offline", false, "contact no server")
	command.Flags().StringVar(&consumer, "consumer", "", "the agent's `folder`")
	choiceFlag(command, &preset, "preset", "also compare the config with a preset", presetIDs()...)
	return a.jsonFlag(command)
}

func (a *app) showReport(report doctor.Report) {
	out := a.out
	marks := map[doctor.Status]string{
		doctor.OK: out.Success.Render("✓ ok"), doctor.Waiting: out.Warning.Render("… waiting"),
		doctor.Disabled: out.Muted.Render("- disabled"), doctor.Error: out.Error.Render("✗ error"),
	}
	verdict := out.Success.Render("No errors.")
	for _, section := range report.Sections {
		out.line("%s %s", out.Strong.Render(fmt.Sprintf("%-12s", section.Label)), marks[section.Status])
		for _, detail := range section.Details {
			out.hanging("  ", detail)
		}
		for _, warning := range section.Warnings {
			out.hanging("  "+out.Warning.Render("warning:")+" ", warning)
		}
		if section.Status == doctor.Waiting {
			verdict = out.Warning.Render("No errors, but what is waiting will not work yet.")
		}
	}
	if !report.OK {
		verdict = out.Error.Render("Fix the errors above, then run mono-agent validate again.")
	}
	out.line("\n%s", verdict)
}
