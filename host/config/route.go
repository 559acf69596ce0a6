package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/model"
)

// Route is everything needed to call one model.
type Route struct {
	// Ref is the canonical reference, Provider + ":" + Model.
	Ref      string
	Provider string
	// Model is the name that the server knows, with any alias resolved.
	Model string
	// Wire is the provider's API. API, or else the model catalog, can name another for this model.
	Wire Wire
	// API is chat, responses or messages, or empty unless the config states it.
	API string
	// Dialect is the built-in id or provider type whose quirks apply, such as gemini or openai_compat.
	Dialect string
	// BaseURL has no trailing slash. See Wire.
	BaseURL string
	// APIKey is empty if there is none. APIKeyEnv names the variable that it is, or would be, read from.
	APIKey, APIKeyEnv string
	// KeyRequired means that a call without a key is bound to fail.
	KeyRequired bool
	// TakesStored means that a credential stored for Provider may be sent to BaseURL.
	TakesStored bool
	// CustomURL means that BaseURL is the config's, and not a built-in one.
	CustomURL bool
	// Local means that the model runs on this machine or a private network.
	Local        bool
	Capabilities Capabilities
	// Pricing is nil unless the config states it.
	Pricing *Pricing
	// Own is the model itself on WireOwn.
	Own model.Model
	// Agent is the program on WireACP. Refusal, unless it is empty, says why that may not be started, and follows Ref in a sentence.
	Agent   ACPAgent
	Refusal string
}

// ParseRoute resolves a reference with no config file: it knows only the built-in providers, and finds their
// keys in environ.
func ParseRoute(ref string, environ []string) (Route, error) {
	return WithoutFile(environ).Route(ref)
}

// WithoutFile is the config of no folder. It has the built-in providers, the credential store and nothing else.
func WithoutFile(environ []string) *Config {
	c := &Config{Dir: ".", env: exported(environ)}
	c.Providers.PiAuthPath = cmp.Or(c.Getenv(variablePrefix+"PI_AUTH_PATH"), "~/.pi/agent/auth.json")
	return c
}

// ProviderIDs lists the configured providers, and then the other built-in ones. Outside agents have no server and no key, and are left out.
func (c *Config) ProviderIDs() []string {
	ids := slices.Sorted(maps.Keys(c.Providers.Entries))
	for _, s := range builtins {
		if !slices.Contains(ids, s.id) {
			ids = append(ids, s.id)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return serviceFor(id, c.Providers.Entries[id]).wire == WireACP })
}

// NamedRoutes lists the primary model, the fallbacks, the models that providers list and the outside agents, each once.
func (c *Config) NamedRoutes() (routes []string) {
	refs := []string{c.Runtime.Model}
	for _, fallback := range c.Runtime.Fallbacks {
		refs = append(refs, fallback.Model)
	}
	for _, id := range slices.Sorted(maps.Keys(c.Providers.Entries)) {
		entry := c.Providers.Entries[id]
		for _, model := range entry.Models[:min(len(entry.Models), entry.MaxAdvertisedModels)] {
			refs = append(refs, id+":"+model.Name)
		}
	}
	for _, ref := range append(refs, c.agentRefs()...) {
		if route, err := c.Route(ref); err == nil && !slices.Contains(routes, route.Ref) {
			routes = append(routes, route.Ref)
		}
	}
	return routes
}

// ListModelRefs returns the primary model, and then every other model reference in the config. It may hold repeats.
func (c *Config) ListModelRefs() []string { return append([]string{c.Runtime.Model}, c.modelRefs...) }

// Route resolves a model reference, old forms included. A missing key is not an error.
func (c *Config) Route(ref string) (Route, error) {
	route, m := c.route(ref)
	if m != nil {
		return Route{}, m
	}
	return route, nil
}

func (c *Config) route(ref string) (Route, *mistake) {
	id, name, m := splitRef(c.modernRef(strings.TrimSpace(ref)))
	if m != nil {
		return Route{}, m
	}
	if own := c.models[id+":"+name]; own != nil {
		return Route{Ref: id + ":" + name, Provider: id, Model: name, Wire: WireOwn, Local: true, Own: own}, nil
	}
	entry, configured := c.Providers.Entries[id]
	svc := serviceFor(id, entry)
	switch {
	case !configured && svc.wire == "":
		return Route{}, c.unknownProvider(id)
	case configured && !entry.Enabled:
		return Route{}, &mistake{fmt.Sprintf("the provider %q is disabled", id), "Set its enabled to true, or choose another model."}
	case svc.wire == WireDemo && name != "tour":
		return Route{}, &mistake{"the demo has only one script", `Use "demo:tour".`}
	}
	model := findModel(entry.Models, name)
	if !model.Enabled {
		return Route{}, &mistake{fmt.Sprintf("the model %q is disabled in providers.%s.models", name, id), "Set its enabled to true, or choose another model."}
	}
	r := Route{
		Ref: id + ":" + model.Name, Provider: id, Model: model.Name,
		Wire: svc.wire, API: model.API, Dialect: svc.id, BaseURL: svc.baseURL,
		Capabilities: model.Capabilities, Pricing: model.Pricing,
	}
	if svc.wire == WireACP {
		return c.agentRoute(r, entry), nil
	}
	if entry.BaseURL != "" {
		r.BaseURL, r.CustomURL = baseURLFor(svc.wire, entry.BaseURL), true
	}
	if svc.id == "github-copilot" { // its paths have no version
		r.BaseURL = strings.TrimSuffix(r.BaseURL, "/v1")
	}
	// As with its variables, a vendor's stored credential does not follow its id to another kind of server.
	r.TakesStored = svc.baseURL+entry.BaseURL != "" && (svc.keyVariables != nil || builtin(id).keyVariables == nil)
	r.APIKey, r.APIKeyEnv = c.apiKey(entry, svc)
	// A cloud service behind a private gateway is not local, but the gateway may add the key.
	private := isPrivate(r.BaseURL)
	r.Local = svc.wire == WireDemo || private && svc.keyVariables == nil
	r.KeyRequired = !private && (r.APIKeyEnv != "" || svc.keyVariables != nil && r.APIKey == "")
	return r, nil
}

// modernRef rewrites the old forms of a reference. A configured provider keeps its id, whatever that once meant.
func (c *Config) modernRef(ref string) string {
	for {
		id, rest, _ := strings.Cut(ref, ":")
		if _, configured := c.Providers.Entries[id]; configured || rest == "" {
			return ref
		}
		switch id {
		case "claude", "claude-code":
			return "anthropic:" + rest
		case "codex", "codex-cli":
			return "openai-codex:" + rest
		case "google":
			return "gemini:" + rest
		case "pi", "opencode", "vercel":
			if strings.Contains(rest, ":") {
				ref = rest
				continue
			}
		}
		return ref
	}
}

func splitRef(ref string) (id, name string, m *mistake) {
	const fix = `Write provider:model, such as "ollama:qwen3:8b" or "anthropic:claude-sonnet-5-5".`
	id, name, found := strings.Cut(ref, ":")
	switch {
	case slices.Contains([]string{"haiku", "sonnet", "opus"}, strings.ToLower(ref)):
		return "", "", &mistake{fmt.Sprintf("%q is a family of models, not one model", ref), fix}
	case !found || !validProviderID(id):
		return "", "", &mistake{"the model reference does not start with a provider and a colon", fix}
	case name == "":
		return "", "", &mistake{"the model reference names no model", fix}
	case len(ref) > 256:
		return "", "", &mistake{"the model reference is longer than 256 bytes", fix}
	case name[0] == ' ' || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", "", &mistake{"the model reference has a stray space or invisible character", fix}
	}
	return id, name, nil
}

func validProviderID(id string) bool {
	return id != "" && onlyASCII(id[:1], "") && onlyASCII(id, "._-")
}

func (c *Config) unknownProvider(id string) *mistake {
	return &mistake{
		fmt.Sprintf("there is no provider %q", id),
		didYouMean(id, c.ProviderIDs()) + " For a server of your own, add an entry with type and baseUrl under providers.",
	}
}

// findModel looks by name first, so that a canonical reference always resolves to itself.
func findModel(models []ProviderModel, name string) ProviderModel {
	i := slices.IndexFunc(models, func(m ProviderModel) bool { return m.Name == name })
	if i < 0 {
		i = slices.IndexFunc(models, func(m ProviderModel) bool { return m.Alias == name })
	}
	if i < 0 {
		return ProviderModel{Name: name, Enabled: true}
	}
	return models[i]
}

// apiKey prefers the variable that the entry names, then its inline key, then the vendor's usual variables.
func (c *Config) apiKey(entry Provider, svc service) (key, variable string) {
	variables := svc.keyVariables
	switch {
	case entry.APIKeyEnv != "":
		variables = []string{entry.APIKeyEnv}
	case entry.APIKey != "" || len(variables) == 0:
		return entry.APIKey, ""
	}
	for _, name := range variables {
		if key := strings.TrimSpace(c.Getenv(name)); key != "" {
			return key, name
		}
	}
	return entry.APIKey, variables[0]
}
