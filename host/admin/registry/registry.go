// Package registry finds the agents on this machine. A manifest says where an agent lives; only its socket says whether it runs.
package registry

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// schema tells our manifests from those that the TypeScript product left in the same folders.
	schema           = "mono-agent.source.v1"
	maxManifestBytes = 64 << 10
	probeTimeout     = time.Second
)

// Agent is one agent folder.
type Agent struct {
	Schema     string `json:"schema"`
	SourceID   string `json:"sourceId"`
	Label      string `json:"label"`
	ConfigPath string `json:"configPath"`
	StateDir   string `json:"stateDir"`
	Metadata   struct {
		Channels map[string]Endpoint `json:"channels,omitempty"`
	} `json:"metadata"`

	// Info is nil while the agent is stopped.
	Info *client.Info `json:"-"`
}

// Endpoint is where a channel listened when the agent last started.
type Endpoint struct {
	BaseURL string `json:"baseUrl"`
}

func homeDir(home string) string { return filepath.Join(home, ".mono-agent", "trace-sources") }

// Register writes a host's manifest in the agent's folder and, under traceability.globalDiscovery, in the home folder.
func Register(cfg *config.Config, info client.Info) error {
	agent := Agent{Schema: schema, SourceID: info.SourceID, Label: info.Label, ConfigPath: cfg.Path, StateDir: cfg.StateDir()}
	if url := info.Channels["tui"].URL; url != "" {
		agent.Metadata.Channels = map[string]Endpoint{"tui": {url}}
	}
	manifest, err := json.MarshalIndent(agent, "", "  ")
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(cfg.Path))
	name := fmt.Sprintf("agent-%x.json", sum[:8])
	err = writeIfChanged(filepath.Join(cfg.Resolve(cfg.Traceability.RegistryDir), name), manifest)
	if home := cfg.Getenv("HOME"); home != "" && cfg.Traceability.GlobalDiscovery {
		err = errors.Join(err, writeIfChanged(filepath.Join(homeDir(home), name), manifest))
	}
	return err
}

func writeIfChanged(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o600)
}

// List returns the agents registered under a home folder whose configs still exist, by label.
func List(ctx context.Context, home string) []Agent {
	if home == "" {
		return nil
	}
	entries, _ := os.ReadDir(homeDir(home)) // no folder, no agents
	var agents []Agent
	for _, entry := range entries {
		var agent Agent
		text, err := textutil.Read(filepath.Join(homeDir(home), entry.Name()), maxManifestBytes)
		if err != nil || json.Unmarshal([]byte(text), &agent) != nil || agent.Schema != schema {
			continue
		}
		if _, err := os.Stat(agent.ConfigPath); err == nil {
			agents = append(agents, agent)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var probes sync.WaitGroup
	for i := range agents {
		probes.Go(func() {
			host := client.New(agents[i].StateDir)
			defer host.Close()
			if info, err := host.Info(ctx); err == nil {
				agents[i].Info = &info
			}
		})
	}
	probes.Wait()
	slices.SortFunc(agents, func(a, b Agent) int {
		return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.ConfigPath, b.ConfigPath))
	})
	return agents
}
