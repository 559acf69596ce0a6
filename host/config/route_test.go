package config

import (
	"strings"
	"testing"
)

func TestBuiltInRoutes(t *testing.T) {
	for ref, want := range map[string]Route{
		"anthropic:m": {Ref: "anthropic:m", Provider: "anthropic", Model: "m", Wire: WireAnthropic, Dialect: "anthropic",
			BaseURL: "https://api.anthropic.com", APIKeyEnv: "ANTHROPIC_API_KEY", KeyRequired: true, TakesStored: true},
		"gemini:m": {Ref: "gemini:m", Provider: "gemini", Model: "m", Wire: WireChat, Dialect: "gemini",
			BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", APIKey: "g", APIKeyEnv: "GOOGLE_API_KEY", KeyRequired: true, TakesStored: true},
		"pi:ollama:hf.co/a/b:Q4": {Ref: "ollama:hf.co/a/b:Q4", Provider: "ollama", Model: "hf.co/a/b:Q4", Wire: WireOllama, Dialect: "ollama",
			BaseURL: "http://localhost:11434", Local: true, TakesStored: true},
		"codex:m": {Ref: "openai-codex:m", Provider: "openai-codex", Model: "m", Wire: WireResponses, Dialect: "openai-codex",
			BaseURL: "https://api.openai.com/v1", KeyRequired: true, TakesStored: true},
		"github-copilot:gpt-5.4": {Ref: "github-copilot:gpt-5.4", Provider: "github-copilot", Model: "gpt-5.4", Wire: WireChat, Dialect: "github-copilot",
			BaseURL: "https://api.githubcopilot.com", APIKeyEnv: "COPILOT_GITHUB_TOKEN", KeyRequired: true, TakesStored: true},
		"demo:tour": {Ref: "demo:tour", Provider: "demo", Model: "tour", Wire: WireDemo, Dialect: "demo", Local: true},
	} {
		got, err := ParseRoute(ref, []string{"GOOGLE_API_KEY=g"})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, got, want)
	}
}

func TestBadReferences(t *testing.T) {
	cfg := with(`"providers": {"groq": {"enabled": false}, "ollama": {"models": [{"name": "off", "enabled": false}]}}`).load(t)
	for ref, want := range map[string]string{
		"": "provider and a colon", "gpt-5": "provider and a colon", ":m": "provider and a colon", "sonnet": "family of models",
		"ollama:": "names no model", "ollama: m": "stray space", "ollama:m\u200b": "invisible", "qwen3:8b": `no provider "qwen3"`,
		"demo:other": "demo:tour", "groq:m": "is disabled", "ollama:off": "is disabled",
	} {
		if _, err := cfg.Route(ref); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Route(%q): %v, want %s", ref, err, want)
		}
	}
}

func TestProviderEntries(t *testing.T) {
	type result struct {
		baseURL, dialect, key string
		local, keyRequired    bool
	}
	for _, tc := range []struct {
		id, entry string
		want      result
	}{
		{"ollama", `"baseUrl": "http://100.70.0.1:11434/api/"`, result{"http://100.70.0.1:11434", "ollama", "", true, false}},
		{"x", `"type": "ollama", "baseUrl": "http://[::1]:1/v1"`, result{"http://[::1]:1", "ollama", "", true, false}},
		{"x", `"type": "llamacpp"`, result{"http://localhost:8080/v1", "llamacpp", "", true, false}},
		{"x", `"type": "openai_compat", "baseUrl": "http://10.0.0.1/api/v4"`, result{"http://10.0.0.1/api/v4", "openai_compat", "", true, false}},
		{"x", `"type": "openai_compat", "baseUrl": "http://10.0.0.1/v1beta/openai/"`, result{"http://10.0.0.1/v1beta/openai", "openai_compat", "", true, false}},
		{"x", `"type": "openai_compat", "baseUrl": "http://10.0.0.1/v1/chat/completions"`, result{"http://10.0.0.1/v1", "openai_compat", "", true, false}},
		{"x", `"type": "openai_responses", "baseUrl": "http://localhost:1", "apiKey": "inline", "apiKeyEnv": "MINE"`, result{"http://localhost:1/v1", "openai_responses", "mine", true, false}},
		{"x", `"type": "anthropic", "baseUrl": "https://example.com/v1", "trustPublicUrl": true, "apiKeyEnv": "UNSET"`, result{"https://example.com", "anthropic", "", false, true}},
		{"claude", `"type": "lmstudio", "apiKey": "inline", "apiKeyEnv": "UNSET"`, result{"http://localhost:1234/v1", "lmstudio", "inline", true, false}},
		{"groq", `"baseUrl": "http://127.0.0.1:1"`, result{"http://127.0.0.1:1/v1", "groq", "vendor", false, false}},
		{"groq", `"apiKeyEnv": "UNSET"`, result{"https://api.groq.com/openai/v1", "groq", "", false, true}},
		{"groq", `"type": "openai_compat", "baseUrl": "https://api.groq.com/openai", "trustPublicUrl": true`, result{"https://api.groq.com/openai/v1", "groq", "vendor", false, true}},
		// The vendor's key must not follow its id to another kind of server.
		{"groq", `"type": "openai_compat", "baseUrl": "https://example.com", "trustPublicUrl": true`, result{"https://example.com/v1", "openai_compat", "", false, false}},
	} {
		t.Run(tc.id+tc.entry, func(t *testing.T) {
			r, err := with(`"providers": {"`+tc.id+`": {`+tc.entry+`}}`).load(t, "MINE=mine", "GROQ_API_KEY=vendor").Route(tc.id + ":m")
			if err != nil {
				t.Fatal(err)
			}
			equal(t, result{r.BaseURL, r.Dialect, r.APIKey, r.Local, r.KeyRequired}, tc.want)
		})
	}
}

func TestPublicLookalikesAreNotPrivate(t *testing.T) {
	for _, address := range []string{"http://localhost.example.com", "http://10.0.0.1.example.com", "http://localhost@example.com", "http://172.32.0.1", "http://100.128.0.1"} {
		if isPrivate(address) {
			t.Errorf("%s counts as private", address)
		}
	}
}

func TestModelFacts(t *testing.T) {
	r, err := fixture(t, "old-local.json").load(t).Route("studio:fast")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, r.Model, "mistralai/ministral-8b")
	equal(t, r.Capabilities, Capabilities{ContextWindow: 32768, Vision: new(false), Extra: map[string]any{"quantization": "Q4_K_M"}})
	equal(t, r.Pricing, &Pricing{InputPerMillion: 0.1, OutputPerMillion: 0.25})
}
