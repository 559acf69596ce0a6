// Package openaiapi is the channel that lets any client of OpenAI's Chat Completions API talk to the agent.
package openaiapi

import (
	"net/http"
	"path"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// Name is the channel's name, and that of its config block.
const Name = "openaiApi"

// KeyVariable holds the key that callers send.
const KeyVariable = "MONO_AGENT_OPENAI_API_KEY"

// server answers under one config.
type server struct {
	settings config.OpenAIAPI
	agent    channel.Agent
}

// Site is the API under a config. Its path is the base URL that clients are given.
func Site(cfg *config.Config) httpserver.Site {
	settings := cfg.OpenAIAPI
	return httpserver.Site{
		Expected: expected(settings), Settings: settings.Listener, Path: settings.BasePath, Refuse: refuse,
		Handler: func(agent channel.Agent) http.Handler { return &server{settings, agent} },
	}
}

func expected(settings config.OpenAIAPI) channel.Status {
	if !settings.Enabled {
		return channel.Status{State: channel.Disabled}
	}
	warning, err := httpserver.Check(Name, settings.Listener, KeyVariable)
	if err != nil {
		return channel.Status{State: channel.WaitingForConfig, Detail: err.Error()}
	}
	return channel.Status{State: channel.Running, Detail: warning}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	under := func(route string) string { return path.Join(s.settings.BasePath, route) }
	model := object{"id": s.settings.ModelID, "object": "model", "created": 0, "owned_by": "host"}
	switch path.Clean(r.URL.Path) {
	case under("chat/completions"), under(""):
		if allow(w, r, http.MethodPost) {
			s.complete(w, r)
		}
	case under("models"):
		if allow(w, r, http.MethodGet) {
			httpserver.WriteJSON(w, http.StatusOK, object{"object": "list", "data": []object{model}})
		}
	case under("models/" + s.settings.ModelID):
		if allow(w, r, http.MethodGet) {
			httpserver.WriteJSON(w, http.StatusOK, model)
		}
	default:
		refuse(w, http.StatusNotFound, "nothing is served at this path; there are only GET "+under("models")+" and POST "+under("chat/completions"))
	}
}

func allow(w http.ResponseWriter, r *http.Request, method string) bool {
	if r.Method != method {
		w.Header().Set("Allow", method)
		refuse(w, http.StatusMethodNotAllowed, "use "+method+" on this path")
	}
	return r.Method == method
}
