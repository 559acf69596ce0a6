package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/task/continuation"
	"github.com/mono-agent/mono-agent/store"
)

// Continuations returns up to limit continuations, newest first, from where an earlier page's cursor says.
func Continuations(ledger *store.Reader, limit int, cursor string) (client.ContinuationPage, error) {
	return continuation.List(ledger, limit, cursor)
}

// ContinuationHealth asks the agent or, if that is stopped, its config and its ledger.
func ContinuationHealth(ctx context.Context, agent *client.Client, options config.Options, ledger *store.Reader) (client.ContinuationHealth, error) {
	if health, err := agent.ContinuationHealth(ctx); !errors.Is(err, client.ErrNotRunning) && !errors.Is(err, client.ErrDisconnected) {
		return health, err
	}
	cfg, err := config.Load(options)
	if err != nil {
		return client.ContinuationHealth{}, err
	}
	return continuation.Health(cfg, ledger, channel.Status{State: channel.Disabled, Detail: "no result can come in until the agent runs: mono-agent start"})
}

// continuations returns no section for a config without them.
func (e examination) continuations(ctx context.Context, servers []mcp.Server, network netpolicy.Policy) []Section {
	if !continuation.On(e.cfg) {
		return nil
	}
	section, block := newSection("continuations", "Continuations"), e.cfg.Continuations
	agent := client.New(e.cfg.StateDir())
	defer agent.Close()
	if health, _ := agent.ContinuationHealth(ctx); health.Listener.State == channel.Running && health.Listener.Detail == "" {
		section.add(OK, "listening at %s", health.Listener.URL)
	} else if err := continuation.CheckListener(e.cfg, !e.offline); err != nil {
		section.add(Waiting, "%v", err)
	} else {
		section.add(OK, "results come in on %s, port %d", block.Host, block.Port)
	}
	for _, name := range e.cfg.Tools.ContinuationServers {
		err := errors.New("tools.continuationServers names it, and no MCP server has that name")
		if i := slices.IndexFunc(servers, func(one mcp.Server) bool { return one.Name == name }); i >= 0 {
			if err = servers[i].CheckClaims(); servers[i].IsChild() {
				err = continuation.CheckNetwork(e.cfg, network)
			}
		}
		if err != nil {
			section.add(Waiting, "server %s cannot claim: %v", name, err)
		}
	}
	for _, problem := range continuation.CheckServices(e.cfg) {
		section.add(Waiting, "%s", problem)
	}
	channels := Channels(e.cfg)
	for _, name := range slices.Sorted(maps.Keys(block.NamedRoutes)) {
		if route := block.NamedRoutes[name]; route.Mode == "notify_if_actionable" {
			status, known := channels[e.cfg.NotifyDestination(route.ConversationID).Channel]
			if (!known || status.State == channel.Disabled) && config.CheckWebDestination(route.ConversationID) != nil {
				section.warn("route %s posts to %s, which is on no enabled channel", name, route.ConversationID)
			}
		}
	}
	return []Section{section}
}
