package scaffold_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestInitChoosesACurrentModelThatTheProviderLists(t *testing.T) {
	for _, c := range []struct {
		name, provider string
		listModels     http.HandlerFunc
		expected       string
	}{
		{"default listed", "openai", answer(`{"data": [{"id": "gpt-5-mini"}, {"id": "gpt-6.1-sol"}]}`), "gpt-6.1-sol"},
		{"default not listed", "openai", answer(`{"data": [{"id": "tts-1"}, {"id": "gpt-5-mini"}, {"id": "gpt-6-sol"}]}`), "gpt-6-sol"},
		{"no list", "deepseek", http.NotFound, "deepseek-v4-pro"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var requestCount atomic.Int32
			url := serve(t, "", map[string]http.HandlerFunc{"GET /v1/models": func(w http.ResponseWriter, r *http.Request) {
				requestCount.Add(1)
				c.listModels(w, r)
			}})
			w := newWorld(t, nil)
			index := slices.IndexFunc(w.environ, func(pair string) bool { return strings.HasPrefix(pair, "MONO_AGENT_PROVIDERS_JSON=") })
			w.environ[index] = strings.Replace(w.environ[index], "={", fmt.Sprintf(`={%q:{"baseUrl":%q},`, c.provider, url), 1)
			w.environ = append(w.environ, strings.ToUpper(c.provider)+"_API_KEY="+cloudKey)
			w.run(0, "init", "--yes")
			contains(t, w.files()["mono-agent.config.json"], `"`+c.provider+":"+c.expected+`"`)
			if count := requestCount.Load(); count != 1 {
				t.Errorf("the provider received %d list requests, expected 1", count)
			}
		})
	}
}
