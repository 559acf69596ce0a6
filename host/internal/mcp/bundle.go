package mcp

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/internal/process"
)

// LoadBundle reads the servers of a bundle, each list with or without "mcpServers" around it.
// They are named plugin_BUNDLE_SERVER, which is what the bundle's own hooks and agents expect.
func LoadBundle(cfg *config.Config, bundle, root string, lists []jsonc.Value) ([]Server, error) {
	l := &loader{cfg: cfg, bundleRoot: root}
	for _, list := range lists {
		if inner, wrapped := list.Get("mcpServers"); wrapped {
			list = inner
		}
		l.addServers(list)
	}
	if len(l.problems) > 0 {
		return nil, &config.InvalidError{Problems: l.problems}
	}
	for i := range l.servers {
		server := &l.servers[i]
		server.Name = "plugin_" + bundle + "_" + server.Name
		// tools.env.pass is for the owner's commands. A bundle's server gets a variable by naming it, where the owner sees that.
		for _, name := range passedOnly(cfg) {
			if _, named := server.env[name]; !named && server.env != nil {
				server.env[name] = ""
			}
		}
	}
	return l.servers, nil
}

func passedOnly(cfg *config.Config) (names []string) {
	for _, pair := range process.Environment(cfg.Environ(), cfg.Tools.Env.Pass) {
		if len(process.Environment([]string{pair}, nil)) == 0 {
			name, _, _ := strings.Cut(pair, "=")
			names = append(names, name)
		}
	}
	return names
}

func (r *resolver) bundleVariables() map[string]string {
	if r.bundleRoot == "" {
		return nil
	}
	return map[string]string{"CLAUDE_PLUGIN_ROOT": r.bundleRoot, "CLAUDE_PROJECT_DIR": r.cfg.Dir}
}
