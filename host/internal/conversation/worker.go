package conversation

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/schema"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// maxResumes ends a crash loop that the run itself may cause.
	maxResumes = 3
	// maxResumeAge prevents the side effects of a stale request.
	maxResumeAge = 24 * time.Hour
)

var (
	errCancelled  = turn.NewFailure(event.CancelledByUser, "the run was cancelled")
	errUnrecorded = turn.NewFailure(event.StorageFailure, "the run failed while the ledger could not be written")
	// errSuspended stops a run without ending it, so that the next host resumes it.
	errSuspended = errors.New("the agent is stopping")
)

// runWorker is the goroutine of j.
func (m *Manager) runWorker(j *job) {
	if err := m.checkResumeLimits(j.run); err != nil {
		j.cancel(err)
	}
	select {
	case <-j.slotGranted:
	case <-j.ctx.Done():
	case <-m.stopping:
	}
	if m.isStopping() {
		j.cancel(errSuspended)
	}
	j.outcomeMu.Lock()
	hasEnded := m.getState(j) == stateMerged || m.finishJob(j, m.runJob(j))
	j.outcomeMu.Unlock()

	m.mu.Lock()
	defer m.mu.Unlock()
	if hasEnded {
		m.dequeue(j)
	}
	j.notifyDone()
	m.decrementActiveCount()
}

func (m *Manager) getState(j *job) jobState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return j.state
}

func (m *Manager) setState(j *job, state jobState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	j.state = state
}

func (m *Manager) checkResumeLimits(run event.Run) error {
	switch {
	case run.Resumes >= maxResumes:
		return turn.NewFailure(event.ProcessDeath, "the agent stopped %d times during this run, so it was not resumed; send the request again if it is still needed", run.Resumes+1)
	case m.Now().Sub(run.ReceivedAt) > maxResumeAge:
		return turn.NewFailure(event.ProcessDeath, "the agent stopped before this run ended and restarted over a day later; send the request again if it is still needed")
	}
	return nil
}

// runJob executes the turn of j under its timeout, and converts a panic to an error.
func (m *Manager) runJob(j *job) (outcome turn.Outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			m.Log.Error("run crashed", "run", j.run.ID, "cause", cause, "stack", string(debug.Stack()))
			outcome = turn.Outcome{Err: fmt.Errorf("internal error: %v", cause)}
		}
	}()
	if err := m.clearUnreadableHistory(j.req, j.run.ConversationID); err != nil {
		return turn.Outcome{Err: err}
	}
	if j.ctx.Err() != nil {
		if j.start == startResumed { // The turn has to record results for the calls that the previous host left open.
			return m.Turns.Run(j.ctx, j.run, j.req, journal{m, j})
		}
		return turn.Outcome{Err: context.Cause(j.ctx)}
	}
	if err := m.recordStart(j); err != nil {
		return turn.Outcome{Err: err}
	}
	m.setState(j, stateRunning)

	ctx := j.ctx
	if timeout := time.Duration(j.req.MaxRunMs) * time.Millisecond; timeout > 0 {
		configKey := "maxRunMs"
		if j.req.Parent != nil {
			configKey = "the subagent's timeoutMs"
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, turn.NewFailure(event.Timeout, "the run passed its time limit of %v; raise %s if it needs longer", timeout, configKey))
		defer cancel()
	}
	outcome = m.Turns.Run(ctx, j.run, j.req, journal{m, j})
	if m.settings.Load().Session.RolloverNotice && j.req.Schema == nil && outcome.Answer != "" && !prompt.IsQuiet(outcome.Answer) && m.isFirstAfterRollover(j.run) {
		outcome.Answer = "(A new day, so this conversation starts afresh.)\n\n" + outcome.Answer
	}
	return outcome
}

func (m *Manager) recordStart(j *job) (err error) {
	switch j.start {
	case startNew:
		_, err = journal{m, j}.Record(m.buildStartFacts(j.req, j.run.ReceivedAt)...)
	case startResumed:
		_, err = journal{m, j}.Record(event.Resumed{Count: j.run.Resumes + 1})
	}
	return err
}

func (m *Manager) buildStartFacts(req event.Request, receivedAt time.Time) []event.Fact {
	facts := []event.Fact{event.Started{PerMessage: m.settings.Load().Session.Mode == "per-message", Fresh: req.Fresh}}
	if !req.Compact {
		facts = append(facts, m.buildUserMessage(req, receivedAt))
	}
	return facts
}

func (m *Manager) buildUserMessage(req event.Request, receivedAt time.Time) event.UserSaid {
	settings := m.settings.Load()
	location := settings.Location
	if zone, err := time.LoadLocation(req.Timezone); req.Timezone != "" && err == nil {
		location = zone
	}
	contextText := strings.TrimSpace(prompt.Context(receivedAt.In(location), req) + "\n" + req.Background)
	if req.Cause == nil && req.Parent == nil { // Only a user's message can request a skill.
		contextText += "\n" + m.Redactor.Text(settings.Annotate(req.Text))
	}
	if req.Schema != nil {
		contextText = strings.TrimSpace(contextText) + "\n[" + schema.Instruction(req.Schema) + "]"
	}
	return event.UserSaid{Text: req.Text, Images: req.Images, Context: strings.TrimSpace(contextText), Host: req.Cause != nil}
}

func (m *Manager) isFirstAfterRollover(run event.Run) bool {
	previous, err := m.Ledger.Runs(store.RunFilter{ConversationID: run.BaseConversationID, Before: run.ID, Limit: 1})
	return err == nil && len(previous) > 0 && previous[0].ConversationID != run.ConversationID
}
