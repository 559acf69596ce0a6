package service

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// networkVariables are those that Go's own libraries read from the process, where a .env file does not reach.
var networkVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}

func getenv(environ []string, name string) string {
	for _, pair := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// operational keeps the variables that say where things are, and that hold no credential.
func operational(shell []string) []string {
	kept := slices.DeleteFunc(process.Environment(shell, []string{"XDG_RUNTIME_DIR"}), func(pair string) bool {
		return strings.HasPrefix(pair, "PATH=") || strings.HasPrefix(pair, "TERM=")
	})
	// A relative entry would name another folder for the service than for this shell.
	folders := slices.DeleteFunc(filepath.SplitList(getenv(shell, "PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
	kept = append(kept, "PATH="+cmp.Or(strings.Join(folders, ":"), defaultPath))
	slices.Sort(kept)
	return kept
}

// shellOnly names the variables that matter to this agent and that the service would lack, or see differently.
// inShell is the config as this shell loads it, and environ is all that the service would have.
func shellOnly(inShell *config.Config, shell, environ []string) []string {
	used := usedVariables(inShell)
	names := map[string]bool{}
	for _, pair := range shell {
		name, value, _ := strings.Cut(pair, "=")
		if used[name] && strings.TrimSpace(value) != "" && value != getenv(environ, name) && name != "PATH" && name != "TERM" {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func usedVariables(cfg *config.Config) map[string]bool {
	used := map[string]bool{}
	for _, name := range networkVariables {
		used[name] = true
	}
	for _, route := range routes(cfg) {
		used[route.APIKeyEnv] = true
	}
	search := cfg.Tools.Web.Search
	used[search.KeyVariable(search.Backend)] = true
	for _, pair := range process.Environment(cfg.Environ(), append([]string{"MONO_AGENT_*"}, cfg.Tools.Env.Pass...)) {
		name, _, _ := strings.Cut(pair, "=")
		used[name] = true
	}
	// Keys such as apiKeyEnv, hook headers and ${NAME} in mcp.json all spell the variable out.
	for _, path := range []string{cfg.Path, mcp.ConfigPath(cfg)} {
		text, _ := textutil.Read(path, maxFileBytes) // a missing file names nothing
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }) {
			used[word] = len(word) > 1
		}
	}
	return used
}

// routes returns the model and its fallbacks.
func routes(cfg *config.Config) []config.Route {
	refs := []string{cfg.Runtime.Model}
	for _, fallback := range cfg.Runtime.Fallbacks {
		refs = append(refs, fallback.Model)
	}
	var found []config.Route
	for _, ref := range refs {
		if route, err := cfg.Route(ref); err == nil {
			found = append(found, route)
		}
	}
	return found
}
