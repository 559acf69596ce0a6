package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/provider/acp"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/secret"
)

// AgentCommand is how the program of an acp route is started.
func AgentCommand(cfg *config.Config, agent config.ACPAgent) process.Command {
	return process.Command{
		Argv: append([]string{agent.Command}, agent.Args...), Dir: cfg.Resolve(cfg.Runtime.Workspace),
		Env: process.Environment(cfg.Environ(), slices.Concat(cfg.Tools.Env.Pass, agent.PassEnv)),
	}
}

func refusalOf(route config.Route) error {
	if route.Refusal == "" {
		return nil
	}
	return &model.Error{Kind: model.NotFound, Message: route.Ref + " " + route.Refusal}
}

// newAgent also teaches the redactor the keys that the program is passed, since it may print them.
func (r *Routes) newAgent(route config.Route) *acp.Agent {
	command, timeouts := AgentCommand(r.cfg, route.Agent), r.cfg.Runtime.Timeouts
	for _, entry := range command.Env {
		if name, value, _ := strings.Cut(entry, "="); secret.IsName(name) {
			r.redactor.Learn(value)
		}
	}
	return &acp.Agent{
		Route: route.Ref, Command: command, ConfigPath: r.cfg.Path, Mode: route.Agent.Mode, Redact: r.redactor.Text,
		FirstToken: cmp.Or(millis(timeouts.FirstTokenMs), cloudFirstToken), Idle: millis(timeouts.IdleMs),
	}
}
