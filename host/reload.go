package host

import (
	"errors"
	"fmt"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/admin/registry"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
)

// Reload applies another config of the same directory, and drops no run: running turns end under
// the old config, and later ones start under the new. After an error the old config still applies.
func (h *Host) Reload(cfg *config.Config) error {
	h.reloadMu.Lock()
	defer h.reloadMu.Unlock()
	if h.isStopping {
		return channel.ErrStopping
	}
	previous := h.generations.Get()
	if err := previous.ValidateReplacement(cfg); err != nil {
		return err
	}
	next, err := h.newGeneration(cfg)
	if err != nil {
		return err
	}
	if err := h.channels.ConfigureListeners(cfg); err != nil {
		return errors.Join(err, h.channels.ConfigureListeners(previous.Config), next.Close())
	}
	previous.StopBackgroundTasks()
	next.StartBackgroundTasks()
	h.setGeneration(next)
	for _, feature := range h.features {
		if feature.reloaded != nil {
			feature.reloaded()
		}
	}
	h.pollScheduler()
	h.channels.ApplyPlans(h.buildChannelPlans(cfg))
	h.backgroundTasks.Go(func() {
		if err := previous.Close(); err != nil {
			h.log.Warn("the old config's tools did not stop cleanly", "error", err)
		}
	})
	h.registerConfig()
	h.log.Info("config reloaded")
	if h.options.OnReload != nil {
		h.options.OnReload(cfg)
	}
	return nil
}

// reloadFromDisk implements operator.API.Reload.
func (h *Host) reloadFromDisk() error {
	cfg, err := h.options.Load()
	if err == nil {
		err = h.Reload(cfg)
	}
	if err != nil {
		h.log.Warn("reload refused; the old config stays", "error", err)
		return fmt.Errorf("%s\nThe agent keeps running on its old config", h.redactor.Text(err.Error()))
	}
	return nil
}

// registerConfig records the current config in the agent registry and in the config history.
func (h *Host) registerConfig() {
	info, err := h.info.GetInfo()
	if err == nil {
		err = registry.Register(h.generations.GetConfig(), info)
	}
	if err != nil {
		h.log.Warn("other commands will not find this agent by name", "error", err)
	}
	history, err := confighistory.Open(h.generations.GetConfig().Options())
	if err == nil {
		err = history.Notice(confighistory.ByHand)
	}
	if err != nil {
		h.log.Warn("this config is missing from its history", "error", err)
	}
}
