package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// FindAgent returns the only registered agent whose source id is name or, if there is none, whose label is name.
func FindAgent(ctx context.Context, home, name string) (Agent, error) {
	agents := List(ctx, home)
	matches := slices.DeleteFunc(slices.Clone(agents), func(agent Agent) bool { return agent.SourceID != name })
	if len(matches) == 0 {
		matches = slices.DeleteFunc(slices.Clone(agents), func(agent Agent) bool { return !strings.EqualFold(agent.Label, name) })
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return Agent{}, fmt.Errorf("more than one agent is called %q; choose one with --config:%s", name, FormatAgents(matches))
	case len(agents) > 0:
		return Agent{}, fmt.Errorf("no agent is called %q; these are on this machine:%s", name, FormatAgents(agents))
	}
	return Agent{}, fmt.Errorf("no agent is called %q; an agent can be found by name once it has been started", name)
}

// FormatAgents returns one indented line for each of agents, each preceded by a newline.
func FormatAgents(agents []Agent) string {
	var list strings.Builder
	for _, agent := range agents {
		fmt.Fprintf(&list, "\n  %s (%s)  %s", agent.SourceID, agent.Label, agent.ConfigPath)
	}
	return list.String()
}
