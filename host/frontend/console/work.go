package console

import (
	"time"

	"github.com/mono-agent/mono-agent/host/admin/cron"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
)

const shownTicks = 10

func showCron(c call) (any, error) {
	options, err := c.agent.configOptions()
	if err != nil {
		return nil, err
	}
	board, err := cron.GetBoard(c.Context(), c.agent.Client, options, time.Now())
	if err != nil {
		return nil, err
	}
	ledger, err := c.ledger()
	if err != nil {
		return nil, err
	}
	history := map[string][]client.CronTick{}
	for _, job := range board.Jobs {
		if history[job.ID], err = cron.ListTicks(ledger, job.ID, shownTicks); err != nil {
			return nil, err
		}
	}
	return map[string]any{"scheduling": board.Scheduling, "jobs": board.Jobs, "history": history}, nil
}

func runCron(c call) (any, error) {
	var asked client.CronRun
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	run, err := c.agent.RunCron(c.Context(), asked)
	return summary(run), err
}

func enableCron(c call) (any, error) {
	var asked client.CronSwitch
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	return c.agent.EnableCron(c.Context(), asked)
}

func listTasks(c call) (any, error) {
	ledger, err := c.ledger()
	if err != nil {
		return nil, err
	}
	return ledger.ListTasks(replay.TaskFilter{Limit: c.count("limit", pageSize, maxListed)})
}

func showTask(c call) (any, error) { return c.agent.Task(c.Context(), c.PathValue("task")) }

func cancelTask(c call) (any, error) { return c.agent.CancelTask(c.Context(), c.PathValue("task")) }
