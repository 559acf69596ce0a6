package doctor

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/channels/a2a"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a/remote"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

const cardTimeout = 5 * time.Second

// a2a examines the agents that this one calls. The listener is among the channels.
func (e examination) a2a(ctx context.Context) []Section {
	entries := a2a.Entries(e.cfg)
	if len(entries) == 0 {
		return nil
	}
	section, entry := newSection("a2a", "A2A calls"), entries[0]
	for _, unused := range entries[1:] {
		section.warn("%s has no effect: only the first enabled entry of this package is used", unused.Key)
	}
	for _, name := range []string{"stateDir", "retentionMs", "maxRecords"} {
		if key := entry.Key + ".provider.idempotency." + name; e.cfg.IsSet(key) {
			section.warn("%s has no effect: a message's id is kept with its run, in the agent's database", key)
		}
	}
	switch agents := remote.Agents(entry.A2A, e.cfg.Getenv); {
	case len(agents) == 0 && len(section.Warnings) == 0:
		return nil
	case len(agents) == 0:
		section.add(Disabled, "it calls no other agent")
	case !policy.Offered(e.cfg.Tools.AllowedTools, e.cfg.Tools.DisallowedTools, remote.ToolName, false):
		section.add(Waiting, "%s is not offered, so no other agent can be called; see tools.allowedTools and tools.disallowedTools", remote.ToolName)
	default:
		e.remoteAgents(ctx, &section, agents)
	}
	return []Section{section}
}

func (e examination) remoteAgents(ctx context.Context, section *Section, agents []remote.Agent) {
	ctx, cancel := context.WithTimeout(ctx, cardTimeout)
	defer cancel()
	found, errs := make([]string, len(agents)), make([]error, len(agents))
	var probes sync.WaitGroup
	for i, agent := range agents {
		if errs[i] = agent.Check(); errs[i] == nil && !e.offline {
			probes.Go(func() { found[i], errs[i] = agent.Probe(ctx) })
		}
	}
	probes.Wait()
	for i, agent := range agents {
		switch {
		case errs[i] != nil:
			section.add(Waiting, "%s: %v", agent.Name, errs[i])
		case e.offline:
			section.add(OK, "%s can call %s", remote.ToolName, agent.Name)
		default:
			section.add(OK, "%s can call %s, whose card says %s", remote.ToolName, agent.Name, found[i])
		}
		if address, err := url.Parse(agent.URL); err == nil && agent.TokenEnv != "" && address.Scheme == "http" && !netpolicy.IsLocal(address.Hostname()) {
			section.warn("%s: its token would cross the network unencrypted; use https", agent.Name)
		}
	}
}
