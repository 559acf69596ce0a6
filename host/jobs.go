package host

import (
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/task/job"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/tool"
)

func (h *Host) newJobsFeature() feature {
	manager := job.NewManager(h.tasks)
	bindGeneration := func(g *generation.Generation) job.Generation {
		return job.Generation{Manager: manager, Config: g.Config, Commands: g.GetCommandOptions, Hold: g.Retain}
	}
	return feature{
		tools: func(g *generation.Generation) ([]tool.Tool, error) { return bindGeneration(g).Tools(), nil },
		toolset: func(g *generation.Generation, req event.Request, toolset turn.Toolset) turn.Toolset {
			return bindGeneration(g).ExtendToolset(req, toolset)
		},
		reloaded: manager.ApplyConfig,
	}
}
