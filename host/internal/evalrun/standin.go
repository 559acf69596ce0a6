package evalrun

import (
	"context"
	"fmt"

	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/evalrun/playback"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/tool"
)

// maxUnrecorded stops a model that keeps looking for another way, and is paid for at each step.
const maxUnrecorded = 10

// standIn has a tool's definition, and no way to run it unless it stays live.
type standIn struct {
	trial   *trial
	spec    tool.Spec
	aliases []string
	live    tool.Tool
	// server and instructions are those of an MCP tool. They go into the system prompt.
	server, instructions string
}

func staysLive(one tool.Tool) bool {
	return playback.StaysLive(one.Spec().Name) && one.Spec().Effect == tool.Read && executor.GetAliases(one) == nil
}

// GetToolset implements turn.ToolsetProvider.
func (t *trial) GetToolset(context.Context, event.Request) turn.Toolset {
	kit := t.kit
	kit.Tools, kit.Deferred = t.standIns(kit.Tools), t.standIns(kit.Deferred)
	return kit
}

// EndRun implements turn.ToolsetProvider.
func (t *trial) EndRun(string) {}

func (t *trial) standIns(tools []tool.Tool) (all []tool.Tool) {
	for _, one := range tools {
		s := standIn{trial: t, spec: one.Spec(), aliases: executor.GetAliases(one)}
		if mcpTool, ok := one.(mcp.Tool); ok {
			s.server, s.instructions = mcpTool.Server(), mcpTool.Instructions()
		}
		if staysLive(one) {
			s.live = one
		}
		all = append(all, s)
	}
	return all
}

func (s standIn) Spec() tool.Spec      { return s.spec }
func (s standIn) Aliases() []string    { return s.aliases }
func (s standIn) Server() string       { return s.server }
func (s standIn) Instructions() string { return s.instructions }

func (s standIn) Run(ctx context.Context, call tool.Call) (result tool.Result, err error) {
	t, outcome := s.trial, eval.Recorded
	result, found := t.tape.Play(t.namesOf(s.spec.Name), call.Arguments)
	switch {
	case found:
	case s.live != nil:
		outcome = eval.Live
		result, err = s.live.Run(ctx, call)
	default:
		outcome = eval.Unrecorded
	}
	t.outcomes[call.Number] = outcome
	if reason := t.reasonToStop(call.RunID); reason != nil {
		t.stop(reason)
	}
	return result, err
}

// namesOf returns all that a case may call a tool.
func (t *trial) namesOf(name string) []string {
	return append([]string{name}, executor.GetAliases(t.kit.Find(name))...)
}

// reasonToStop saves the rest of a run that has already failed.
func (t *trial) reasonToStop(runID string) error {
	unrecorded := 0
	for _, outcome := range t.outcomes {
		if outcome == eval.Unrecorded {
			unrecorded++
		}
	}
	if unrecorded >= maxUnrecorded {
		return fmt.Errorf(`stopped after %d calls with no recorded result; add them to "results"`, unrecorded)
	}
	run, err := t.ledger.Run(runID)
	if err != nil {
		return err
	}
	for _, limit := range t.checkLimits(run.Usage, nil) {
		if !limit.Passed {
			return fmt.Errorf("stopped at %s: %s", limit.Key, limit.Detail)
		}
	}
	return nil
}
