// Package job runs commands that outlast their turn: jobs, which wake their conversation when they end,
// and monitors, which wake it with the lines that they print.
package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/store"
)

// kinds are the task kinds of this package.
var kinds = []string{event.JobKind, event.MonitorKind}

// Manager queues and supervises commands for the lifetime of the host.
type Manager struct {
	task.Dependencies
	runner *task.Runner

	mu sync.Mutex
	// active holds the commands that have not ended, oldest first.
	active []*command
}

// NewManager registers the job and monitor kinds with runner.
func NewManager(runner *task.Runner) *Manager {
	m := &Manager{Dependencies: runner.Dependencies, runner: runner}
	for _, name := range kinds {
		runner.Register(task.Kind{Name: name, Resume: m.resumeTask, Cancel: m.cancelTask, Report: m.getReport, Prune: m.pruneTasks})
	}
	return m
}

// ApplyConfig applies the current concurrency limit. A command that has started keeps its other limits.
func (m *Manager) ApplyConfig() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.assignSlots()
}

// resumeTask marks a command that died with the previous host as interrupted, and sends its pending notice. It reruns nothing.
func (m *Manager) resumeTask(stored store.Task) {
	r, err := task.Decode[record](stored)
	if err != nil {
		m.Log.Error("cannot read a "+stored.Kind, "id", stored.ID, "error", err)
		return
	}
	if isAlive(r.State) {
		r.State, r.Summary = interrupted.state, interrupted.summary
		r.Notice = r.formatEndNotice(preview(savedOutput(r.OutputPath), m.GetConfig().ProcessJobs.PreviewChars), batch{})
		m.saveOrLog(*r)
	}
	if !m.IsLocal {
		m.runner.Go(func(context.Context) { m.notifyAndEnd(*r) })
	}
}

// addCommand adds c to the queue within the limits of cfg, and reports whether it has to wait for a slot.
func (m *Manager) addCommand(c *command, cfg *config.Config) (isQueued bool, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	totalCount, conversationCount := 0, 0
	for _, other := range m.active {
		if other.kind == c.kind {
			totalCount++
			if other.conversation == c.conversation {
				conversationCount++
			}
		}
	}
	jobs, monitors, isJob := cfg.ProcessJobs, cfg.Monitors, c.kind == event.JobKind
	switch {
	case m.runner.Context().Err() != nil:
		return false, errors.New("the agent is stopping, so nothing was started")
	case isJob && conversationCount >= jobs.MaxActivePerConversation:
		return false, fmt.Errorf("this conversation is at its limit of %d background jobs (processJobs.maxActivePerConversation); wait until one ends, or stop one", jobs.MaxActivePerConversation)
	case isJob && totalCount >= jobs.MaxConcurrent+jobs.MaxQueued:
		return false, fmt.Errorf("the queue of background jobs is full (processJobs.maxQueued is %d); try later, or run the command without background", jobs.MaxQueued)
	case !isJob && conversationCount >= monitors.MaxActivePerConversation:
		return false, fmt.Errorf("this conversation is at its limit of %d monitors (monitors.maxActivePerConversation); stop one first", monitors.MaxActivePerConversation)
	case !isJob && totalCount >= monitors.MaxActive:
		return false, fmt.Errorf("the agent is at its limit of %d monitors (monitors.maxActive); try later", monitors.MaxActive)
	}
	m.active = append(m.active, c)
	m.assignSlots()
	return !c.hasSlot, nil
}

// assignSlots gives the free slots to the oldest queued jobs. Monitors do not count against the limit. It requires m.mu.
func (m *Manager) assignSlots() {
	freeCount := m.GetConfig().ProcessJobs.MaxConcurrent
	for _, c := range m.active {
		if c.kind == event.JobKind {
			if freeCount--; freeCount < 0 {
				continue
			}
		}
		if !c.hasSlot {
			c.hasSlot = true
			close(c.mayStart)
		}
	}
}

// removeCommand frees c's slot and closes c.done.
func (m *Manager) removeCommand(c *command) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.active = slices.DeleteFunc(m.active, func(other *command) bool { return other == c })
	m.assignSlots()
	close(c.done)
}

// findCommand returns nil if the command of the task id has ended.
func (m *Manager) findCommand(id string) *command {
	m.mu.Lock()
	defer m.mu.Unlock()
	if index := slices.IndexFunc(m.active, func(c *command) bool { return c.id == id }); index >= 0 {
		return m.active[index]
	}
	return nil
}

func (m *Manager) cancelTask(ctx context.Context, stored store.Task) error {
	return m.stopCommand(ctx, stored.ID, cancelledByOwner)
}

// stopCommand returns once the command's outcome is saved.
func (m *Manager) stopCommand(ctx context.Context, id string, cause *outcome) error {
	c := m.findCommand(id)
	if c == nil {
		return nil
	}
	c.stop(cause)
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// getReport includes the unsaved output of a running command.
func (m *Manager) getReport(stored store.Task) (event.TaskReport, error) {
	c := m.findCommand(stored.ID)
	if c == nil {
		return readSavedReport(stored)
	}
	r, err := task.Decode[record](stored)
	if err != nil {
		return event.TaskReport{}, err
	}
	r.OutputBytes = c.output.size()
	return r.buildReport(c.output.textSoFar())
}
