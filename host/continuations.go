package host

import (
	"context"
	"net/http"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/operator"
	"github.com/mono-agent/mono-agent/host/internal/task/continuation"
	"github.com/mono-agent/mono-agent/host/internal/turn"
)

func (h *Host) newContinuationsFeature() feature {
	service := continuation.NewService(h.tasks)
	return feature{
		toolset: func(g *generation.Generation, _ event.Request, toolset turn.Toolset) turn.Toolset {
			network := g.Toolbox.Sandbox.Network()
			toolset.Tools = service.AttachClaims(g.Config, network, toolset.Tools)
			toolset.Deferred = service.AttachClaims(g.Config, network, toolset.Deferred)
			return toolset
		},
		start:     func(context.Context) { service.Start() },
		reloaded:  service.HandleReload,
		committed: service.HandleCommit,
		notices:   service.ListNotices,
		routes:    newContinuationRoutes(service),
	}
}

func newContinuationRoutes(service *continuation.Service) operator.Routes {
	const path = "/v1/operator/continuations"
	return operator.Routes{
		"GET " + path + "/health":       operator.Respond(func(*http.Request) (client.ContinuationHealth, error) { return service.Health() }),
		"GET " + path + "/token":        operator.Respond(func(*http.Request) (string, error) { return service.OperatorToken() }),
		"POST " + path + "/{id}/retry":  operator.WithID(service.Retry),
		"POST " + path + "/{id}/cancel": operator.WithID(service.Cancel),
		"POST " + path + "/{id}/resolve": operator.WithBody(func(r *http.Request, body struct{ Outcome string }) (client.Continuation, error) {
			return service.Resolve(r.PathValue("id"), body.Outcome)
		}),
	}
}
