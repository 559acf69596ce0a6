// Package plugin is the channel that a program of the owner's provides, over the protocol in docs/plugins.md.
package plugin

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/process"
)

// Settings is all that a Channel is built from, the values of its variables included.
type Settings struct {
	config.Plugin
	Dir, StateDir string
	Environ       []string
}

// SettingsOf is for an entry that has a command.
func SettingsOf(cfg *config.Config, entry config.Plugin) Settings {
	environ := slices.DeleteFunc(process.Environment(cfg.Environ(), entry.PassEnv), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, replaced := entry.Env[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		environ = append(environ, name+"="+entry.Env[name])
	}
	if strings.HasPrefix(entry.Command, "~/") {
		entry.Command = cfg.Resolve(entry.Command)
	}
	return Settings{Plugin: entry, Dir: cfg.Dir, StateDir: filepath.Join(cfg.StateDir(), "plugins", entry.ID), Environ: environ}
}

// Expected is the status that an entry leads to. It runs nothing. With nobody allowed the command still starts, so that the owner can learn an id.
func Expected(cfg *config.Config, entry config.Plugin) channel.Status {
	switch {
	case entry.Command == "":
		return ofPackage(entry)
	case !entry.Enabled:
		return channel.Status{State: channel.Disabled}
	}
	settings := SettingsOf(cfg, entry)
	if _, err := process.LookPath(settings.Command, settings.Dir, settings.Environ); err != nil {
		return channel.Status{State: channel.WaitingForConfig, Detail: "its command cannot be run: " + err.Error()}
	}
	if missing := slices.DeleteFunc(slices.Clone(entry.PassEnv), func(name string) bool { return cfg.Getenv(name) != "" }); len(missing) > 0 {
		return channel.Status{State: channel.WaitingForConfig, Detail: "it lacks what its passEnv names; put " + strings.Join(missing, " and ") + " in .env"}
	}
	return channel.Status{State: channel.Running, Detail: allowlistWarning(entry)}
}

func ofPackage(entry config.Plugin) channel.Status {
	status, service := channel.Status{State: channel.WaitingForConfig}, cmp.Or(entry.Label, "its service")
	isOff := entry.Config["enabled"] == false
	if entry.Package == "@mono-agent/whatsapp-adapter" {
		isOff, service = entry.WhatsApp == nil || !entry.WhatsApp.Enabled, "WhatsApp"
	}
	if isOff {
		status.State = channel.Disabled
	}
	status.Detail = fmt.Sprintf("npm packages are not loaded, so this needs a plugin: an entry whose \"command\" connects to %s; see `mono-agent docs channel plugins`", service)
	return status
}

func allowlistWarning(entry config.Plugin) string {
	switch {
	case entry.AllowAllSenders:
		return "allowAllSenders lets anyone who reaches the plugin use the agent"
	case len(entry.AllowedSenders) == 0:
		return "allowedSenders is empty, so nobody is answered; send a message, and `mono-agent status` shows the id to add"
	}
	return ""
}
