package host

import (
	"context"
	"errors"
	"os"

	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/internal/evalrun"
	"github.com/mono-agent/mono-agent/store"
)

// Evaluate runs cases against the agent that Start would run, whether or not it is running. The model sees the real prompt and
// tool definitions, for which the MCP servers are started. No tool with an effect runs, no hook fires and no channel starts,
// and the agent's ledger and memory are not opened. If ctx ends, it returns the results so far with the error.
func Evaluate(ctx context.Context, agent Options, cases []eval.Case, options eval.Options) (_ []eval.Result, err error) {
	if err := agent.validate(); err != nil {
		return nil, err
	}
	cfg, judge, err := evalrun.BuildConfigs(agent.Config, options)
	if err != nil {
		return nil, err
	}
	scratchDirectory, err := os.MkdirTemp("", "mono-agent-eval-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratchDirectory)

	// This host is never started, so its features only provide their tools.
	h := newHost(Options{Config: cfg, Tools: agent.Tools, Identity: agent.Identity, Local: agent.Local})
	if h.ledger, err = store.Open(scratchDirectory, store.Options{}); err != nil {
		return nil, err
	}
	defer h.ledger.Close()
	if err := h.buildComponents(ctx); err != nil {
		return nil, err
	}
	g := h.generations.Get()
	defer func() { err = errors.Join(err, g.Close()) }()
	if err := g.Runner.Routes.CheckPrimary(); err != nil && len(cfg.Runtime.Fallbacks) == 0 {
		return nil, err
	}
	return evalrun.Agent{Runner: g.Runner, Toolbox: g.Toolbox, Settings: g.GetSettings(), Judge: judge, Scratch: scratchDirectory}.RunAll(ctx, cases, options)
}

// Evaluate is [Evaluate] for this host's agent with its current config. The cases do not affect the host.
func (h *Host) Evaluate(ctx context.Context, cases []eval.Case, options eval.Options) ([]eval.Result, error) {
	agent := h.options
	agent.Config = h.generations.GetConfig()
	return Evaluate(ctx, agent, cases, options)
}
