// Package remote calls other agents over the Agent2Agent protocol.
package remote

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/secret"
)

// Agent is another agent that the config names.
type Agent struct {
	config.RemoteAgent
	// IsDefault marks the one that gets a call which names none.
	IsDefault bool
	getenv    func(string) string
}

// Agents returns the agents that settings name. One that is given only by its address is named by it.
func Agents(settings *config.A2A, getenv func(string) string) (agents []Agent) {
	at := func(address string) func(Agent) bool {
		return func(agent Agent) bool { return strings.TrimSuffix(agent.URL, "/") == strings.TrimSuffix(address, "/") }
	}
	for _, named := range settings.RemoteAgents {
		agents = append(agents, Agent{RemoteAgent: named, getenv: getenv})
	}
	preferred := settings.Consumer.DefaultRemoteAgentURL
	for _, address := range slices.Concat(settings.Consumer.RemoteAgentURLs, []string{preferred}) {
		if address != "" && !slices.ContainsFunc(agents, at(address)) {
			name, _ := secret.SplitURL(address)
			agents = append(agents, Agent{Name: name, URL: address, getenv: getenv})
		}
	}
	if i := slices.IndexFunc(agents, at(preferred)); i >= 0 || len(agents) == 1 {
		agents[max(i, 0)].IsDefault = true
	}
	return agents
}
