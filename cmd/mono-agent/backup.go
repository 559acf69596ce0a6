package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/backup"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// maxNamesShown keeps a large workspace to a line or two. --json lists everything.
const maxNamesShown = 12

func (a *app) backupCommand() *cobra.Command {
	var options backup.Options
	command := &cobra.Command{
		Use:   "backup",
		Short: "Copy the agent, running or stopped, into one archive",
		Long: `Writes the config, identity, skills, cron and webhook files, the ledger, memory, attachments and reply files
to an owner-only .tar.gz, and says what it left out. It never replaces a file.

To restore, stop the agent, move its folder away, and unpack the archive into a new folder of the same name
with tar -xzf FILE --strip-components=1.`,
		Example: "  mono-agent backup\n  mono-agent backup --secrets --out /mnt/safe/agent.tar.gz",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := a.configToBackUp()
			if err != nil {
				return err
			}
			if !command.Flags().Changed("out") && a.home() != "" {
				// Tools cannot read it there, and git will not pick it up.
				options.Out = filepath.Join(a.home(), ".mono-agent", "backups")
				if err := os.MkdirAll(options.Out, 0o700); err != nil {
					return err
				}
			}
			if options.Out == "" || options.Out == "-" {
				return misuse("give --out a file or a folder to write to")
			}
			report, err := backup.Write(command.Context(), cfg, options)
			switch {
			case err == nil:
				a.showBackup(report)
				return nil
			case command.Context().Err() != nil:
				err = errors.New("interrupted")
			case errors.Is(err, syscall.ENOSPC):
				err = fmt.Errorf("the disk that holds %s is full; free some space, or give --out a place on another", options.Out)
			}
			return fmt.Errorf("no backup was written: %w", err)
		},
	}
	command.Flags().StringVarP(&options.Out, "out", "o", "", "a new `file`, or a folder to make one in (default ~/.mono-agent/backups)")
	command.Flags().BoolVar(&options.Secrets, "secrets", false, "include .env and the folder's other credentials, unencrypted")
	return a.jsonFlag(command)
}

// configToBackUp needs the config only for its paths, so one that is broken need not stop a backup.
func (a *app) configToBackUp() (*config.Config, error) {
	options := a.configOptions()
	cfg, err := config.Load(options)
	if _, broken := errors.AsType[*config.InvalidError](err); broken {
		options.LastGood = true
		if earlier, earlierErr := config.Load(options); earlierErr == nil {
			a.err.warning("the config does not load. It is copied as it is, with the files that the last good one names.")
			return earlier, nil
		}
	}
	return cfg, err
}

func (a *app) showBackup(report backup.Report) {
	if len(report.Secrets) > 0 {
		a.err.warning("the backup holds secrets, unencrypted, in " + someOf(report.Secrets) + ". Keep it private.")
	}
	if a.json {
		a.out.json(struct {
			OK bool `json:"ok"`
			backup.Report
		}{true, report})
		return
	}
	a.out.line("%s", a.out.Title.Render(theme.Plain(report.File)))
	a.out.field("size", fmt.Sprintf("%d files in %d KiB", report.Files, (report.Bytes+1023)/1024))
	a.out.field("included", someOf(report.Included))
	for _, kind := range []struct {
		reason backup.Reason
		words  string
	}{
		{backup.Secret, "secrets, which --secrets includes"},
		{backup.Outside, "outside the agent's folder"},
		{backup.Workspace, "the workspace and other files"},
		{backup.Link, "what these links lead to"},
		{backup.Index, "the memory index, which is rebuilt"},
	} {
		var paths []string
		for _, omission := range report.LeftOut {
			if omission.Reason == kind.reason {
				paths = append(paths, omission.Path)
			}
		}
		if len(paths) > 0 {
			a.out.field("left out", kind.words+": "+someOf(paths))
		}
	}
}

func someOf(paths []string) string {
	text := theme.Plain(strings.Join(paths[:min(len(paths), maxNamesShown)], ", "))
	if len(paths) > maxNamesShown {
		text += fmt.Sprintf(" and %d more", len(paths)-maxNamesShown)
	}
	return text
}
