// Package turn is the loop in which a model and its tools answer one request.
package turn

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// Journal records the events of one run.
type Journal interface {
	// Record returns once facts are durable.
	Record(facts ...event.Fact) ([]event.Event, error)
	// Publish sends a transient fact to subscribers without storing it.
	Publish(event.Fact)
	// TakeSteering records the pending steering messages in this run, and returns their events.
	TakeSteering() ([]event.Event, error)
	HasSteering() bool
	// GetHistoryID returns the ID of the current history of conversationID.
	GetHistoryID(conversationID string) string
}

// Runner holds the dependencies that all turns share. Its fields must not change after the first call of Run.
type Runner struct {
	Ledger   *store.Ledger
	Routes   *provider.Routes
	Toolsets ToolsetProvider
	Policy   *policy.Policy
	Hooks    *hooks.Runner
	Broker   *approval.Broker
	// Memory is nil for an agent that has none.
	Memory Memory
	// Permissions has the settings of approvals. Its rules are compiled into Policy.
	Permissions config.Permissions
	FormTimeout time.Duration
	Runtime     config.Runtime
	Budget      config.Budget
	Location    *time.Location
	Now         func() time.Time
	Redactor    secret.Redactor
	// Spill saves the full text of a truncated result, and returns its path.
	Spill func(call tool.Call, fullText []byte) (string, error)
	// OnUnattendedRefusal is passed to executor.Executor.
	OnUnattendedRefusal func(req event.Request, toolName string, allowRules []string)

	prefixes     prefixCache
	runningTools sync.WaitGroup
}

// Outcome is the result of a turn. It is not recorded yet: it commits together with the end of the run.
type Outcome struct {
	// Facts is the final reply, or the results of interrupted calls.
	Facts  []event.Fact
	Answer string
	// IntermediateText is the part of Answer that was written beside tool calls. It is also set when Err is.
	IntermediateText string
	Files            []event.File
	// Err is a *Failure, the cause of the context, or an error from the journal or the ledger.
	Err error
	// Partial is the streamed text of an interrupted reply.
	Partial string
}

// turn is the state of one Runner.Run call. It implements executor.Caller.
type turn struct {
	*Runner
	run       event.Run
	req       event.Request
	principal executor.Principal
	executor  *executor.Executor
	toolset   Toolset
	journal   Journal
	chain     *provider.Chain
	prefix    prefix
	history   prompt.History
	progress  progress
	outcome   Outcome
	// hasCompactionFailed prevents a failed compaction from being retried, and charged, at every step.
	hasCompactionFailed bool
	// classifierDenialCount counts consecutive denials.
	classifierDenialCount int
	// rewriteCount is Ledger.GetRewriteCount at the time that history was loaded.
	rewriteCount int64
}

// Run continues run from its last recorded event, which for a new run is the user's message.
func (r *Runner) Run(ctx context.Context, run event.Run, req event.Request, journal Journal) Outcome {
	t := &turn{Runner: r, run: run, req: req, journal: journal}
	defer r.runningTools.Go(func() { r.Toolsets.EndRun(run.ID) })
	err := t.prepareTurn(ctx)
	switch {
	case err == nil && t.progress.finalText != nil: // The previous host stopped during a Stop hook.
		var finalText string
		finalText, _, err = t.validateReply(*t.progress.finalText)
		t.outcome = t.composeAnswer(finalText, t.progress.isReplyTruncated)
	case err == nil && req.Compact:
		err = t.compactOnRequest(ctx)
	case err == nil:
		err = t.runSteps(ctx)
	}
	if err != nil {
		t.outcome.Err = err
		t.outcome.Facts = t.progress.buildInterruptedResults(err)
		t.outcome.IntermediateText = t.selectIntermediateText("")
	}
	t.outcome.Files = t.progress.files
	return t.outcome
}

// Wait returns when every tool has stopped. A tool can outlive a cancelled turn.
func (r *Runner) Wait() { r.runningTools.Wait() }

func (t *turn) prepareTurn(ctx context.Context) (err error) {
	if err := t.restoreProgress(); err != nil {
		return err
	}
	if err := t.loadPrincipal(); err != nil {
		return err
	}
	if err := t.loadHistory(); err != nil {
		return err
	}
	if t.executor, err = t.newExecutor(); err != nil {
		return err
	}
	if t.chain, err = t.Routes.Chain(t.req.Model, t.req.Effort); err != nil {
		return err
	}
	t.toolset = t.Toolsets.GetToolset(ctx, t.req)
	if t.req.Tools != nil {
		t.toolset = t.toolset.KeepOnly(t.req.Tools)
	}
	if err := t.recallMemories(ctx); err != nil {
		return err
	}
	if err := t.recordWarnings(t.toolset.Warnings...); err != nil {
		return err
	}
	if t.progress.stepCount > 0 || t.progress.hasHostMessage || t.req.Compact || t.req.Cause != nil {
		return nil
	}
	return t.runPromptHooks(ctx, t.req.Text)
}

// restoreProgress replays the events of a run that a previous host started. An external agent's run cannot be resumed.
func (t *turn) restoreProgress() error {
	if t.run.Status != event.Running {
		return nil
	}
	events, err := t.Ledger.Events(store.EventFilter{RunID: t.run.ID})
	if err != nil {
		return err
	}
	t.progress.applyEvents(events)
	if route := t.progress.externalRoute; route != "" {
		return NewFailure(event.ProcessDeath, "the agent stopped while %s was working on this. It may have acted already, so the request was not sent again; check what it did before repeating it", route)
	}
	return nil
}

// newExecutor narrows the policy to the run's audience, and to the modes of the principal and the request.
func (t *turn) newExecutor() (_ *executor.Executor, err error) {
	narrowed := t.Policy
	if scoper, ok := t.Toolsets.(PolicyScoper); ok {
		narrowed = scoper.GetPolicy(t.req.Audience)
	}
	for _, mode := range []string{t.principal.Request.Mode, t.req.Mode} {
		if narrowed, err = narrowed.Narrow(policy.Limit{Mode: policy.Mode(mode)}); err != nil {
			return nil, err
		}
	}
	return &executor.Executor{
		Request: t.req, Principal: t.principal, Caller: t, Classify: t.classifyCall, OnUnattendedRefusal: t.OnUnattendedRefusal,
		Ledger: t.Ledger, Broker: t.Broker, Hooks: t.Hooks, Redactor: t.Redactor, Now: t.Now,
		Policy: narrowed, Permissions: t.Permissions, FormTimeout: t.FormTimeout, RunningTools: &t.runningTools,
	}, nil
}

// runPromptHooks runs the hooks for a user's message, and records the context that they add.
func (t *turn) runPromptHooks(ctx context.Context, text string) error {
	outcome, err := t.executor.RunHooks(ctx, hooks.Input{Event: t.selectHookEvent(hooks.UserPromptSubmit, hooks.SubagentStart), Text: text})
	if err != nil {
		return err
	}
	return t.executor.RecordHookContext(outcome, "")
}

// runSteps alternates tool calls and model replies until a reply is an acceptable answer.
func (t *turn) runSteps(ctx context.Context) error {
	for {
		if err := t.executeOpenCalls(ctx); err != nil {
			return err
		}
		if err := t.checkLimits(); err != nil {
			return err
		}
		if err := t.reloadIfRewritten(); err != nil {
			return err
		}
		reply, facts, err := t.generateReply(ctx)
		if t.isUnansweredReminder(ctx, err) {
			return t.finishTurn(ctx, "", nil)
		}
		if err != nil {
			return err
		}
		if len(reply.ToolCalls) == 0 {
			answer, correction, err := t.validateReply(reply.Text)
			switch {
			case err != nil:
				return errors.Join(t.RecordFacts(facts...), err)
			case correction == "" && t.needsReminder(answer):
				correction = emptyReplyReminder
			case correction == "":
				return t.finishTurn(ctx, answer, facts)
			}
			facts = append(facts, event.UserSaid{Text: correction, Host: true})
		}
		if err := t.RecordFacts(facts...); err != nil {
			return err
		}
	}
}

// finishTurn records facts before any Stop hook runs, so that an interrupted hook causes no second model call.
func (t *turn) finishTurn(ctx context.Context, finalText string, facts []event.Fact) error {
	if err := t.reloadIfRewritten(); err != nil {
		return err
	}
	outcome := t.composeAnswer(finalText, slices.ContainsFunc(facts, isOutputLimitWarning))
	facts = append(facts, t.saveToMemory(ctx, outcome.Answer)...)
	if stopEvent := t.selectHookEvent(hooks.Stop, hooks.SubagentStop); t.Hooks.Has(stopEvent) {
		if err := t.RecordFacts(facts...); err != nil {
			return err
		}
		facts = nil
		_, _ = t.executor.RunHooks(ctx, hooks.Input{Event: stopEvent, Text: outcome.Answer}) // A failed hook does not fail the run.
	}
	t.outcome = outcome
	t.outcome.Facts = facts
	return nil
}

// RecordFacts implements executor.Caller.
func (t *turn) RecordFacts(facts ...event.Fact) error {
	events, err := t.journal.Record(facts...)
	t.applyEvents(events)
	return err
}

func (t *turn) recordWarnings(warnings ...event.Warning) error {
	for _, warning := range warnings {
		if err := t.RecordFacts(event.Warning{Code: warning.Code, Text: t.Redactor.Text(warning.Text)}); err != nil {
			return err
		}
	}
	return nil
}

// applyEvents derives history and progress from recorded events only, so a resumed turn reaches the same state.
func (t *turn) applyEvents(events []event.Event) {
	for _, recorded := range events {
		if _, isForOtherConversation := recorded.Fact.(event.Notified); !isForOtherConversation {
			t.history.Add(recorded)
		}
	}
	t.progress.applyEvents(events)
}
