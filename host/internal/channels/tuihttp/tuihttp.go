// Package tuihttp is the HTTP listener of the tui block, for programs that were written against its routes.
package tuihttp

import (
	"net/http"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// Name is the channel's name, and that of its config block.
const Name = "tui"

const keyVariable = "MONO_AGENT_TUI_API_KEY"

// server reaches the host through the operator socket, like every front end.
type server struct {
	host *client.Client
	// cronActions is cron.operatorActions.enabled.
	cronActions bool
	stateDir    string
}

func expected(cfg *config.Config) channel.Status {
	if !cfg.TUI.Enabled || !cfg.IsSet("tui.port") {
		return channel.Status{State: channel.Disabled}
	}
	warning, err := httpserver.Check(Name, cfg.TUI.Listener, keyVariable)
	switch {
	case err != nil:
		return channel.Status{State: channel.WaitingForConfig, Detail: err.Error()}
	case warning != "":
		return channel.Status{State: channel.WaitingForConfig, Detail: "tui.port needs a key; put " + keyVariable + "=... in .env"}
	}
	return channel.Status{State: channel.Running}
}

// Site is the listener under a config.
func Site(cfg *config.Config) httpserver.Site {
	prefix := strings.TrimSuffix(cfg.TUI.BasePath, "/")
	return httpserver.Site{
		Expected: expected(cfg), Settings: cfg.TUI.Listener, Path: prefix, Refuse: refuse,
		Handler: func(channel.Agent) http.Handler {
			return http.StripPrefix(prefix, (&server{client.New(cfg.StateDir()), cfg.Cron.OperatorActions.Enabled, cfg.StateDir()}).routes())
		},
	}
}
