package toolset

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/sandbox"
	"github.com/mono-agent/mono-agent/host/internal/toolset/bundle"
	"github.com/mono-agent/mono-agent/host/internal/toolset/project"
	"github.com/mono-agent/mono-agent/host/internal/workspace"
)

// Guards is everything that stands between a model and the machine.
type Guards struct {
	// Dir is the workspace's folder, and Env the whole environment of commands.
	Dir string
	Env []string

	Workspace *workspace.Workspace
	Policy    *policy.Policy
	Hooks     *hooks.Runner
	Sandbox   *sandbox.Sandbox
}

// NewGuards starts nothing and writes nothing.
func NewGuards(cfg *config.Config, servers []mcp.Server, redact func(string) string, log *slog.Logger) (*Guards, error) {
	g := &Guards{Dir: cfg.Resolve(cfg.Runtime.Workspace), Env: process.Environment(cfg.Environ(), cfg.Tools.Env.Pass)}
	bundles, err := bundle.Load(cfg, project.RecordOf(cfg).Trusts)
	if err != nil {
		return nil, err
	}
	secret, readOnly := protectedPaths(cfg, servers)
	saved := artifact.Of(cfg)
	open := []string{string(saved), saved.Attachments()}
	g.Sandbox, err = sandbox.New(sandbox.Options{
		Config: cfg.Sandbox, Workspace: g.Dir, Secret: secret, ReadOnly: readOnly, Open: open,
		StateDir: sandboxState(cfg.StateDir()), Environ: g.Env, Log: log,
	})
	if err != nil {
		return nil, err
	}
	readable, writable := g.Sandbox.Roots()
	g.Workspace, err = workspace.New(workspace.Options{
		Dir: g.Dir, ReadableRoots: g.roots(cfg, cfg.Tools.Filesystem.ReadableRoots, readable), WritableRoots: g.roots(cfg, cfg.Tools.Filesystem.WritableRoots, writable),
		Secret: secret, ReadOnly: readOnly, Open: open, Permit: g.Sandbox.Permit,
		Hidden: func(top string) func(string) bool { return g.Policy.Hidden(top) },
	})
	if err != nil {
		return nil, err
	}
	rules := cfg.Permissions
	var hooksErr error
	g.Policy, err = policy.New(policy.Options{Mode: policy.Mode(rules.Mode), Allow: rules.Allow, Ask: rules.Ask, Deny: rules.Deny, Paths: g.Workspace})
	g.Hooks, hooksErr = hooks.New(hooks.Options{Config: bundles.WithHooks(cfg.Hooks), Dir: cfg.Dir, Env: g.Env, Getenv: cfg.Getenv, Resolve: g.Workspace.Resolve, Redact: redact})
	return g, errors.Join(err, hooksErr)
}

func sandboxState(stateDir string) string { return filepath.Join(stateDir, "sandbox") }

// Recover undoes what the sandboxed commands of a killed host left in the folder.
func Recover(stateDir string, log *slog.Logger) error {
	return sandbox.Recover(sandboxState(stateDir), log)
}

// roots are those of tools.filesystem, which start from the workspace, or else the sandbox's.
func (g *Guards) roots(cfg *config.Config, listed, sandboxed []string) []string {
	if len(listed) == 0 {
		return sandboxed
	}
	var roots []string
	for _, root := range listed {
		if !filepath.IsAbs(root) && !strings.HasPrefix(root, "~") {
			root = filepath.Join(g.Dir, root)
		}
		roots = append(roots, cfg.Resolve(root))
	}
	return roots
}

// protectedPaths lists what tools may neither read nor write, and what they may only read.
func protectedPaths(cfg *config.Config, servers []mcp.Server) (secret, readOnly []string) {
	secret = []string{cfg.EnvFile, cfg.Resolve(".env"), cfg.StateDir(), cfg.Resolve(cfg.Providers.PiAuthPath), cfg.Resolve("~/.mono-agent")}
	if !isWithin(cfg.Resolve(cfg.Artifacts.Dir), cfg.StateDir()) {
		secret = append(secret, artifact.Of(cfg).Replies())
	}
	secret = append(secret, memoryPaths(cfg)...)
	for _, server := range servers {
		secret = append(secret, server.EnvFile)
	}
	readOnly = []string{cfg.Path, cfg.Resolve(cfg.Context.IdentityPath), cfg.Resolve(cfg.Context.SoulPath), mcp.ConfigPath(cfg), cfg.Resolve("mcp.json")}
	// The file beside the config would be read in place of one in the workspace.
	readOnly = append(readOnly, cfg.Resolve(cfg.Tools.MCPConfigPath))
	if len(cfg.Context.SelectedSkills) > 0 || cfg.Context.SkillsRoot != "" {
		readOnly = append(readOnly, skillsRoot(cfg))
	}
	// A file there is a job whether or not cron.enabled is set.
	readOnly = append(readOnly, cfg.Resolve(cfg.Cron.Dir))
	if cfg.Webhook.Enabled {
		readOnly = append(readOnly, cfg.Resolve(cfg.Webhook.Dir))
	}
	if cfg.Subagents.Enabled {
		readOnly = append(readOnly, cfg.Resolve("agents"))
		for _, definition := range cfg.Subagents.Definitions {
			readOnly = append(readOnly, cfg.Resolve(definition.PromptPath))
		}
	}
	for _, folder := range cfg.Context.Bundles {
		readOnly = append(readOnly, cfg.Resolve(folder))
	}
	return tidy(secret), tidy(append(readOnly, programFiles(cfg)...))
}

// programFiles lists the files that the command lines of plugins and outside agents name. They run outside the sandbox, and with secrets.
func programFiles(cfg *config.Config) (paths []string) {
	var words []string
	for _, plugin := range cfg.Channels.Plugins {
		words = append(append(words, plugin.Command), plugin.Args...)
	}
	for _, agent := range cfg.Providers.Entries["acp"].Agents {
		words = append(append(words, agent.Command), agent.Args...)
		for _, arg := range agent.Args { // it starts in the workspace
			words = append(words, filepath.Join(cfg.Resolve(cfg.Runtime.Workspace), arg))
		}
	}
	for _, word := range words {
		if info, err := os.Stat(cfg.Resolve(word)); err == nil && info.Mode().IsRegular() {
			paths = append(paths, cfg.Resolve(word))
		}
	}
	return paths
}

// memoryPaths keeps file tools from rewriting memory, and from reading what is private in it.
func memoryPaths(cfg *config.Config) (paths []string) {
	if cfg.Memory == nil {
		return nil
	}
	root := cfg.Resolve(cfg.Memory.Path)
	switch {
	case isWithin(root, cfg.StateDir()):
		return nil
	case !isWithin(cfg.Resolve(cfg.Runtime.Workspace), root):
		return []string{root}
	}
	for _, part := range []string{"daily", "audit", "graph.jsonl", ".index", ".capture-intake", ".work"} {
		paths = append(paths, filepath.Join(root, part))
	}
	return paths
}

func isWithin(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func tidy(paths []string) []string {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !filepath.IsAbs(path) })
}
