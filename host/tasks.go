package host

import (
	"context"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/operator"
	"github.com/mono-agent/mono-agent/host/internal/task"
)

func (h *Host) newTaskRunner() *task.Runner {
	return task.NewRunner(task.Dependencies{
		Ledger: h.ledger, GetAgent: func() channel.Agent { return h.agent }, GetConfig: h.generations.GetConfig,
		CheckDailyBudget: h.generations.CheckDailyBudget, IsLocal: h.options.Local, Redactor: h.redactor, Now: h.options.Now, Log: h.log,
	})
}

// newTasksFeature runs the kinds that the job, continuation, plan and goal features register.
func (h *Host) newTasksFeature() feature {
	return feature{
		start:    func(context.Context) { h.tasks.Start() },
		run:      h.tasks.Run,
		reloaded: func() { h.tasks.RequestPrune() },
		routes: operator.Routes{
			"GET /v1/tasks/{id}":         operator.WithID(h.tasks.GetReport),
			"POST /v1/tasks/{id}/cancel": operator.WithID(h.tasks.CancelTask),
		},
	}
}
