package conversation

import (
	"context"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
)

// jobState is the position of a job in its lifecycle. It only increases. A job that has ended is removed from the queues.
//
//	reserved -> held -> ready -> waiting -> running -> finishing
//	                                |-> merged
//	                                '-> aborting
//
// A restored job starts as held or ready, and only a child is held. A job that is suspended for the next host keeps its state.
type jobState int

const (
	// stateReserved counts against the queue limits while the request is being committed.
	stateReserved jobState = iota
	// stateHeld is a child that its parent has not released.
	stateHeld
	// stateReady is durable and has no worker, because the manager has not resumed it or is stopping.
	stateReady
	// stateWaiting has a worker that waits for a slot.
	stateWaiting
	// stateMerged was recorded in the conversation's running job as a steering message.
	stateMerged
	// stateAborting is recording its outcome without having run.
	stateAborting
	// stateRunning is executing its turn.
	stateRunning
	// stateFinishing is recording the outcome of its turn.
	stateFinishing
)

func (s jobState) hasWorker() bool { return s >= stateWaiting }

func (s jobState) isEnding() bool { return s == stateAborting || s == stateFinishing }

// startKind selects what a worker records before it runs the turn.
type startKind int

const (
	// startNew records Started and the user's message.
	startNew startKind = iota
	// startRecorded records nothing, because both were committed with the request.
	startRecorded
	// startResumed records Resumed, because a previous host started the run.
	startResumed
)

// job is an unfinished run.
type job struct {
	req    event.Request
	run    event.Run
	start  startKind
	ctx    context.Context
	cancel context.CancelCauseFunc
	// slotGranted is closed when the job is first in its conversation's queue and holds a slot of its channel.
	slotGranted chan struct{}
	// done is closed, by notifyDone, when waiters can read the outcome.
	done       chan struct{}
	notifyDone func()
	// outcomeMu is held by the goroutine that may end the run: its worker, or a running job that merges it.
	outcomeMu sync.Mutex

	// The remaining fields are guarded by Manager.mu.
	state    jobState
	children []*job
	// unrecordedEnd is an outcome that could not be written to the ledger yet.
	unrecordedEnd *event.Finished
}

func newJob(req event.Request) *job {
	j := &job{req: req, slotGranted: make(chan struct{}), done: make(chan struct{})}
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	j.notifyDone = sync.OnceFunc(func() { close(j.done) })
	return j
}

// markAccepted requires Manager.mu.
func (j *job) markAccepted(run event.Run) {
	j.run = run
	j.state = stateReady
	if j.req.Parent != nil {
		j.state = stateHeld
	}
}

// canStartWorker requires Manager.mu. A cancelled child needs no release, since it only records its outcome.
func (j *job) canStartWorker() bool {
	return j.state == stateReady || (j.state == stateHeld && j.ctx.Err() != nil)
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
