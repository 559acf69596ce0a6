package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "config [KEY]",
		Short:   "Show each setting and where its value comes from",
		Long:    "Show every setting, or those under KEY, with its source: env, json or default. Secrets are hidden.",
		Example: "  mono-agent config\n  mono-agent config runtime.retry\n  mono-agent config schema > mono-agent.schema.json",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.showConfig(strings.Join(args, "")) },
	}
	command.AddCommand(a.historyCommands()...)
	command.AddCommand(&cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the config",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := config.Schema()
			if err == nil {
				_, err = a.out.file.Write(schema)
			}
			return err
		},
	})
	return a.jsonFlag(command)
}

func (a *app) showConfig(under string) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	settings := slices.DeleteFunc(cfg.Settings(), func(s config.Setting) bool { return under != "" && !strings.HasPrefix(s.Key+".", under+".") })
	if len(settings) == 0 {
		return misuse("there is no setting under %q; run `mono-agent config` to see them all", under)
	}
	warnings := append([]config.Problem{}, slices.Concat(cfg.Warnings, cfg.Inert())...)
	a.warn(warnings...)
	if a.json {
		a.out.json(configJSON(cfg, settings, warnings))
		return nil
	}
	block := ""
	for _, setting := range settings {
		if name, _, _ := strings.Cut(setting.Key, "."); name != block && block != "" {
			a.out.line("")
		}
		block, _, _ = strings.Cut(setting.Key, ".")
		a.showSetting(cfg, setting)
	}
	return nil
}

func (a *app) showSetting(cfg *config.Config, setting config.Setting) {
	text := theme.Plain(setting.Key + " = " + jsonutil.Format(setting.Value))
	if setting.Source == config.SourceDefault {
		a.out.line("%s", a.out.Muted.Render(text+"  [default]"))
		return
	}
	origin := theme.Plain(strings.TrimPrefix(setting.Origin, cfg.Dir+string(filepath.Separator)))
	a.out.line("%s  %s", a.out.Strong.Render(text), a.out.Accent.Render("["+string(setting.Source)+" "+origin+"]"))
}

func configJSON(cfg *config.Config, settings []config.Setting, warnings []config.Problem) map[string]any {
	statuses, enabled := doctor.Channels(cfg), []string{}
	for name, status := range statuses {
		if status.State != channel.Disabled {
			enabled = append(enabled, name)
		}
	}
	slices.Sort(enabled)
	return map[string]any{"ok": true, "config": settings, "channels": enabled, "channelStatus": statuses, "warnings": warnings}
}
