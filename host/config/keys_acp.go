package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ACPAgent is a program that speaks the Agent Client Protocol on its standard input and output.
type ACPAgent struct {
	Command string   `json:"command" is:"required" doc:"The program: a name on the PATH, or a path from the agent's folder."`
	Args    []string `json:"args" doc:"Its arguments. No shell reads them."`
	PassEnv []string `json:"passEnv" doc:"Variables that it gets besides those that commands get."`
	Mode    string   `json:"mode" is:"line" doc:"The id of one of its own session modes. Default: the one that it starts in."`
}

// The values of runtime.routeSafety.
const (
	uniformSafety = "uniform"
	nativeSafety  = "per-route-native"
)

// agentRoute completes a route on WireACP. What stands in its way is no load error, so that the other routes still work.
func (c *Config) agentRoute(r Route, entry Provider) Route {
	agent, defined := entry.Agents[r.Model]
	switch {
	case !defined:
		r.Refusal = fmt.Sprintf(`names no program; add providers.%s.agents.%s with its "command"`, r.Provider, r.Model)
	case c.Runtime.RouteSafety != nativeSafety:
		r.Refusal = `runs its own tools, so permissions, protected files and the sandbox cannot be enforced on it, and runtime.routeSafety is "` + uniformSafety +
			`"; set it to "` + nativeSafety + `" to accept that, or choose another model`
	}
	if strings.Contains(agent.Command, "/") {
		agent.Command = c.Resolve(agent.Command)
	}
	r.Agent = agent
	return r
}

func (c *Config) agentRefs() (refs []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Providers.Entries["acp"].Agents)) {
		refs = append(refs, "acp:"+name)
	}
	return refs
}

func (l *loader) checkAgents(key string, entry Provider, wire Wire) {
	if len(entry.Agents) > 0 && wire != WireACP {
		l.fail(key+".agents", "only providers.acp has agents, and then it has no type", "Move them to providers.acp.agents.")
	}
}
