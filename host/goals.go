package host

import (
	"context"
	"net/http"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/operator"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/task/goal"
)

func (h *Host) newGoalsFeature() feature {
	service := goal.NewService(h.tasks, goal.Options{
		GetWorkspace: func() policy.Paths { return h.generations.Get().Toolbox.Workspace },
		RunScript:    h.generations.RunScript,
		CompletePrompt: func(ctx context.Context, purpose, system, text string) (string, []event.Fact, error) {
			return h.generations.Get().Runner.CompletePrompt(ctx, purpose, system, text)
		},
	})
	return feature{
		committed: service.HandleCommit,
		routes: operator.Routes{"POST /v1/goals": operator.WithBody(func(r *http.Request, definition client.Goal) (event.Task, error) {
			return service.StartGoal(r.Context(), definition)
		})},
	}
}
