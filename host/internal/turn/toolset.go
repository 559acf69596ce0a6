package turn

import (
	"context"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/tool"
)

// ToolsetProvider supplies the tools and the system prompt, which can change while the host runs.
type ToolsetProvider interface {
	// GetToolset is called once for each turn.
	GetToolset(ctx context.Context, req event.Request) Toolset
	EndRun(runID string)
}

// LiveProvider is a ToolsetProvider whose tools have side effects, unlike an eval's. Only its turns may use an external agent.
type LiveProvider interface{ IsLive() }

// PolicyScoper is a ToolsetProvider whose tools access real files. Its policy for a run's audience replaces Runner.Policy.
type PolicyScoper interface {
	GetPolicy(reader event.Audience) *policy.Policy
}

// Toolset is the system prompt and the tools of one turn.
type Toolset struct {
	System string
	Tools  []tool.Tool
	// Deferred tools can be called, but their schemas are sent only after the conversation has loaded them.
	Deferred []tool.Tool
	// WithheldNames are tools that exist but are not offered. A call to one is never resolved to a similar tool.
	WithheldNames []string
	// Version changes whenever the tools do.
	Version uint64
	// Variant distinguishes the toolsets of one Version that have different tools.
	Variant  string
	Warnings []event.Warning
}

// Find returns the tool called name, or nil.
func (s Toolset) Find(name string) tool.Tool {
	for _, candidate := range slices.Concat(s.Tools, s.Deferred) {
		if candidate.Spec().Name == name {
			return candidate
		}
	}
	return nil
}

// KeepOnly returns s with only the tools whose name or alias is in names.
func (s Toolset) KeepOnly(names []string) Toolset {
	isListed := func(name string) bool { return slices.Contains(names, name) }
	return s.Exclude(" only "+strings.Join(names, " "), func(candidate tool.Tool) bool {
		return !isListed(candidate.Spec().Name) && !slices.ContainsFunc(executor.GetAliases(candidate), isListed)
	})
}

// Exclude returns s without the tools that isExcluded selects, and with variant appended to its Variant.
func (s Toolset) Exclude(variant string, isExcluded func(tool.Tool) bool) Toolset {
	s.WithheldNames = slices.Clip(s.WithheldNames)
	for _, candidate := range slices.Concat(s.Tools, s.Deferred) {
		if isExcluded(candidate) {
			s.WithheldNames = append(s.WithheldNames, candidate.Spec().Name)
		}
	}
	s.Tools = slices.DeleteFunc(slices.Clone(s.Tools), isExcluded)
	s.Deferred = slices.DeleteFunc(slices.Clone(s.Deferred), isExcluded)
	s.Variant += variant
	return s
}

// Include returns s with added, which replaces any tool of the same name.
func (s Toolset) Include(added tool.Tool) Toolset {
	name := added.Spec().Name
	s = s.Exclude(" +"+name, func(candidate tool.Tool) bool { return candidate.Spec().Name == name })
	s.Tools = append(s.Tools, added)
	return s
}
