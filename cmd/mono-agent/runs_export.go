package main

import (
	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) exportCommand() *cobra.Command {
	var f ledgerFlags
	var dir string
	var all bool
	command := &cobra.Command{
		Use:               "export {RUN... | --all}",
		Short:             "Write runs as run-<id>.summary.json and run-<id>.events.jsonl",
		Example:           "  mono-agent runs export 3f2a\n  mono-agent runs export --all --since 7d --out last-week",
		ValidArgsFunction: a.completeRuns,
		RunE: a.withLedger(&f, func(ledger replay.Ledger, ids []string) error {
			if all == (len(ids) > 0) {
				return misuse("name the runs to export, or give --all")
			}
			if all {
				runs, err := ledger.Runs(f.filter)
				if err != nil {
					return err
				}
				for _, run := range runs {
					ids = append(ids, run.ID)
				}
			}
			return a.export(ledger, ids, dir)
		}),
	}
	f.addTo(command)
	command.Flags().StringVarP(&dir, "out", "o", ".", "the `folder` to write to")
	command.Flags().BoolVar(&all, "all", false, "every run that the other flags select")
	return a.jsonFlag(command)
}

func (a *app) export(ledger replay.Ledger, ids []string, dir string) error {
	files := []string{}
	for _, id := range ids {
		written, err := ledger.ExportRun(id, dir)
		if err != nil {
			return err
		}
		files = append(files, written...)
	}
	if a.json {
		a.out.json(map[string]any{"ok": true, "files": files})
		return nil
	}
	for _, file := range files {
		a.out.line("%s", theme.Plain(file))
	}
	return nil
}
