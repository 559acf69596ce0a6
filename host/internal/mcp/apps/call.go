package apps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// callID identifies the only call of a run.
	callID = "app"
	// maxRecordedBytes limits a result's text in the ledger. The Shelf stores the full result.
	maxRecordedBytes = 16 << 10
)

var (
	errCancelled = errors.New("the run was cancelled")
	errStopped   = errors.New("the agent stopped")

	succeeded = event.Finished{Status: event.Succeeded, Delivery: event.DeliveryQuiet}
)

// Setting holds the dependencies of a call that a reload replaces.
type Setting struct {
	Config *config.Config
	Pool   *mcp.Pool
	Policy *policy.Policy
	Hooks  *hooks.Runner
	// Consult answers a prompt hook, and returns the facts of its attempts.
	Consult func(ctx context.Context, purpose, system, text string) (string, []event.Fact, error)
}

// call is an unfinished call from an app. It implements executor.Caller.
type call struct {
	*Service
	Setting
	req       event.Request
	run       event.Run
	tool      mcp.Tool
	arguments json.RawMessage
	cancel    context.CancelCauseFunc
	done      chan struct{}
}

// completeRun executes the call and records the outcome of its run.
func (c *call) completeRun(ctx context.Context) {
	err := c.execute(ctx)
	if err == nil {
		err = c.RecordFacts(succeeded)
	}
	if errors.Is(err, context.Canceled) {
		err = errStopped
	}
	if err != nil {
		err = c.abortRun(c.req.ID, err)
	}
	if err != nil {
		c.Log.Error("cannot record the end of an app's call", "run", c.req.ID, "error", err)
	}
}

func (c *call) execute(ctx context.Context) error {
	lists := &policy.Lists{Allowed: c.Config.Tools.AllowedTools, Denied: c.Config.Tools.DisallowedTools}
	narrowed, err := c.Policy.Narrow(policy.Limit{Mode: policy.Mode(c.req.Mode), Tools: lists})
	if err != nil {
		return err
	}
	e := &executor.Executor{
		Request: c.req, Principal: executor.Principal{Run: c.run, Request: c.req}, Caller: c, AppServer: c.req.Source,
		Ledger: c.Ledger, Broker: c.Broker, Hooks: c.Hooks, Redactor: c.Redactor, Now: c.Now, Policy: narrowed, Permissions: c.Config.Permissions,
		FormTimeout: time.Duration(c.Config.Interaction.AskUser.TimeoutMs) * time.Millisecond, RunningTools: new(sync.WaitGroup),
	}
	defer e.RunningTools.Wait()
	toolCall := event.ToolCall{ID: callID, Name: c.tool.Spec().Name, Arguments: c.arguments}
	return e.ExecuteCall(ctx, executor.Call{ToolCall: toolCall}, storingTool{c.tool, c.Service}, e.NewInput(toolCall))
}

// storingTool also stores the full MCP result, which the app receives.
type storingTool struct {
	mcp.Tool
	service *Service
}

func (t storingTool) Run(ctx context.Context, input tool.Call) (tool.Result, error) {
	result, fullResult, err := t.RunWhole(ctx, input)
	if err != nil {
		return result, err
	}
	if err := t.service.Shelf.put(input.RunID, resultFile, fullResult); err != nil {
		t.service.Log.Error("cannot store the result of an app's call", "run", input.RunID, "error", err)
	}
	return result, nil
}

func (c *call) RecordFacts(facts ...event.Fact) error {
	if err := c.Ledger.AppendAside(c.req.ID, facts...); err != nil {
		return fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	return nil
}

func (c *call) ConsultModel(ctx context.Context, purpose, _, system, text string) (string, error) {
	answer, facts, err := c.Consult(ctx, purpose, system, text)
	return answer, errors.Join(err, c.RecordFacts(facts...))
}

func (c *call) BuildResultFacts(_ context.Context, _ tool.Call, _ tool.Result, finished event.ToolFinished) []event.Fact {
	finished.Text = textutil.Middle(finished.Text, maxRecordedBytes)
	return []event.Fact{finished}
}

// abortRun ends the run of an interrupted call, with the result that its recorded events imply.
func (s *Service) abortRun(runID string, cause error) error {
	events, err := s.Ledger.Events(store.EventFilter{RunID: runID})
	if err != nil {
		return err
	}
	toolCall := event.ToolCall{ID: callID}
	newResult := executor.NewRefusedResult
	for _, recorded := range events {
		switch fact := recorded.Fact.(type) {
		case event.Accepted:
			var request client.AppCall
			_ = json.Unmarshal(fact.Request.Metadata, &request) // accept marshaled it.
			toolCall.Name = request.Name
		case event.ApprovalAsked:
			toolCall.Name = fact.Call.Name
		case event.ToolStarted:
			newResult = executor.NewUnknownResult
		case event.ToolFinished: // Only a PostToolUse hook was interrupted.
			return s.Ledger.AppendAside(runID, succeeded)
		}
	}
	end := event.Finished{Status: event.Failed, FailureKind: event.RuntimeError, Error: s.Redactor.Text(cause.Error()), Delivery: event.DeliveryFailed}
	switch {
	case errors.Is(cause, errCancelled):
		end.Status = event.Cancelled
		end.FailureKind = event.CancelledByUser
		end.Delivery = event.DeliveryQuiet
	case errors.Is(cause, errStopped):
		end.Status = event.Interrupted
		end.FailureKind = event.ProcessDeath
	case errors.Is(cause, channel.ErrStorage):
		end.FailureKind = event.StorageFailure
	}
	return s.Ledger.AppendAside(runID, newResult(toolCall, end.Error), end)
}
