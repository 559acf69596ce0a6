package catalog_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/catalog"
	"github.com/mono-agent/mono-agent/host/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func updateFromHandler(t *testing.T, cfg *config.Config, handler http.HandlerFunc) (catalog.UpdateResult, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	return catalog.Update(t.Context(), cfg, server.URL)
}

func serveText(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

// testdata/api.json is an excerpt of models.dev's api.json (MIT licence) of May 2026.
func TestUpdateReadsModelsDev(t *testing.T) {
	cfg := config.WithoutFile([]string{"HOME=" + t.TempDir()})
	if result := must(updateFromHandler(t, cfg, serveText(string(must(os.ReadFile("testdata/api.json")))))); result.SkippedCount != 0 {
		t.Errorf("result: %+v", result)
	}
	models := catalog.New(cfg)
	for ref, expected := range map[string]string{
		"openai:gpt-5.4":             "$2.5/$15 1050000 responses [text image pdf] models.dev",
		"gemini:gemini-2.5-flash":    "$0.3/$2.5 1048576 chat [text image pdf audio video] models.dev",
		"opencode-go:minimax-m2.7":   "$0.3/$1.2 204800 messages [text] models.dev",
		"github-copilot:gpt-5.4":     "free 400000 responses [text image] models.dev",
		"openrouter:openrouter/auto": "price varies 2000000 chat [text image pdf audio video] models.dev",
		"openai:gpt-6-sol":           "$2/$10 1050000 responses [text image] catwalk",
	} {
		entry := must(models.Describe(ref))
		if actual := fmt.Sprintf("%s %d %s %v %s", entry.FormatPrice(), entry.ContextWindow, entry.API, entry.Inputs, entry.Sources["contextWindow"]); actual != expected {
			t.Errorf("%s: got %q, expected %q", ref, actual, expected)
		}
	}
	entry := must(models.Describe("openai:gpt-5.4"))
	if tiers := entry.Price.Tiers; len(tiers) != 1 || tiers[0].AboveTokens != 272_000 || entry.InputLimit != 922_000 || *entry.Temperature {
		t.Errorf("gpt-5.4: %+v, price %+v", entry, entry.Price)
	}
	for _, includeDeprecated := range []bool{false, true} {
		filter := catalog.Filter{Providers: []string{"groq"}, Words: []string{"GEMMA2"}, IncludeDeprecated: includeDeprecated}
		if entries := must(models.List(filter)); (len(entries) == 1) != includeDeprecated {
			t.Errorf("%+v lists %v", filter, entries)
		}
	}
}

func TestUpdateSkipsInvalidRecords(t *testing.T) {
	cfg := config.WithoutFile([]string{"HOME=" + t.TempDir()})
	result := must(updateFromHandler(t, cfg, serveText(`{"openai": {"models": {
		"a": {"limit": {"context": 9}, "reasoning_options": [{"type": "toggle"}, {"type": "effort", "values": [null, "max", "default", "low"]}]},
		"b": {"limit": {"context": 9}}, "c": {"limit": {"context": 9}},
		"gpt-6-sol": {"limit": {"context": 9}, "cost": {"input": -1, "output": 1}},
		"\u001b[2J": {"limit": {"context": 9}}}}}`)))
	models := catalog.New(cfg)
	efforts, price := must(models.Describe("openai:a")).Efforts, must(models.Describe("openai:gpt-6-sol")).FormatPrice()
	if result.SkippedCount != 2 || !slices.Equal(efforts, []string{"none", "low", "max"}) || price != "$2/$10" {
		t.Errorf("result %+v, efforts %v, price %s", result, efforts, price)
	}
}

func TestFailedUpdateKeepsThePreviousDownload(t *testing.T) {
	cfg := config.WithoutFile([]string{"HOME=" + t.TempDir()})
	valid := string(must(os.ReadFile("testdata/api.json")))
	path := must(updateFromHandler(t, cfg, serveText(valid))).Path
	previous := must(os.ReadFile(path))
	for name, handler := range map[string]http.HandlerFunc{
		"404":          http.NotFound,
		"web page":     serveText("<html>Sign in</html>"),
		"empty object": serveText("{}"),
		"null":         serveText("null"),
		"error object": serveText(`{"error": {"message": "rate limited"}}`),
		"truncated":    serveText(valid[:len(valid)/2]),
		"other schema": serveText(`{"openai": {"models": {"a": {"limit": {"context": 9}, "cost": {"text": {"input": {"price": 1}}}}}}}`),
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			chunk := bytes.Repeat([]byte(" "), 1<<20)
			for err := error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		},
	} {
		_, err := updateFromHandler(t, cfg, handler)
		if err == nil || !strings.Contains(err.Error(), "unchanged") || !bytes.Equal(must(os.ReadFile(path)), previous) {
			t.Errorf("%s: error %v", name, err)
		}
	}

	must(0, os.WriteFile(path, previous[:len(previous)/2], 0o600))
	models := catalog.New(cfg)
	if _, err := models.GetUpdateTime(); err == nil || must(models.Describe("openai:gpt-5.4")).Sources["price"] != "catwalk" {
		t.Errorf("a corrupt file: error %v", err)
	}
}
