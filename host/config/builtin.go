package config

import (
	"net/netip"
	"net/url"
	"path"
	"strings"
)

// Wire is the API that a route speaks.
type Wire string

// The wires. Each comment says what Route.BaseURL is for it.
const (
	// WireChat is Chat Completions: append /chat/completions.
	WireChat Wire = "chat"
	// WireOllama is Ollama's own API: the server's root.
	WireOllama Wire = "ollama"
	// WireAnthropic is Anthropic Messages: the root, without /v1.
	WireAnthropic Wire = "anthropic"
	// WireResponses is OpenAI Responses: append /responses.
	WireResponses Wire = "responses"
	// WireDemo is the scripted demo, which has no URL.
	WireDemo Wire = "demo"
	// WireOwn is a model of the program that embeds the host, which has no URL.
	WireOwn Wire = "own"
	// WireACP is an outside agent program, which has no URL.
	WireACP Wire = "acp"
)

// service is a built-in provider, or a provider type.
type service struct {
	id      string
	wire    Wire
	baseURL string
	// keyVariables are tried in order. They are nil unless it is a cloud service, and empty if that takes only a sign-in.
	keyVariables []string
}

var builtins = []service{
	{"anthropic", WireAnthropic, "https://api.anthropic.com", []string{"ANTHROPIC_API_KEY"}},
	{"openai", WireResponses, "https://api.openai.com/v1", []string{"OPENAI_API_KEY"}},
	{"ollama", WireOllama, "http://localhost:11434", nil},
	{"lmstudio", WireChat, "http://localhost:1234/v1", nil},
	{"llamacpp", WireChat, "http://localhost:8080/v1", nil},
	{"openrouter", WireChat, "https://openrouter.ai/api/v1", []string{"OPENROUTER_API_KEY"}},
	{"gemini", WireChat, "https://generativelanguage.googleapis.com/v1beta/openai", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}},
	{"groq", WireChat, "https://api.groq.com/openai/v1", []string{"GROQ_API_KEY"}},
	{"deepseek", WireChat, "https://api.deepseek.com", []string{"DEEPSEEK_API_KEY"}},
	{"mistral", WireChat, "https://api.mistral.ai/v1", []string{"MISTRAL_API_KEY"}},
	{"opencode-go", WireChat, "https://opencode.ai/zen/go/v1", []string{"OPENCODE_API_KEY"}},
	{"openai-codex", WireResponses, "https://api.openai.com/v1", []string{}},
	{"github-copilot", WireChat, "https://api.githubcopilot.com", []string{"COPILOT_GITHUB_TOKEN"}},
	{id: "demo", wire: WireDemo},
	{id: "acp", wire: WireACP},
}

// builtin returns the zero service for an id that is not built in.
func builtin(id string) service {
	for _, s := range builtins {
		if s.id == id {
			return s
		}
	}
	return service{}
}

func serviceOfType(name string) service {
	switch name {
	case "openai_compat":
		return service{id: name, wire: WireChat}
	case "openai_responses":
		return service{id: name, wire: WireResponses}
	case "anthropic":
		return service{id: name, wire: WireAnthropic}
	}
	return builtin(name)
}

// serviceFor says how to call a provider, before its baseUrl and key are applied.
func serviceFor(id string, entry Provider) service {
	own := builtin(id)
	if entry.Type == "" {
		return own
	}
	typed := serviceOfType(entry.Type)
	// A vendor's quirks and key apply only while the entry still points at that vendor.
	if own.keyVariables != nil && (entry.BaseURL == "" || hostOf(entry.BaseURL) == hostOf(own.baseURL)) {
		if typed.wire == own.wire {
			return own
		}
		typed.baseURL, typed.keyVariables = own.baseURL, own.keyVariables
	}
	return typed
}

// baseURLFor puts an address as people write it into the form that the wire expects.
func baseURLFor(wire Wire, address string) string {
	address = strings.TrimRight(address, "/")
	switch wire {
	case WireOllama:
		return strings.TrimSuffix(strings.TrimSuffix(address, "/v1"), "/api")
	case WireAnthropic:
		return strings.TrimSuffix(strings.TrimSuffix(address, "/v1/messages"), "/v1")
	}
	for _, route := range []string{"/chat/completions", "/responses"} {
		if base, ok := strings.CutSuffix(address, route); ok {
			return base
		}
	}
	// Some vendors put /openai after the version.
	version, ok := strings.CutPrefix(path.Base(strings.TrimSuffix(address, "/openai")), "v")
	if ok && onlyDigits(strings.TrimSuffix(version, "beta")) {
		return address
	}
	return address + "/v1"
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// isPrivate reports whether an address is on this machine, the local network or a tailnet. It looks up nothing.
func isPrivate(address string) bool {
	host := hostOf(address)
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return host == "localhost" || host == "host.docker.internal"
	}
	ip = ip.Unmap()
	return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip)
}
