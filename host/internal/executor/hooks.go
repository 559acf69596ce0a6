package executor

import (
	"cmp"
	"context"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
)

// RunHooks adds the run's fields to input, runs the matching hooks and records their warnings.
func (e *Executor) RunHooks(ctx context.Context, input hooks.Input) (hooks.Outcome, error) {
	input.RunID = e.Request.ID
	input.ConversationID = e.Principal.Run.BaseConversationID
	input.Mode = cmp.Or(e.Request.Mode, e.Principal.Request.Mode, e.Permissions.Mode)
	if e.Request.Parent != nil {
		input.Agent = e.Request.Source
	}
	var mu sync.Mutex // Hooks run concurrently, and a Caller is not safe for concurrent use.
	input.Consult = func(ctx context.Context, modelRef, system, text string) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		return e.Caller.ConsultModel(ctx, "hook", modelRef, system, text)
	}
	outcome := e.Hooks.Run(ctx, input)
	if ctx.Err() != nil {
		return outcome, context.Cause(ctx)
	}
	for _, text := range outcome.Warnings {
		if err := e.Caller.RecordFacts(event.Warning{Code: "hook", Text: e.Redactor.Text(text)}); err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

// RecordHookContext adds outcome.Context to the history: to the result of callID, or as a message if callID is empty.
func (e *Executor) RecordHookContext(outcome hooks.Outcome, callID string) error {
	if outcome.Context == "" || e.AppServer != "" {
		return nil
	}
	return e.Caller.RecordFacts(event.UserSaid{Host: true, CallID: callID, Text: "[Added by the owner's hook]\n" + outcome.Context})
}
