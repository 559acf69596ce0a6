// Package bundle reads folders in the Claude Code plugin layout. Reading one runs nothing and grants nothing.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/skills"
)

const (
	manifestPath = ".claude-plugin/plugin.json"
	maxBundles   = 50
	maxNameBytes = 40
)

// Set is what the config's bundles bring.
type Set struct {
	Skills []skills.Bundled
	Agents []Agent
	// Servers, like the hooks, are only those that are trusted. Untrusted describes the others.
	Servers   []mcp.Server
	Untrusted []string
	// Summaries has a line for each bundle, and Warnings one for each thing that is left out.
	Summaries, Warnings []string

	hooks config.Hooks
	names []string
}

// Agent is a subagent definition in a bundle. Name is bundle:agent, and Path lies inside the bundle's directory, Root.
type Agent struct{ Name, Path, Root string }

// bundle is one folder while it is read.
type bundle struct {
	*Set
	cfg     *config.Config
	trusted func(launch string) bool
	// root has its links resolved.
	name, root string
	manifest   jsonc.Value
	hookCount  int
}

// Load reads context.bundles. The error joins the entries that name no usable directory.
// A bundle with invalid content is omitted whole, with a warning, so that no part of it runs without its hooks.
func Load(cfg *config.Config, trusted func(launch string) bool) (Set, error) {
	if len(cfg.Context.Bundles) > maxBundles {
		return Set{}, fmt.Errorf("context.bundles: there are more than %d; remove some", maxBundles)
	}
	var set Set
	var problems []error
	for i, entry := range cfg.Context.Bundles {
		directory := cfg.Resolve(entry)
		extended := set
		b := bundle{Set: &extended, cfg: cfg, trusted: trusted}
		if err := b.resolveRoot(directory); err != nil {
			problems = append(problems, fmt.Errorf("context.bundles[%d]: %w", i, err))
			continue
		}
		if err := b.read(directory); err != nil {
			set.Warnings = append(set.Warnings, fmt.Sprintf("context.bundles[%d] is left out: %s", i, strings.ReplaceAll(err.Error(), "\n", "; ")))
			continue
		}
		set = extended
	}
	return set, errors.Join(problems...)
}

func (b *bundle) read(folder string) error {
	if err := b.readManifest(folder); err != nil {
		return err
	}
	before := *b.Set
	if err := errors.Join(b.readSkills(), b.readCommands(), b.readAgents(), b.readHooks(), b.readServers()); err != nil {
		return err
	}
	untrusted := len(b.Untrusted) - len(before.Untrusted)
	counts := []int{len(b.Skills) - len(before.Skills), len(b.Agents) - len(before.Agents), b.hookCount, len(b.Servers) - len(before.Servers)}
	if slices.Max(counts)+untrusted == 0 && b.manifest.Kind != jsonc.Object {
		return fmt.Errorf("%s is not a bundle; name the folder that holds %s, skills or commands", folder, manifestPath)
	}
	b.Summaries = append(b.Summaries, fmt.Sprintf("bundle %s: skills and commands %d, agents %d, hooks %d, MCP servers %d", b.name, counts[0], counts[1], counts[2], counts[3]))
	if untrusted > 0 {
		b.warn("hooks and MCP servers that are not trusted stay off (%d); run `mono-agent trust`", untrusted)
	}
	if counts[1] > 0 && !b.cfg.Subagents.Enabled {
		b.warn("its agents need subagents.enabled")
	}
	for _, part := range [][2]string{{"lspServers", ".lsp.json"}, {"outputStyles", "output-styles"}, {"monitors", "monitors"}, {"settings", "settings.json"}, {"userConfig", ""}, {"", "bin"}} {
		_, declared := b.manifest.Get(part[0])
		if _, err := os.Lstat(filepath.Join(b.root, part[1])); declared || (err == nil && part[1] != "") {
			b.warn("its %s has no effect here", cmp.Or(part[0], part[1]))
		}
	}
	return nil
}

func (b *bundle) resolveRoot(folder string) (err error) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return fmt.Errorf("%q is not a folder; correct the path, or remove it", folder)
	}
	if b.root, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	for _, own := range []string{b.cfg.Dir, b.cfg.Resolve(b.cfg.Runtime.Workspace)} {
		if resolved, _ := filepath.EvalSymlinks(own); isWithin(cmp.Or(resolved, own), b.root) {
			return fmt.Errorf("%s holds the agent's folder or its workspace; give the bundle a folder of its own", folder)
		}
	}
	return nil
}

func (b *bundle) readManifest(folder string) (err error) {
	if b.manifest, err = b.readJSON(manifestPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	named, _ := b.manifest.Get("name")
	b.name = cmp.Or(strings.TrimSpace(named.Text), filepath.Base(folder))
	switch {
	case !isName(b.name):
		return fmt.Errorf("%.60q cannot be a bundle's name; set \"name\" in %s to at most %d letters, digits and dashes", b.name, filepath.Join(folder, manifestPath), maxNameBytes)
	case slices.Contains(b.names, b.name):
		return fmt.Errorf("another bundle is named %s; remove one", b.name)
	}
	b.names = append(b.names, b.name)
	return nil
}

func (b *bundle) warn(format string, args ...any) {
	if text := "bundle " + b.name + ": " + fmt.Sprintf(format, args...); !slices.Contains(b.Warnings, text) {
		b.Warnings = append(b.Warnings, text)
	}
}

func isName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

func isWithin(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
