// Package executor is the one path of a tool call: policy, hooks, approval, effect record, execution.
package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// deadlineGracePeriod is how long the result of a command may arrive after the run's deadline. When the host process
// resumes from a pause, the deadline can fire before the result of a command that has already exited is delivered.
const deadlineGracePeriod = 250 * time.Millisecond

// Caller is the origin of an Executor's calls: a turn, or an MCP app.
type Caller interface {
	// RecordFacts returns once facts are durable in the run.
	RecordFacts(facts ...event.Fact) error
	// ConsultModel returns a model's reply to text, and records its usage. An empty modelRef selects the run's model.
	ConsultModel(ctx context.Context, purpose, modelRef, system, text string) (string, error)
	// BuildResultFacts returns the facts that record result. finished has its outcome and its redacted, untruncated text.
	BuildResultFacts(ctx context.Context, input tool.Call, result tool.Result, finished event.ToolFinished) []event.Fact
}

// Principal is the run whose authority a call uses: the calling run, or the parent of a subagent.
// Grants, prompts and the run budget belong to the principal, and tools receive its request.
type Principal struct {
	Run     event.Run
	Request event.Request
}

// Executor handles the calls of one run, one at a time.
type Executor struct {
	Request   event.Request
	Principal Principal
	Caller    Caller

	Ledger   *store.Ledger
	Broker   *approval.Broker
	Hooks    *hooks.Runner
	Redactor secret.Redactor
	Now      func() time.Time
	// Policy is already narrowed to the run. Permissions supplies only the default mode and the approval timeout.
	Policy      *policy.Policy
	Permissions config.Permissions
	FormTimeout time.Duration
	// RunningTools counts tool goroutines, which can outlive a cancelled Execute.
	RunningTools *sync.WaitGroup

	// AppServer names the MCP server if Caller is one of its apps. An app is untrusted: each of its calls requires
	// approval, and it receives neither rejection reasons nor the context that hooks add.
	AppServer string
	// Classify resolves the verdict policy.Classify. It may be nil if AppServer is set.
	Classify func(ctx context.Context, call event.ToolCall) (policy.Decision, error)
	// OnUnattendedRefusal, if set, is called when only the permission mode requires an approval, and there is no subscriber.
	OnUnattendedRefusal func(req event.Request, toolName string, allowRules []string)
}

// Call is a tool call to authorize.
type Call struct {
	event.ToolCall
	Effect tool.Effect
	// Actions is what the call does. The strictest verdict on any of them applies.
	Actions []policy.Action
	// Rejection, if set, is recorded as the result, and the call is not run.
	Rejection string
	// DecisionSuffix is appended to ToolStarted.Decision.
	DecisionSuffix string
	// ApprovalID, if set, replaces the random ID of the call's approval.
	ApprovalID string
	Recorded   CallRecord
}

// CallRecord is what the ledger already holds of an unfinished call, as after a restart.
type CallRecord struct {
	Started event.ToolStarted
	// Approval holds an ApprovalAsked, and Verdict its answer.
	Approval event.Event
	Verdict  event.ApprovalSettled
}

// NewAction describes a call of target to the policy.
func NewAction(target tool.Tool, call event.ToolCall) policy.Action {
	return policy.Action{Tool: call.Name, OtherNames: GetAliases(target), Effect: target.Spec().Effect, Arguments: call.Arguments}
}

// GetAliases returns the other names by which rules and hooks match an MCP tool.
func GetAliases(target tool.Tool) []string {
	if external, ok := target.(interface{ Aliases() []string }); ok {
		return external.Aliases()
	}
	return nil
}

// StartCall authorizes call, and records either ToolStarted or a final result. The call may run only if isStarted is true.
func (e *Executor) StartCall(ctx context.Context, call Call) (isStarted bool, _ error) {
	if started := call.Recorded.Started; started.CallID == call.ID && tool.Effect(started.Effect) != tool.Read {
		return false, e.Caller.RecordFacts(NewUnknownResult(call.ToolCall, "the agent stopped while this call was running, and it was not run again"))
	}
	if call.Rejection != "" {
		return false, e.Caller.RecordFacts(event.ToolFinished{CallID: call.ID, Name: call.Name, Outcome: event.ToolRefused, Text: call.Rejection})
	}
	decision, err := e.authorizeCall(ctx, call)
	if err != nil {
		return false, err
	}
	reason := e.Redactor.Text(decision.Reason)
	if decision.Verdict != policy.Allow {
		return false, e.Caller.RecordFacts(NewRefusedResult(call.ToolCall, reason))
	}
	err = e.Caller.RecordFacts(event.ToolStarted{CallID: call.ID, Name: call.Name, Effect: string(call.Effect), Decision: reason + call.DecisionSuffix})
	return err == nil, err
}

// ExecuteCall calls StartCall, runs target with input, records the result and runs the PostToolUse hooks.
// It sets call.Effect and call.Actions from target, which may be nil if call.Rejection is set.
// When ctx ends, it returns the cause without waiting for target, and records no result.
func (e *Executor) ExecuteCall(ctx context.Context, call Call, target tool.Tool, input tool.Call) error {
	if target != nil {
		call.Effect = target.Spec().Effect
		call.Actions = []policy.Action{NewAction(target, call.ToolCall)}
	}
	if isStarted, err := e.StartCall(ctx, call); !isStarted {
		return err
	}
	startTime := time.Now()
	done := make(chan tool.Result, 1)
	e.RunningTools.Go(func() { done <- runTool(ctx, target, input) })
	result := waitForResult(ctx, done, call.Effect)
	if result.IsError && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	finished := event.ToolFinished{CallID: call.ID, Name: call.Name, Outcome: event.ToolOK, DurationMs: time.Since(startTime).Milliseconds()}
	finished.Text = e.Redactor.Text(strings.ToValidUTF8(result.Text, "\uFFFD"))
	if result.IsError {
		finished.Outcome = event.ToolError
	}
	if err := e.Caller.RecordFacts(e.Caller.BuildResultFacts(ctx, input, result, finished)...); err != nil {
		return err
	}
	// The result is durable, so neither a crash nor an error in a hook can lose it.
	outcome, _ := e.RunHooks(ctx, hooks.Input{Event: hooks.PostToolUse, Tool: call.Name, OtherNames: GetAliases(target), CallID: call.ID, Arguments: call.Arguments, Result: result})
	return e.RecordHookContext(outcome, call.ID)
}

// NewInput returns the fields of a tool's input that do not depend on the Caller.
func (e *Executor) NewInput(call event.ToolCall) tool.Call {
	return tool.Call{
		ID: call.ID, Arguments: call.Arguments, RunID: e.Request.ID, ConversationID: e.Principal.Run.BaseConversationID, Request: e.Principal.Request,
		Ask: func(ctx context.Context, form event.Form) (event.Answers, error) {
			request := event.FormAsked{CallID: e.getPrincipalCallID(call.ID), Tool: call.Name, Form: form, ExpiresAt: e.Now().Add(e.FormTimeout).UTC()}
			return e.Broker.Ask(ctx, e.Principal.Run, request)
		},
	}
}

// getPrincipalCallID returns the call in the principal's run that a prompt for callID belongs to.
func (e *Executor) getPrincipalCallID(callID string) string {
	if e.Request.Parent != nil {
		return e.Request.Parent.CallID
	}
	return callID
}

// runTool converts an error or a panic to an error result.
func runTool(ctx context.Context, target tool.Tool, input tool.Call) (result tool.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			result = tool.Result{Text: fmt.Sprintf("The tool crashed: %v", cause), IsError: true}
		}
	}()
	result, err := target.Run(ctx, input)
	if err != nil {
		return tool.Result{Text: err.Error(), IsError: true}
	}
	return result
}

// waitForResult returns an error result if ctx ends first.
func waitForResult(ctx context.Context, done <-chan tool.Result, effect tool.Effect) tool.Result {
	select {
	case result := <-done:
		return result
	case <-ctx.Done():
	}
	if effect == tool.Execute && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		select {
		case result := <-done:
			return result
		case <-time.After(deadlineGracePeriod):
		}
	}
	return tool.Result{IsError: true}
}

// NewRefusedResult returns the result of a call that never started.
func NewRefusedResult(call event.ToolCall, reason string) event.ToolFinished {
	return event.ToolFinished{CallID: call.ID, Name: call.Name, Outcome: event.ToolRefused, Text: "Not run: " + strings.TrimSuffix(reason, ".") + "."}
}

// NewUnknownResult returns the result of a call that was interrupted after it started.
func NewUnknownResult(call event.ToolCall, reason string) event.ToolFinished {
	return event.ToolFinished{
		CallID: call.ID, Name: call.Name, Outcome: event.ToolUnknown,
		Text: "interrupted, outcome unknown: " + reason + ". It may have taken effect. Check before repeating it, and tell the user.",
	}
}
