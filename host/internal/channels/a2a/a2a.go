// Package a2a serves the Agent2Agent protocol. A task is a run in the ledger, and a context is a conversation.
package a2a

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// Name is the channel's name.
const Name = "a2a"

// Package is what an entry of channels.plugins calls the channel.
const Package = "@mono-agent/a2a-adapter"

// CardPath is where an agent says what it is and how to call it.
const CardPath = "/.well-known/agent-card.json"

const keyVariable = "MONO_AGENT_A2A_BEARER_TOKEN"

// Entry is the settings of one entry of channels.plugins, and the key that they are under.
type Entry struct {
	*config.A2A
	Key string
}

// Entries returns the enabled entries. Only the first is used.
func Entries(cfg *config.Config) (entries []Entry) {
	for i, plugin := range cfg.Channels.Plugins {
		if plugin.A2A != nil && plugin.A2A.Enabled {
			entries = append(entries, Entry{plugin.A2A, fmt.Sprintf("channels.plugins[%d].config", i)})
		}
	}
	return entries
}

// ID returns the id of the entry that is used, or else of one that is off.
func ID(cfg *config.Config) (id string) {
	for _, plugin := range cfg.Channels.Plugins {
		if plugin.A2A != nil && plugin.A2A.Enabled {
			return plugin.ID
		}
		if plugin.Package == Package {
			id = plugin.ID
		}
	}
	return id
}

// Site is what the channel serves under a config.
func Site(cfg *config.Config) httpserver.Site {
	entries := Entries(cfg)
	if len(entries) == 0 {
		return httpserver.Site{Expected: channel.Status{State: channel.Disabled}}
	}
	entry := entries[0]
	return httpserver.Site{
		Expected: entry.expected(), Settings: entry.listener(), Block: entry.Key + ".provider", Path: CardPath, OpenPath: CardPath, Refuse: refuse,
		Handler: func(agent channel.Agent) http.Handler { return newServer(cfg, entry.A2A, agent) },
	}
}

func (e Entry) expected() channel.Status {
	warning, err := httpserver.Check(e.Key+".provider", e.listener(), keyVariable)
	waiting := channel.Status{State: channel.WaitingForConfig}
	switch calls := len(e.RemoteAgents)+len(e.Consumer.RemoteAgentURLs) > 0 || e.Consumer.DefaultRemoteAgentURL != ""; {
	case e.Agent == nil && e.Skill == nil && calls:
		return channel.Status{State: channel.Disabled, Detail: "it has no card, so it only calls other agents"}
	case e.Agent == nil:
		waiting.Detail = "its card is incomplete; add " + e.Key + ".agent, with a description and a version"
	case e.Skill == nil:
		waiting.Detail = "its card is incomplete; add " + e.Key + ".skill, with an id, a name and a description"
	case e.Provider.RequireBearer && e.Provider.BearerToken == "":
		waiting.Detail = "requireBearer is on and there is no token; put " + keyVariable + "=... in .env"
	case err != nil:
		waiting.Detail = err.Error()
	default:
		return channel.Status{State: channel.Running, Detail: warning}
	}
	return waiting
}

func (e Entry) listener() config.Listener {
	provider := e.Provider
	settings := config.Listener{Host: provider.Host, Port: provider.Port, AllowNonLoopback: provider.AllowNonLoopback, APIKey: provider.BearerToken}
	if provider.AllowedOrigins != nil {
		settings.AllowedOrigins = *provider.AllowedOrigins
	}
	if provider.AllowedHosts != nil {
		settings.AllowedHosts = slices.Clone(*provider.AllowedHosts)
	}
	if public, err := url.Parse(provider.PublicBaseURL); err == nil && public.Host != "" {
		settings.AllowedHosts = append(settings.AllowedHosts, public.Hostname())
	}
	return settings
}
