package doctor

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels"
	"github.com/mono-agent/mono-agent/host/internal/channels/cron"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
	"github.com/mono-agent/mono-agent/store"
)

func (e examination) config() Section {
	section := newSection("config", "Config")
	section.add(OK, "%s", e.shell.Path)
	for _, problem := range slices.Concat(e.shell.Warnings, e.shell.Inert()) {
		section.warn("%s", problem)
	}
	return section
}

func (e examination) preset(id string) Section {
	section := newSection("preset", "Preset")
	preset, err := scaffold.FindPreset(id)
	if err != nil {
		section.fail(err)
		return section
	}
	for _, lack := range preset.Lacks(e.cfg) {
		section.add(Waiting, "%s", lack)
	}
	if len(section.Details) == 0 {
		section.add(OK, "the config has all of %s", id)
	}
	return section
}

// Channels returns the status that each channel's settings lead to, without starting any.
func Channels(cfg *config.Config) map[string]channel.Status { return channels.Expected(cfg) }

func (e examination) channels() Section {
	section := newSection("channels", "Channels")
	statuses, sites := Channels(e.cfg), channels.Sites(e.cfg)
	delete(statuses, cron.Name) // it has a section of its own
	for _, name := range slices.Sorted(maps.Keys(statuses)) {
		switch status := statuses[name]; status.State {
		case channel.Disabled:
			if status.Detail != "" {
				section.add(Disabled, "%s is off: %s", name, status.Detail)
			}
		case channel.Running:
			if url, err := e.probeChannel(name, sites); err != nil {
				section.add(Waiting, "%s: %v", name, err)
			} else {
				section.add(OK, "%s is set up%s", name, url)
			}
			if status.Detail != "" {
				section.warn("%s: %s", name, status.Detail)
			}
		default:
			section.add(Waiting, "%s: %s", name, status.Detail)
		}
	}
	if len(section.Details) == 0 {
		section.add(Disabled, "none is enabled; ask and tui need none")
	}
	return section
}

// probeChannel believes a running host about a port that it holds.
func (e examination) probeChannel(name string, sites map[string]httpserver.Site) (where string, err error) {
	if info := e.status.Info; info != nil && info.Channels[name].State == channel.Running {
		if url := info.Channels[name].URL; url != "" {
			return ", and listens at " + url, nil
		}
		return ", and running", nil
	}
	// Only running it shows whether a plugin works, and validate runs none.
	if info := e.status.Info; info != nil && slices.Contains(e.cfg.PluginIDs(), name) && info.Channels[name].Detail != "" {
		return "", errors.New(info.Channels[name].Detail)
	}
	for block, site := range sites {
		if channels.Reported(e.cfg, block) == name && !e.offline {
			return "", site.Probe(block)
		}
	}
	return "", nil
}

func (e examination) store(ctx context.Context) Section {
	section := newSection("store", "Ledger")
	reader, err := store.OpenReader(e.cfg.StateDir())
	if errors.Is(err, store.ErrNoLedger) {
		section.add(OK, "it is created at the first start")
		return section
	}
	if err != nil {
		section.fail(err)
		return section
	}
	defer reader.Close()
	section.add(OK, "%s", filepath.Join(e.cfg.StateDir(), store.FileName))
	if err := reader.CheckIntegrity(ctx); err != nil {
		section.fail(err)
	} else if unfinished, err := reader.Unfinished(); err != nil {
		section.fail(err)
	} else if len(unfinished) > 0 && e.status.Info == nil {
		section.warn("%d unfinished runs wait for the agent to start", len(unfinished))
	}
	return section
}

func (e examination) secrets(ctx context.Context) Section {
	section := newSection("secrets", "Secrets")
	path := e.cfg.EnvFile
	info, err := os.Stat(path)
	if err != nil {
		section.add(Disabled, "there is no %s", filepath.Base(path))
		return section
	}
	section.add(OK, "%s", path)
	if info.Mode().Perm()&0o077 != 0 {
		section.warn("other users can read it; run: chmod 600 %s", filepath.Base(path))
	}
	// check-ignore exits with 1 for a file that git tracks or would add, and with 128 outside a repository.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	if exit, ok := errors.AsType[*exec.ExitError](git.Run()); ok && exit.ExitCode() == 1 {
		section.warn("git does not ignore it; add %s to .gitignore, and if it was committed, remove it and change its keys", filepath.Base(path))
	}
	return section
}
