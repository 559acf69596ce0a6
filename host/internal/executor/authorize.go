package executor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/policy"
)

// expiryMargin lets a subagent's approval be recorded as expired before the subagent's own deadline.
const expiryMargin = time.Second

func newDenial(reason string) policy.Decision {
	return policy.Decision{Verdict: policy.Deny, Reason: reason}
}

// authorizeCall applies the policy, the PreToolUse hooks, and then the classifier or an approval if the verdict requires one.
// Hooks precede the approval, so that no user is prompted for a call that a hook would block.
func (e *Executor) authorizeCall(ctx context.Context, call Call) (decision policy.Decision, err error) {
	if call.Redacted || !bytes.Equal(e.Redactor.JSON(call.Arguments), call.Arguments) {
		return newDenial("the arguments contain one of the owner's secrets. Leave it out, or have a command read it from a variable in tools.env.pass"), nil
	}
	for _, action := range call.Actions {
		actionDecision, err := e.applyPolicy(action)
		if err != nil || actionDecision.Verdict == policy.Deny {
			return actionDecision, err
		}
		if actionDecision.Verdict > decision.Verdict {
			decision = actionDecision
		}
	}
	isGrantable := true
	for _, action := range call.Actions {
		outcome, err := e.RunHooks(ctx, hooks.Input{Event: hooks.PreToolUse, Tool: action.Tool, OtherNames: action.OtherNames, CallID: call.ID, Arguments: action.Arguments})
		if err != nil || outcome.Blocked {
			return newDenial(outcome.Reason), err
		}
		if outcome.Ask {
			decision = policy.Decision{Verdict: policy.Ask, Reason: outcome.Reason}
			isGrantable = false
		}
	}
	switch {
	case e.AppServer != "":
		return e.requestApproval(ctx, call, "a page from the MCP server "+e.AppServer+" wants this, and an app's call always needs approval", false)
	case call.Recorded.Approval.Fact != nil: // An approval from before a restart applies even if the policy has changed.
		decision.Verdict = policy.Ask
	case decision.Verdict == policy.Classify:
		decision, err = e.Classify(ctx, call.ToolCall)
	}
	if err != nil || decision.Verdict != policy.Ask {
		return decision, err
	}
	return e.requestApproval(ctx, call, decision.Reason, isGrantable)
}

// applyPolicy reads the grants only if they can change the verdict. It does not cache them, so a revocation applies at once.
func (e *Executor) applyPolicy(action policy.Action) (policy.Decision, error) {
	decision := e.Policy.Decide(action, nil)
	if decision.Verdict == policy.Allow || decision.Verdict == policy.Deny {
		return decision, nil
	}
	grants, err := e.Ledger.Grants(e.Principal.Run.BaseConversationID)
	if err != nil || len(grants) == 0 {
		return decision, err
	}
	var rules []policy.Rule
	for _, grant := range grants {
		if rule, err := policy.ParseRule(grant.Rule); err == nil {
			rules = append(rules, rule)
		}
	}
	return e.Policy.Decide(action, rules), nil
}

// requestApproval converts a user's verdict to Allow or Deny. isGrantable is false if no allow rule could prevent the prompt.
func (e *Executor) requestApproval(ctx context.Context, call Call, reason string, isGrantable bool) (policy.Decision, error) {
	request := event.ApprovalAsked{ID: call.ApprovalID, Call: call.ToolCall, Effect: string(call.Effect), Why: e.Redactor.Text(reason)}
	if isGrantable && len(call.Actions) == 1 {
		for _, rule := range e.Policy.GrantFor(call.Actions[0]) {
			request.Grants = append(request.Grants, rule.String())
		}
	}
	verdict, err := e.waitForVerdict(ctx, request, call.Recorded)
	switch {
	case errors.Is(err, approval.ErrNoSubscriber):
		isRestrictedByRule := func(action policy.Action) bool { return !e.Policy.IsAllowedUnderBypass(action) }
		if isGrantable && e.OnUnattendedRefusal != nil && !slices.ContainsFunc(call.Actions, isRestrictedByRule) {
			e.OnUnattendedRefusal(e.Principal.Request, call.Name, request.Grants)
		}
		return newDenial("it needs approval (" + request.Why + ") and nobody is there to ask. The owner can keep `mono-agent tui` open, or add a rule to permissions.allow"), nil
	case err != nil, ctx.Err() != nil:
		return policy.Decision{}, cmp.Or(err, context.Cause(ctx))
	case verdict.Choice.Allows():
		return policy.Decision{Verdict: policy.Allow, Reason: "approved (" + string(verdict.Choice) + ") from " + verdict.By}, nil
	case verdict.Choice == event.Expired:
		return newDenial("it needs approval, and nobody answered in time"), nil
	case e.AppServer != "":
		return newDenial("the user rejected it"), nil
	case verdict.Reason != "":
		return newDenial("the user rejected it, and said: " + verdict.Reason), nil
	}
	return newDenial("the user rejected it. Do not try it another way; ask what they want"), nil
}

// waitForVerdict records request in the principal's run, so that a subagent's request reaches its parent's subscribers.
func (e *Executor) waitForVerdict(ctx context.Context, request event.ApprovalAsked, recorded CallRecord) (event.ApprovalSettled, error) {
	if recorded.Verdict.ID != "" {
		return recorded.Verdict, nil
	}
	timeout := time.Duration(e.Permissions.ApprovalTimeoutMs) * time.Millisecond
	if e.Request.Parent != nil {
		unlock, err := e.Broker.LockRun(ctx, e.Principal.Run.ID)
		if err != nil {
			return event.ApprovalSettled{}, err
		}
		defer unlock()
		request.Subagent = e.Request.Source
		request.Why = "the subagent " + e.Request.Source + " wants this, and " + request.Why
		if deadline, ok := ctx.Deadline(); ok {
			timeout = min(timeout, time.Until(deadline)-expiryMargin)
		}
	}
	request.Call.ID = e.getPrincipalCallID(request.Call.ID)
	request.ExpiresAt = e.Now().Add(timeout).UTC()
	switch {
	case recorded.Approval.Fact != nil:
		return e.Broker.Reopen(ctx, recorded.Approval)
	case e.AppServer != "":
		return e.Broker.Confirm(ctx, e.Principal.Run, request)
	}
	return e.Broker.Approve(ctx, e.Principal.Run, request)
}
