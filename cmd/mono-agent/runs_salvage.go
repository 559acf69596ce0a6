package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/maintenance"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) salvageCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "salvage",
		Short: "Rebuild a damaged ledger from its readable rows",
		Long: `Replace a damaged ledger with a new one that has every readable row. Stop the agent first.
The damaged file is kept in .mono-agent/damaged. A ledger that is not damaged is left unchanged.`,
		Example: "  mono-agent stop && mono-agent runs salvage && mono-agent start",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			report, err := maintenance.Salvage(command.Context(), a.configPath)
			if err != nil {
				return err
			}
			a.printSalvageReport(report)
			return nil
		},
	})
}

func (a *app) printSalvageReport(report maintenance.SalvageReport) {
	switch {
	case a.json:
		a.out.json(map[string]any{"ok": true, "salvage": report})
	case report.OriginalPath == "":
		a.out.line("The ledger is not damaged. Nothing was changed.")
	default:
		a.out.line("Salvaged %d runs and %d events.", report.RunCount, report.EventCount)
		if len(report.DamagedTables) > 0 {
			a.out.line("Unreadable rows were left out of: %s", strings.Join(report.DamagedTables, ", "))
		}
		a.out.line("The damaged original is %s", theme.Line(report.OriginalPath, 4096))
		a.out.line("It contains your conversations; delete it when you no longer need it.")
	}
}
