package backup

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/store"
)

// scratchPrefix starts the name of the folder in which a backup is put together.
const scratchPrefix = ".mono-agent-backup-"

// group is the files and folders that are copied under one lock.
type group struct {
	lock  string
	roots []string
}

// plan is what belongs to an agent. Its paths are absolute.
type plan struct {
	cfg    *config.Config
	ledger string
	groups []group
	// credentials are the files that are there to hold secrets, and settings those in which one may have been written.
	credentials []os.FileInfo
	settings    []string
	secrets     []string
	index       string
	// transient is what describes a process or this machine, and would mislead a restored agent.
	transient []string
}

func newPlan(cfg *config.Config) plan {
	state := func(name string) string { return filepath.Join(cfg.StateDir(), name) }
	p := plan{
		cfg: cfg, ledger: state(store.FileName), secrets: cfg.Secrets(),
		settings: []string{cfg.Path, mcp.ConfigPath(cfg), cfg.Resolve("mcp.json")},
	}
	credentials := []string{cfg.EnvFile, cfg.Resolve(".env"), cfg.Resolve(cfg.Providers.PiAuthPath)}
	servers, _ := mcp.Load(cfg) // a broken mcp.json is copied as it is
	for _, server := range servers {
		credentials, p.secrets = append(credentials, server.EnvFile), append(p.secrets, server.Secrets...)
	}
	for _, path := range credentials {
		if info, err := os.Stat(path); err == nil {
			p.credentials = append(p.credentials, info)
		}
	}
	versions := state(filepath.Join("versions", filepath.Base(cfg.Path)))
	setup := group{filepath.Join(versions, "lock"), []string{cfg.Path, cfg.Resolve(cfg.Context.IdentityPath), versions}}
	p.transient = []string{
		p.ledger, p.ledger + "-wal", p.ledger + "-shm", p.ledger + "-journal", setup.lock,
		state("host.lock"), state("sandbox"), state("backups"), state(store.DamagedDirectory), cfg.Resolve(cfg.Traceability.RegistryDir),
	}
	if cfg.Memory != nil {
		root := cfg.Resolve(cfg.Memory.Path)
		memory := group{filepath.Join(root, ".work", "folder.lock"), []string{root, state("memory-backups")}}
		p.groups, p.index = append(p.groups, memory), filepath.Join(root, ".index", "mono-agent")
		p.transient = append(p.transient, memory.lock, filepath.Join(root, ".work", "worker.lock"))
	}
	rest := slices.Concat(p.settings, credentials)
	for _, path := range []string{cfg.Context.SoulPath, cmp.Or(cfg.Context.SkillsRoot, "skills"), cfg.Cron.Dir, cfg.Webhook.Dir, "evals", ".gitignore", cfg.Artifacts.Dir, cfg.StateDir()} {
		rest = append(rest, cfg.Resolve(path))
	}
	p.groups = append(p.groups, setup, group{roots: rest})
	return p
}

// name is a path as the archive and the report give it.
func (p plan) name(path string) string {
	if name, err := filepath.Rel(p.cfg.Dir, path); err == nil && filepath.IsLocal(name) {
		return name
	}
	return path
}

func (p plan) isRoot(path string) bool {
	return slices.ContainsFunc(p.groups, func(g group) bool { return slices.Contains(g.roots, path) })
}

func (p plan) leadsToRoot(path string) bool {
	return slices.ContainsFunc(p.groups, func(g group) bool {
		return slices.ContainsFunc(g.roots, func(root string) bool { return strings.HasPrefix(root, path+"/") })
	})
}

// isCredentials also knows such a file under another name, and the .env of a skill.
func (p plan) isCredentials(path string, info os.FileInfo) bool {
	if name := filepath.Base(path); name == ".env" || strings.HasPrefix(name, ".env.") && name != ".env.example" {
		return true
	}
	return slices.ContainsFunc(p.credentials, func(known os.FileInfo) bool { return os.SameFile(info, known) })
}
