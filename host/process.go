package host

import (
	"errors"
	"log/slog"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
)

// InitProcess is the first thing for main to call. It hides this process's environment, and the keys in it,
// from the commands that tools start.
func InitProcess() {
	_ = process.ShieldSelf() // children still get only the allow-listed variables where the system refuses
}

// LoadConfig is config.Load for a host that is about to start. It first rolls back what a killed host left incomplete:
// a change to the config, or a protected file such as a .env that a sandboxed command had just made.
func LoadConfig(options config.Options) (*config.Config, error) {
	location, err := config.Locate(options)
	if err != nil {
		return nil, err
	}
	history, err := confighistory.Open(options)
	if err == nil {
		err = errors.Join(toolset.Recover(location.StateDir(), slog.Default()), history.Recover())
	}
	if err != nil {
		return nil, err
	}
	return config.Load(options)
}
