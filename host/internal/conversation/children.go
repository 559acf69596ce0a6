package conversation

import (
	"context"
	"errors"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/turn"
)

// A child is the job of a subagent. It runs only while its parent waits for it, and ends before its parent does.
// Children have their own slot pool, so a parent never holds the slot that its child needs.

var errOrphaned = turn.NewFailure(event.CancelledByUser, "the run that started this subagent has ended")

// Delegate accepts a request that has a Parent. Its run does not start until Release.
func (m *Manager) Delegate(req event.Request) (event.Run, error) {
	if err := m.normalizeRequest(&req); err != nil {
		return event.Run{}, err
	}
	run, err := m.acceptRequest(req)
	m.suspendIfStopping(req.Parent.RunID, err)
	return run, err
}

// Release starts or resumes the children in ids. At most maxConcurrent children run at once in the host.
func (m *Manager) Release(ids []string, maxConcurrent int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.getPool(event.Subagent).capacity = maxConcurrent
	for _, id := range ids {
		if j := m.jobs[id]; j != nil {
			if j.state == stateHeld {
				j.state = stateReady
			}
			m.startWorkers(j.req.ConversationID)
		}
	}
}

// Join is Wait, called by the parent of the run childID.
func (m *Manager) Join(ctx context.Context, parentID, childID string) (run event.Run, err error) {
	m.mu.Lock()
	cannotStart := m.isStopping() && m.jobs[childID] != nil && !m.jobs[childID].state.hasWorker()
	m.mu.Unlock()
	if cannotStart {
		err = errStopping
	} else {
		run, err = m.Wait(ctx, childID)
	}
	m.suspendIfStopping(parentID, err)
	return run, err
}

// suspendIfStopping suspends parentID if childErr is channel.ErrStopping, so that the model never receives that error as a result.
func (m *Manager) suspendIfStopping(parentID string, childErr error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if parent := m.jobs[parentID]; parent != nil && errors.Is(childErr, channel.ErrStopping) {
		parent.cancel(errSuspended)
	}
}

// attachToParent requires m.mu. It returns false if the parent is ending, has ended, or is itself a child.
func (m *Manager) attachToParent(child *job) bool {
	parent := m.jobs[child.req.Parent.RunID]
	if parent == nil || parent.state.isEnding() || parent.req.Parent != nil {
		return false
	}
	parent.children = append(parent.children, child)
	return true
}

// beginEnding moves j to its last state, cancels its children and waits for their workers.
func (m *Manager) beginEnding(j *job) {
	m.mu.Lock()
	if j.state == stateRunning {
		j.state = stateFinishing
	} else {
		j.state = stateAborting
	}
	for _, child := range j.children {
		child.cancel(errOrphaned)
	}
	var activeChildren []*job
	for _, child := range j.children {
		if m.jobs[child.req.ID] == child {
			m.startWorkers(child.req.ConversationID)
		}
		if m.isActiveChild(child) {
			activeChildren = append(activeChildren, child)
		}
	}
	m.mu.Unlock()
	for _, child := range activeChildren {
		<-child.done
	}
}

// isActiveChild requires m.mu.
func (m *Manager) isActiveChild(child *job) bool {
	return child.state.hasWorker() && m.jobs[child.req.ID] == child
}
