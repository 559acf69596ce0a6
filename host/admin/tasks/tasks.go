// Package tasks reports an agent's tasks, whether or not a host is running.
package tasks

import (
	"context"
	"errors"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task/job"
)

// IsProcess reports whether task is a job or a monitor. Neither outlives its host.
func IsProcess(task event.Task) bool {
	return task.Kind == event.JobKind || task.Kind == event.MonitorKind
}

// ListTasks returns the tasks that match filter, newest first. If agent is not running, no process is listed as active.
func ListTasks(ctx context.Context, agent *client.Client, ledger replay.Ledger, filter replay.TaskFilter) ([]event.Task, error) {
	tasks, err := ledger.ListTasks(filter)
	if _, infoErr := agent.Info(ctx); errors.Is(infoErr, client.ErrNotRunning) {
		for i, task := range tasks {
			if IsProcess(task) {
				tasks[i] = job.GetOfflineTask(task)
			}
		}
	}
	return tasks, err
}

// GetReport returns the result of request for task. If no host is running, it returns the stored report of a process,
// and client.ErrNotRunning for any other task.
func GetReport(ctx context.Context, task replay.Task, request func(context.Context, string) (event.TaskReport, error)) (event.TaskReport, error) {
	report, err := request(ctx, task.ID)
	if errors.Is(err, client.ErrNotRunning) && IsProcess(task.Task) {
		return job.GetOfflineReport(task)
	}
	return report, err
}
