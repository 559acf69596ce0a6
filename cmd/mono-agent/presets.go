package main

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

func presetIDs() (ids []string) {
	for _, preset := range scaffold.Presets() {
		ids = append(ids, preset.ID)
	}
	return ids
}

func (a *app) presetsCommand() *cobra.Command {
	list := func(*cobra.Command, []string) error { a.listPresets(); return nil }
	command := a.jsonFlag(&cobra.Command{
		Use:     "presets",
		Short:   "List the starting points for init",
		Example: "  mono-agent presets list\n  mono-agent presets show code-sandbox\n  mono-agent init --preset code-sandbox",
		Args:    cobra.NoArgs,
		RunE:    list,
	})
	command.AddCommand(
		a.jsonFlag(&cobra.Command{Use: "list", Short: "List the presets", Args: cobra.NoArgs, RunE: list}),
		a.jsonFlag(&cobra.Command{
			Use: "show ID", Short: "Show the config that a preset writes", Args: cobra.ExactArgs(1), ValidArgs: presetIDs(),
			RunE: func(_ *cobra.Command, args []string) error { return a.showPreset(args[0]) },
		}),
	)
	return command
}

func (a *app) listPresets() {
	if a.json {
		a.out.json(map[string]any{"ok": true, "presets": scaffold.Presets()})
		return
	}
	var rows [][]string
	for _, preset := range scaffold.Presets() {
		rows = append(rows, []string{preset.ID, preset.Description})
	}
	a.out.table([]string{"PRESET", "WHAT IT IS"}, rows)
}

func (a *app) showPreset(id string) error {
	preset, err := scaffold.FindPreset(id)
	if err != nil {
		return misuse("%v", err)
	}
	// An empty folder keeps the files and variables at hand out of the example.
	empty, err := os.MkdirTemp("", "mono-agent-preset-")
	if err != nil {
		return err
	}
	defer os.Remove(empty)
	choices := scaffold.Defaults(filepath.Join(empty, "my-agent"), nil)
	preset.Seed(&choices)
	choices.Model = scaffold.SuggestedLocalModel
	plan, err := scaffold.NewPlan(choices)
	if err != nil {
		return err
	}
	if a.json {
		a.out.json(map[string]any{"ok": true, "preset": preset, "config": json.RawMessage(plan.ConfigText())})
		return nil
	}
	a.out.line("%s: %s\n", a.out.Title.Render(preset.ID), preset.Description)
	a.out.field("role", choices.Role)
	a.out.line("\n%s\nThe name, model and port are examples. Use it with: %s", plan.ConfigText(), a.out.Code.Render("mono-agent init --preset "+preset.ID))
	return nil
}
