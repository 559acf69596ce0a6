package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

const (
	hostedOllama = "https://ollama.com"
	localOllama  = "http://127.0.0.1:11434"
)

func (s services) ollama(ctx context.Context, q query) ([]hit, error) {
	base, keyVariable := s.ollamaServer()
	header := http.Header{"Content-Type": {"application/json"}}
	advice := `run "ollama signin" on its machine`
	if keyVariable != "" {
		key, err := s.getKey(keyVariable)
		if err != nil {
			return nil, err
		}
		header.Set("Authorization", "Bearer "+key)
		advice = "check the key in " + keyVariable
	}
	body, _ := json.Marshal(map[string]any{"query": q.text, "max_results": maxHits}) // A string and a number always encode.

	// A local server passes searches on to ollama.com, under a path of its own.
	got, err := response{status: http.StatusNotFound}, error(nil)
	if base != hostedOllama {
		got, err = s.send(ctx, base+"/api/experimental/web_search", header, string(body))
	}
	if got.status == http.StatusNotFound {
		got, err = s.send(ctx, base+"/api/web_search", header, string(body))
	}
	switch {
	case err != nil:
		return nil, err
	case got.status == http.StatusUnauthorized:
		return nil, errors.New("it refused the request; ask the owner to " + advice)
	case got.status == http.StatusNotFound:
		return nil, errors.New("this server has no web search; ask the owner to update Ollama")
	case got.problem() != nil:
		return nil, got.problem()
	}
	var reply struct{ Results json.RawMessage }
	var hits []hit
	if json.Unmarshal(got.body, &reply) != nil || json.Unmarshal(reply.Results, &hits) != nil {
		return nil, errors.New("its answer is not Ollama's JSON; ask the owner to check tools.web.search.ollama.baseUrl")
	}
	return hits, nil
}

// ollamaServer sends OLLAMA_API_KEY unasked only to ollama.com.
func (s services) ollamaServer() (base, keyVariable string) {
	settings := s.Config.Search.Ollama
	base = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(settings.BaseURL, "/"), "/v1"), "/api")
	if strings.EqualFold(base, hostedOllama) || base == "" && settings.APIKeyEnv != "" {
		return hostedOllama, cmp.Or(settings.APIKeyEnv, "OLLAMA_API_KEY")
	}
	return cmp.Or(base, localOllama), settings.APIKeyEnv
}
