package a2a

import (
	"cmp"
	"net/http"
	"strings"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/mono-agent/mono-agent/host/internal/channels/a2a/legacy"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

func (s *server) serveCard(w http.ResponseWriter, r *http.Request) {
	// The listener has checked Host.
	card := s.card(strings.TrimSuffix(cmp.Or(s.settings.Provider.PublicBaseURL, "http://"+r.Host), "/"))
	w.Header().Add("Vary", protocol.SvcParamVersion)
	if strings.HasPrefix(r.Header.Get(protocol.SvcParamVersion), "1") {
		httpserver.WriteJSON(w, http.StatusOK, card)
	} else {
		httpserver.WriteJSON(w, http.StatusOK, legacy.Card(card))
	}
}

func (s *server) card(base string) *protocol.AgentCard {
	agent, skill, text := s.settings.Agent, s.settings.Skill, []string{"text/plain"}
	card := &protocol.AgentCard{
		Name: cmp.Or(agent.Name, s.cfg.DisplayName()), Description: agent.Description, Version: agent.Version,
		Capabilities: protocol.AgentCapabilities{Streaming: true}, DefaultInputModes: text, DefaultOutputModes: text,
		Skills: []protocol.AgentSkill{{
			ID: skill.ID, Name: skill.Name, Description: skill.Description, Tags: append([]string{}, skill.Tags...), Examples: skill.Examples,
		}},
	}
	for _, version := range []protocol.ProtocolVersion{protocol.Version, legacy.Version} {
		card.SupportedInterfaces = append(card.SupportedInterfaces,
			&protocol.AgentInterface{URL: base + rpcPath, ProtocolBinding: protocol.TransportProtocolJSONRPC, ProtocolVersion: version},
			&protocol.AgentInterface{URL: base + restPath, ProtocolBinding: protocol.TransportProtocolHTTPJSON, ProtocolVersion: version})
	}
	if agent.ProviderOrganization != "" || agent.ProviderURL != "" {
		card.Provider = &protocol.AgentProvider{Org: agent.ProviderOrganization, URL: agent.ProviderURL}
	}
	if s.settings.Provider.BearerToken != "" {
		card.SecuritySchemes = protocol.NamedSecuritySchemes{"bearer": protocol.HTTPAuthSecurityScheme{Scheme: "Bearer"}}
		card.SecurityRequirements = protocol.SecurityRequirementsOptions{{"bearer": {}}}
	}
	return card
}
