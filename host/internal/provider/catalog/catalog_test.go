package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
)

func loadConfig(t testing.TB, providers string) *config.Config {
	t.Helper()
	directory := t.TempDir()
	text := `{"runtime": {"model": "demo:tour"}, "providers": {` + providers + `}}`
	if err := os.WriteFile(filepath.Join(directory, config.FileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(config.Options{Path: directory, Environ: []string{"HOME=" + directory}})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func getRoute(t testing.TB, cfg *config.Config, ref string) config.Route {
	t.Helper()
	route, err := cfg.Route(ref)
	if err != nil {
		t.Fatal(err)
	}
	return route
}

func TestDescribe(t *testing.T) {
	cfg := loadConfig(t, `
		"work": {"type": "anthropic", "baseUrl": "https://api.anthropic.com/v1", "trustPublicUrl": true},
		"xai": {"type": "openai_compat", "baseUrl": "https://api.x.ai", "trustPublicUrl": true},
		"gateway": {"type": "openai_compat", "baseUrl": "https://llm.example/v1", "trustPublicUrl": true},
		"lan": {"type": "openai_compat", "baseUrl": "http://127.0.0.1:1"},
		"deepseek": {"models": [{"name": "deepseek-v4-pro", "alias": "pro", "pricing": {"input_per_million": 7, "output_per_million": 8}}]}`)
	models := New(cfg)
	for ref, expected := range map[string]string{
		"anthropic:claude-haiku-4-5":                 "$1/$5 200000 messages",
		"anthropic:claude-haiku-4-5-latest":          "$1/$5 200000 messages",
		"anthropic:claude-sonnet-5-5-20261001":       "$2/$10 1000000 messages",
		"openai:gpt-5.4-2026-03-05":                  "$2.5/$15 1050000 responses",
		"openai:gpt-5.4-turbo":                       "no price 0 responses",
		"gemini:models/gemini-2.5-flash":             "$0.3/$2.5 1048576 chat",
		"gemini:gemini-flash-latest":                 "$0.75/$3.75 1048576 chat",
		"openrouter:anthropic/claude-sonnet-5:nitro": "$2/$10 1000000 chat",
		"openrouter:openrouter/unlisted":             "price varies 0 chat",
		"github-copilot:claude-sonnet-5.5":           "$2/$10 328000 chat",
		"github-copilot:grok-4.7":                    "$2/$6 328000 responses",
		"openai-codex:gpt-6-sol":                     "subscription 1050000 responses",
		"opencode-go:beam-free":                      "free 1048576 chat",
		"opencode-go:minimax-m3":                     "$0.3/$1.2 1000000 messages",
		"opencode-go:minimax-m3.1-flash":             "$0.15/$0.6 1000000 chat",
		"work:claude-haiku-4-5":                      "$1/$5 200000 messages",
		"xai:grok-4.7":                               "$2/$6 200000 chat",
		"gateway:gpt-6-sol":                          "no price 1050000 chat",
		"lan:gpt-6-sol":                              "local 0 chat",
		"deepseek:pro":                               "$7/$8 1000000 chat",
	} {
		entry := models.Describe(getRoute(t, cfg, ref))
		if actual := fmt.Sprint(entry.FormatPrice(), " ", entry.ContextWindow, " ", entry.API); actual != expected {
			t.Errorf("%s: got %q, expected %q", ref, actual, expected)
		}
	}
	if sources := models.Describe(getRoute(t, cfg, "deepseek:pro")).Sources; sources["price"] != SourceConfig || sources["contextWindow"] != SourceCatwalk {
		t.Errorf("sources: %v", sources)
	}
}

// Catwalk has the read price in a different column for each of these.
func TestCachePrices(t *testing.T) {
	cfg := loadConfig(t, "")
	models := New(cfg)
	for ref, expected := range map[string][2]float64{
		"anthropic:claude-haiku-4-5":   {0.1, 1.25},
		"deepseek:deepseek-v4-flash":   {0.0028, 0},
		"gemini:gemini-3.1-flash-lite": {0.025, 0},
		"openai:gpt-5.2":               {0.175, 0},
	} {
		if price := models.Describe(getRoute(t, cfg, ref)).Price; [2]float64{price.CacheRead, price.CacheWrite} != expected {
			t.Errorf("%s: got %+v, expected %v", ref, price, expected)
		}
	}
}

func TestResolveLoadsNothingForLocalOrConfiguredModels(t *testing.T) {
	cfg := loadConfig(t, `"openai": {"models": [{"name": "gpt-6-sol", "pricing": {}, "capabilities": {"context_window": 50000}}]}`)
	for ref, expectsLoad := range map[string]bool{"ollama:qwen3": false, "demo:tour": false, "openai:gpt-6-sol": false, "openai:gpt-6-luna": true} {
		models := New(cfg)
		models.Resolve(getRoute(t, cfg, ref))
		if isLoaded := models.snapshots != nil; isLoaded != expectsLoad {
			t.Errorf("%s: loaded = %t", ref, isLoaded)
		}
	}
}

func TestEveryCloudProviderHasAUsableDefault(t *testing.T) {
	cfg := loadConfig(t, "")
	models := New(cfg)
	for _, id := range slices.DeleteFunc(cfg.ProviderIDs(), func(id string) bool { return id == "demo" }) {
		route := getRoute(t, cfg, id+":any")
		if route.Local {
			continue
		}
		entry := models.Describe(getRoute(t, cfg, id+":"+models.ChooseDefault(route, nil)))
		if entry.Deprecated || entry.IsUnpriced() || entry.ContextWindow == 0 {
			t.Errorf("the default of %s is %+v", id, entry)
		}
	}
}

func TestChooseDefaultFollowsTheProvidersList(t *testing.T) {
	cfg := loadConfig(t, "")
	models := New(cfg)
	for _, c := range []struct {
		provider  string
		available []string
		expected  string
	}{
		{"openai", []string{"gpt-5-mini", "gpt-6-luna", "gpt-6.1-sol"}, "gpt-6.1-sol"},
		{"openai", []string{"gpt-5-mini", "gpt-6-luna"}, "gpt-6-luna"},
		{"openai", []string{"davinci-002", "gpt-5", "gpt-5.5-pro", "gpt-6-sol"}, "gpt-6-sol"},
		{"anthropic", []string{"claude-fable-5", "claude-haiku-4-5"}, "claude-haiku-4-5"},
		{"deepseek", []string{"deepseek-chat", "deepseek-v9"}, "deepseek-v9"},
		{"deepseek", []string{"deepseek-chat"}, ""},
	} {
		if actual := models.ChooseDefault(getRoute(t, cfg, c.provider+":any"), c.available); actual != c.expected {
			t.Errorf("%v: got %q, expected %q", c.available, actual, c.expected)
		}
	}
}

func BenchmarkResolveCloudModel(b *testing.B) {
	cfg := loadConfig(b, "")
	route := getRoute(b, cfg, "anthropic:claude-haiku-4-5")
	for b.Loop() {
		New(cfg).Resolve(route)
	}
}
