// Package webhook is the channel that takes requests as JSON over HTTP.
package webhook

import (
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// Name is the channel's name, and that of its config block.
const Name = "webhook"

// KeyVariable holds the key that callers send.
const KeyVariable = "MONO_AGENT_WEBHOOK_API_KEY"

// server answers under one config.
type server struct {
	cfg       *config.Config
	endpoints []config.WebhookEndpoint
	// expiry is how long a result can be polled. Zero leaves that to the ledger's retention.
	expiry time.Duration
	agent  channel.Agent
}

func expected(cfg *config.Config) channel.Status {
	if !cfg.Webhook.Enabled {
		return channel.Status{State: channel.Disabled}
	}
	warning, err := httpserver.Check(Name, cfg.Webhook.Listener, KeyVariable)
	if err != nil {
		return channel.Status{State: channel.WaitingForConfig, Detail: err.Error()}
	}
	endpoints := cfg.WebhookEndpoints()
	if len(endpoints) == 0 {
		return channel.Status{State: channel.WaitingForConfig, Detail: "every endpoint is switched off; enable one"}
	}
	for _, endpoint := range endpoints {
		if endpoint.Notify && cfg.NotifyDestination(endpoint.NotifyConversationID) == nil {
			warning = strings.TrimSpace("endpoint " + endpoint.Name + " has notify on and no one chat to post to; set its notifyConversationId. " + warning)
		}
	}
	return channel.Status{State: channel.Running, Detail: warning}
}

// Site is the webhook under a config. Its path is that of the first endpoint.
func Site(cfg *config.Config) httpserver.Site {
	site := httpserver.Site{Expected: expected(cfg), Settings: cfg.Webhook.Listener, Refuse: refuse}
	endpoints := cfg.WebhookEndpoints()
	if len(endpoints) > 0 {
		site.Path = endpoints[0].Path
	}
	site.Handler = func(agent channel.Agent) http.Handler {
		s := &server{cfg: cfg, endpoints: endpoints, agent: agent}
		if cfg.IsSet("webhook.retentionMs") {
			s.expiry = time.Duration(cfg.Webhook.RetentionMs) * time.Millisecond
		}
		return s
	}
	return site
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := path.Clean(r.URL.Path)
	for _, endpoint := range s.endpoints {
		if target == endpoint.Path {
			if allow(w, r, http.MethodPost) {
				s.invoke(w, r, endpoint)
			}
			return
		}
	}
	folder, id := path.Split(target)
	for _, endpoint := range s.endpoints {
		if folder == statusFolder(endpoint) || folder == endpoint.Path+"/status/" {
			if allow(w, r, http.MethodGet) {
				s.poll(w, r, endpoint, id)
			}
			return
		}
	}
	httpserver.WriteJSON(w, http.StatusNotFound, response{Status: "not_found", Error: "nothing is served at this path; POST to " + s.endpoints[0].Path})
}

func statusFolder(endpoint config.WebhookEndpoint) string {
	return path.Join(path.Dir(endpoint.Path), "requests") + "/"
}

func allow(w http.ResponseWriter, r *http.Request, method string) bool {
	if r.Method != method {
		w.Header().Set("Allow", method)
		refuse(w, http.StatusMethodNotAllowed, "use "+method+" on this path")
	}
	return r.Method == method
}
