package console

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/mono-agent/mono-agent/host/admin/registry"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
)

// directory remembers the registered agents, so that a call to one does not wait for all of them to be asked.
type directory struct {
	console Console
	mu      sync.Mutex
	known   map[string]agent
}

type agent struct {
	*client.Client
	configPath, stateDir string
	environ              []string
}

// listing is an agent as the switcher shows it. Info is null while it is stopped.
type listing struct {
	ID     string       `json:"id"`
	Label  string       `json:"label"`
	Folder string       `json:"folder"`
	Info   *client.Info `json:"info"`
}

func (d *directory) list(ctx context.Context) []listing {
	found := registry.List(ctx, d.console.Home)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.known == nil {
		d.known = map[string]agent{}
	}
	listed := []listing{}
	for _, one := range found {
		sum := sha256.Sum256([]byte(one.ConfigPath))
		id := fmt.Sprintf("%x", sum[:4])
		if _, ok := d.known[id]; !ok {
			d.known[id] = agent{client.New(one.StateDir), one.ConfigPath, one.StateDir, d.console.Environ}
		}
		listed = append(listed, listing{id, one.Label, filepath.Dir(one.ConfigPath), one.Info})
	}
	return listed
}

func (d *directory) get(id string) (agent, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found, ok := d.known[id]
	return found, ok
}

func (d *directory) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, one := range d.known {
		one.Close()
	}
}

func (s *server) listAgents(c call) (any, error) { return s.agents.list(c.Context()), nil }

// forAgent opens the ledger for one call at most, since a backup may be put in its place at any time.
func (s *server) forAgent(handle func(call) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		var ok bool
		if c.agent, ok = s.agents.get(c.PathValue("agent")); !ok {
			s.agents.list(c.Context())
			if c.agent, ok = s.agents.get(c.PathValue("agent")); !ok {
				return nil, missing("agent")
			}
		}
		var opened replay.Ledger
		c.ledger = sync.OnceValues(func() (_ replay.Ledger, err error) {
			opened, err = replay.Open(c.agent.stateDir)
			return opened, err
		})
		defer func() {
			if opened.Reader != nil {
				opened.Close()
			}
		}()
		return handle(c)
	}
}

// configOptions are those of the agent's service, if it has one.
func (a agent) configOptions() (config.Options, error) {
	installed, err := service.For(config.Options{Path: a.configPath, Environ: a.environ})
	if err != nil {
		return config.Options{}, err
	}
	return installed.ConfigOptions(), nil
}

// config falls back on the last good one, as the agent's service does.
func (a agent) config() (*config.Config, error) {
	options, err := a.configOptions()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(options)
	if err != nil {
		options.LastGood = true
		if last, again := config.Load(options); again == nil {
			return last, nil
		}
	}
	return cfg, err
}
