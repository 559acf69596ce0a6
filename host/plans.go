package host

import (
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/task/plan"
	"github.com/mono-agent/mono-agent/host/internal/turn"
)

func (h *Host) newPlansFeature() feature {
	service := plan.NewService(h.tasks, h.broker)
	return feature{toolset: func(g *generation.Generation, req event.Request, toolset turn.Toolset) turn.Toolset {
		return service.ExtendToolset(g.Config, req, toolset)
	}}
}
