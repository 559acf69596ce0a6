package turn

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/turn/nearmiss"
	"github.com/mono-agent/mono-agent/host/tool"
)

// resolveCalls corrects near-miss tool names and arguments in place. It runs before the reply is recorded,
// so that policy, hooks, approvals, replay and the model's own history all see the call that is executed.
func (t *turn) resolveCalls(calls []event.ToolCall) {
	for index := range calls {
		call := &calls[index]
		target := t.toolset.Find(call.Name)
		if target == nil {
			target = t.toolset.findNearMiss(call.Name)
		}
		if target != nil {
			call.Name = target.Spec().Name
			call.Arguments = nearmiss.ResolveArguments(call.Arguments, target.Spec().Schema)
		}
	}
}

// findNearMiss returns nil unless name denotes exactly one tool of s.
func (s Toolset) findNearMiss(name string) tool.Tool {
	tools := slices.Concat(s.Tools, s.Deferred)
	candidates := make([]nearmiss.Tool, len(tools))
	for index, candidate := range tools {
		candidates[index] = nearmiss.Tool{Name: candidate.Spec().Name, Aliases: executor.GetAliases(candidate)}
	}
	for _, withheldName := range s.WithheldNames {
		candidates = append(candidates, nearmiss.Tool{Name: withheldName})
	}
	if index := nearmiss.ResolveToolName(name, candidates); index >= 0 && index < len(tools) {
		return tools[index]
	}
	return nil
}
