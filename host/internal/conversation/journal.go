package conversation

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// journal implements turn.Journal for one job.
type journal struct {
	manager *Manager
	job     *job
}

func (j journal) Record(facts ...event.Fact) ([]event.Event, error) {
	events, err := j.manager.Ledger.Append(store.Entry{RunID: j.job.run.ID, Facts: facts})
	if err != nil {
		return nil, wrapStorageError(err)
	}
	return events, nil
}

func (j journal) Publish(fact event.Fact) {
	j.manager.Publish(event.Event{RunID: j.job.run.ID, ConversationID: j.job.req.ConversationID, At: j.manager.Now().UTC(), Fact: fact})
}

func (j journal) GetHistoryID(conversationID string) string {
	return j.manager.GetHistoryID(conversationID)
}

// HasSteering counts only users' messages, not the reports of tasks.
func (j journal) HasSteering() bool {
	return slices.ContainsFunc(j.listSteeringJobs(), func(queued *job) bool { return queued.req.Cause == nil })
}

func (j journal) listSteeringJobs() (matches []*job) {
	j.manager.mu.Lock()
	defer j.manager.mu.Unlock()
	for _, queued := range j.manager.queues[j.job.req.ConversationID] {
		isPending := queued != j.job && queued.state == stateWaiting && queued.ctx.Err() == nil
		if isPending && queued.req.Steer && !queued.req.Compact && canMerge(j.job.req, queued.req) {
			matches = append(matches, queued)
		}
	}
	return matches
}

// canMerge reports whether the run of running can fulfil queued, and its answer would reach the sender of queued.
func canMerge(running, queued event.Request) bool {
	switch {
	case running.MayBeQuiet() && !queued.MayBeQuiet(), running.Tools != nil, queued.Tools != nil, queued.Fresh, len(queued.Env) > 0:
		return false
	case running.Audience != queued.Audience, queued.Mode != "" && queued.Mode != running.Mode:
		return false
	case running.Schema != nil, queued.Schema != nil: // A structured answer applies to one request.
		return false
	case queued.DeliverTo == nil:
		return true
	}
	return running.DeliverTo.PostsAnswer() && running.DeliverTo.ConversationID == queued.DeliverTo.ConversationID
}

func (j journal) TakeSteering() (events []event.Event, _ error) {
	for _, queued := range j.listSteeringJobs() {
		merged, err := j.mergeJob(queued)
		if err != nil {
			return events, wrapStorageError(err)
		}
		events = append(events, merged...)
	}
	return events, nil
}

// mergeJob records the message of queued in this run and ends queued in one commit, so a crash can neither lose nor repeat it.
func (j journal) mergeJob(queued *job) ([]event.Event, error) {
	queued.outcomeMu.Lock()
	defer queued.outcomeMu.Unlock()
	if queued.ctx.Err() != nil {
		return nil, nil
	}
	message := j.manager.buildUserMessage(queued.req, queued.run.ReceivedAt)
	message.SteeredBy = queued.run.ID
	events, err := j.manager.Ledger.Append(
		store.Entry{RunID: j.job.run.ID, Facts: []event.Fact{message}},
		store.Entry{RunID: queued.run.ID, Facts: []event.Fact{event.Finished{Status: event.Succeeded, Delivery: event.DeliveryQuiet, SteeredInto: j.job.run.ID}}},
	)
	if err != nil {
		return nil, err
	}
	j.manager.setState(queued, stateMerged)
	queued.cancel(nil) // This wakes its worker, which dequeues it.
	return events[:1], nil
}
