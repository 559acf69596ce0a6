package conversation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
)

// Every method in this file requires m.mu.

const (
	maxQueuedInConversation = 64
	maxUnfinishedInChannel  = 10_000
)

var errStopping = fmt.Errorf("%w; send the request again after it restarts", channel.ErrStopping)

// slotPool limits the concurrent runs of one channel.
type slotPool struct {
	unfinishedCount, usedSlotCount int
	// waiters are first in their conversations, and are granted slots in order.
	waiters []*job
	// capacity, if set, overrides concurrency.maxConcurrentRuns.
	capacity int
}

func (m *Manager) getPool(channelName string) *slotPool {
	if m.pools[channelName] == nil {
		m.pools[channelName] = &slotPool{}
	}
	return m.pools[channelName]
}

// checkAdmission returns an error if req cannot be queued now.
func (m *Manager) checkAdmission(req event.Request) error {
	queue := m.queues[req.ConversationID]
	hasSameSource := func(j *job) bool {
		return j.req.Channel == req.Channel && j.req.Source == req.Source && j.unrecordedEnd == nil
	}
	switch {
	case m.isStopping():
		return errStopping
	case m.jobs[req.ID] != nil:
		return fmt.Errorf("%w: another run has this id", channel.ErrInvalid)
	case req.Exclusive && slices.ContainsFunc(queue, hasSameSource):
		return fmt.Errorf("%w with an earlier request; wait for that one to end, or use another conversationId", channel.ErrBusy)
	case len(queue) > maxQueuedInConversation:
		return fmt.Errorf("%w: %d messages are already waiting in this conversation; wait for them or cancel them", channel.ErrQueueFull, maxQueuedInConversation)
	}
	pool := m.getPool(req.Channel)
	if pool.unfinishedCount >= maxUnfinishedInChannel {
		return fmt.Errorf("%w: this channel has %d unfinished runs; try again later", channel.ErrQueueFull, pool.unfinishedCount)
	}
	wouldWait := len(queue) > 0 || !m.hasFreeSlot(pool)
	limit := m.settings.Load().Concurrency.MaxPendingRuns
	if limit > 0 && wouldWait && req.Parent == nil && pool.unfinishedCount-pool.usedSlotCount >= limit {
		return fmt.Errorf("%w: %d runs are already waiting; try again later, or raise concurrency.maxPendingRuns", channel.ErrQueueFull, limit)
	}
	return nil
}

func (m *Manager) enqueue(j *job) {
	m.jobs[j.req.ID] = j
	m.getPool(j.req.Channel).unfinishedCount++
	m.queues[j.req.ConversationID] = append(m.queues[j.req.ConversationID], j)
}

func (m *Manager) dequeue(j *job) {
	isJob := func(other *job) bool { return other == j }
	delete(m.jobs, j.req.ID)
	pool := m.getPool(j.req.Channel)
	pool.unfinishedCount--
	pool.waiters = slices.DeleteFunc(pool.waiters, isJob)
	if isClosed(j.slotGranted) {
		pool.usedSlotCount--
		m.grantSlots(pool)
	}
	if queue := slices.DeleteFunc(m.queues[j.req.ConversationID], isJob); len(queue) == 0 {
		delete(m.queues, j.req.ConversationID)
	} else {
		m.queues[j.req.ConversationID] = queue
		m.requestSlot(queue[0])
	}
	j.cancel(nil)
	j.notifyDone()
}

// requestSlot adds first, the first job of a conversation, to the waiters of its pool. A held or ready job takes no slot.
func (m *Manager) requestSlot(first *job) {
	pool := m.getPool(first.req.Channel)
	if (first.state == stateReserved || first.state.hasWorker()) && !isClosed(first.slotGranted) && !slices.Contains(pool.waiters, first) {
		pool.waiters = append(pool.waiters, first)
		m.grantSlots(pool)
	}
}

func (m *Manager) hasFreeSlot(pool *slotPool) bool {
	limit := cmp.Or(pool.capacity, m.settings.Load().Concurrency.MaxConcurrentRuns)
	return limit == 0 || pool.usedSlotCount < limit
}

func (m *Manager) grantSlots(pool *slotPool) {
	for len(pool.waiters) > 0 && m.hasFreeSlot(pool) {
		close(pool.waiters[0].slotGranted)
		pool.waiters = pool.waiters[1:]
		pool.usedSlotCount++
	}
}

// startWorkers starts a worker for each eligible job of conversationID, which must have a job.
func (m *Manager) startWorkers(conversationID string) {
	for _, j := range m.queues[conversationID] {
		if j.canStartWorker() && !m.isStopping() {
			j.state = stateWaiting
			m.activeCount++
			m.workers.Go(func() { m.runWorker(j) })
		}
	}
	m.requestSlot(m.queues[conversationID][0])
}

func (m *Manager) decrementActiveCount() {
	m.activeCount--
	if m.activeCount == 0 {
		select {
		case m.idle <- struct{}{}:
		default:
		}
	}
}

// listJobs returns all jobs, oldest first.
func (m *Manager) listJobs() []*job {
	return slices.SortedFunc(maps.Values(m.jobs), func(a, b *job) int { return a.run.ReceivedAt.Compare(b.run.ReceivedAt) })
}
