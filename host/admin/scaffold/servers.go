package scaffold

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
)

// address is where the owner said that a provider's server is, or empty for its usual place.
func (c Choices) address(id string) string {
	if id == "ollama" && !c.configures(id) {
		return cmp.Or(c.Servers[id], ollamaHost(c.shell("OLLAMA_HOST")))
	}
	return c.Servers[id]
}

// configures reports whether the existing config has an entry for a provider, or relies on its usual address.
func (c Choices) configures(id string) bool {
	if c.IsNew() {
		return false
	}
	_, listed := c.existing.cfg.Providers.Entries[id]
	return listed || slices.ContainsFunc(c.existing.choices.refs(), func(ref string) bool { return strings.HasPrefix(ref, id+":") })
}

// alone is the choices with one model and nothing that could keep them from loading.
func (c Choices) alone(ref string) Choices {
	base := Defaults(c.Dir, c.options.Environ)
	base.Channels = nil
	if !c.IsNew() {
		base = c.existing.choices.Clone()
	}
	base.Model, base.Servers, base.Secrets, base.existing = ref, c.Servers, c.Secrets, c.existing
	return base
}

// route resolves a model as the agent would, once it is chosen.
func (c Choices) route(ref string) (config.Route, error) {
	cfg, err := c.alone(ref).Config()
	if err != nil {
		return config.Route{}, err
	}
	return cfg.Route(ref)
}

// AddServer notes a server of the owner's own that speaks Chat Completions, or the address of a built-in provider.
func (c *Choices) AddServer(id, address string) error {
	trial := c.Clone()
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	trial.Servers[id] = address
	if _, err := trial.route(id + ":any"); err != nil {
		return err
	}
	c.Servers[id] = address
	return nil
}

// KeyVariable names the variable for a provider's key. It is empty for a provider that takes none.
func (c Choices) KeyVariable(id string) string {
	route, _ := c.route(id + ":any") // an unknown provider has no variable
	if _, err := config.ParseRoute(id+":any", nil); err != nil && route.APIKeyEnv == "" && c.Servers[id] != "" {
		return serverKeyVariable(id)
	}
	return route.APIKeyEnv
}

func serverKeyVariable(id string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(id)) + "_API_KEY"
}

// ollamaHost reads OLLAMA_HOST as the ollama command does: the scheme and the port may be left out.
func ollamaHost(value string) string {
	if value == "" || strings.Contains(value, "://") {
		return strings.Replace(strings.TrimSuffix(value, "/"), "//0.0.0.0", "//127.0.0.1", 1)
	}
	address := url.URL{Host: value}
	host := address.Hostname()
	if host == "" || host == "0.0.0.0" {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, cmp.Or(address.Port(), "11434"))
}
