package doctor

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/trust"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/subagent"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
)

// kit examines what a turn works with, by building it as a host would.
func (e examination) kit(ctx context.Context, launch bool) []Section {
	sources, contextErr, serversErr := toolset.ExamineSources(e.cfg)
	identity, tools, servers := e.identity(sources, contextErr), newSection("tools", "Tools"), newSection("mcp", "MCP")
	if serversErr != nil {
		servers.fail(serversErr)
	}
	e.redactor.Learn(sources.Secrets()...)
	box, err := toolset.New(toolset.Options{Config: e.cfg, Sources: sources, Redact: e.redactor.Text, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		tools.fail(err)
		return []Section{identity, tools, servers}
	}
	var launched []mcp.Server
	if _, err := os.Stat(box.Dir); err == nil && launch && !e.offline && e.status.Info == nil {
		untrusted := trust.ListUntrustedServers(e.cfg)
		launched = slices.DeleteFunc(slices.Clone(sources.Servers), func(server mcp.Server) bool { return slices.Contains(untrusted, server.Name) })
		if len(untrusted) > 0 {
			servers.warn("not trusted, so not started: %s; review with `mono-agent trust`, then validate again", strings.Join(untrusted, ", "))
		}
	}
	box.Connect(launched)
	defer box.Close()
	web := e.web(ctx, box)
	box.Pool.Ready(ctx)
	e.mcp(&servers, box)
	e.tools(&tools, box, len(launched) == len(sources.Servers))
	e.longWork(&tools, sources)
	return slices.Concat([]Section{identity, tools, servers, web, e.sandbox(box)}, e.continuations(ctx, sources.Servers, box.Sandbox.Network()), e.a2a(ctx))
}

// CanStart returns what would stop a host from starting on a config that loads. It starts nothing.
func CanStart(cfg *config.Config) error {
	sources, err := toolset.ReadSources(cfg)
	if err == nil {
		_, err = toolset.NewGuards(cfg, sources.Servers, nil, slog.New(slog.DiscardHandler))
	}
	return errors.Join(err, subagentFault(cfg))
}

func subagentFault(cfg *config.Config) (err error) {
	if cfg.Subagents.Enabled {
		_, err = subagent.Load(cfg)
	}
	return err
}

func (e examination) identity(sources toolset.Sources, unreadable error) Section {
	section := newSection("context", "Identity")
	if unreadable != nil {
		section.fail(unreadable)
		return section
	}
	if _, err := os.Stat(e.cfg.Resolve(e.cfg.Context.IdentityPath)); err != nil {
		section.warn("there is no IDENTITY.md; write one to give the agent its role")
	}
	system := sources.Persona.System(e.cfg.Dir, sources.Skills.Prompt(), sources.Project)
	section.add(OK, "a system prompt of about %d tokens, with %d skills", prompt.Tokens(system), len(sources.Skills.List()))
	for _, loaded := range sources.Loaded {
		section.add(OK, "%s", loaded)
	}
	for _, warning := range slices.Concat(sources.Withheld, sources.Skills.Warnings()) {
		section.warn("%s", warning)
	}
	return section
}

func (e examination) tools(section *Section, box *toolset.Toolbox, allKnown bool) {
	var names []string
	for _, offered := range box.Tools().Tools {
		if _, external := offered.(mcp.Tool); !external {
			names = append(names, offered.Spec().Name)
		}
	}
	if len(names) == 0 {
		section.add(Disabled, "no built-in tool is offered")
	} else {
		section.add(OK, "%s", strings.Join(names, ", "))
	}
	rules := e.cfg.Permissions
	section.add(section.Status, "permission mode %s, in %s", rules.Mode, box.Dir)
	if !e.cfg.IsSet("permissions.mode") {
		section.add(section.Status, "permissions.mode is not set, so edits and commands need approval; an unattended run needs a rule in permissions.allow")
	}
	if !allKnown {
		return
	}
	// A misspelt name in a deny list protects nothing.
	for _, rule := range slices.Concat(e.cfg.Tools.AllowedTools, e.cfg.Tools.DisallowedTools, rules.Allow, rules.Ask, rules.Deny) {
		if name, _, _ := strings.Cut(rule, "("); !strings.Contains(name, "*") && !box.Knows(name) && !config.IsBuiltinTool(name) {
			section.warn("no tool here is named %s, so that entry of tools or permissions has no effect", name)
		}
	}
}

func (e examination) mcp(section *Section, box *toolset.Toolbox) {
	statuses := box.ServerStatuses()
	if e.status.Info != nil {
		statuses = e.status.Info.MCP
	}
	for _, server := range box.Sources.Servers {
		for _, warning := range server.Warnings {
			section.warn("%s", warning)
		}
		at := slices.IndexFunc(statuses, func(status client.MCPServer) bool { return status.Name == server.Name })
		switch {
		case server.Disabled:
			section.add(Disabled, "%s is switched off", server.Name)
		case server.Err != nil:
			section.add(Waiting, "%s: %v", server.Name, server.Err)
		case at < 0:
			section.add(OK, "%s is set up, and was not tried", server.Name)
		case statuses[at].State == string(mcp.Connected):
			section.add(OK, "%s offers %d tools", server.Name, statuses[at].Tools)
		default:
			section.add(Waiting, "%s is %s. %s", server.Name, statuses[at].State, statuses[at].Cause)
		}
	}
	if len(section.Details) == 0 {
		section.add(Disabled, "no server is set up")
	}
}
