package turn

import (
	"strconv"
	"uuid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/uuidv5"
	"github.com/mono-agent/mono-agent/store"
)

// Delegator is a tool with the effect tool.Read that starts runs which may have side effects.
type Delegator interface{ Delegates() }

func (t *turn) isChild() bool { return t.req.Parent != nil }

// loadPrincipal sets t.principal. For a subagent, it also restores the open call's approval from the parent's events.
func (t *turn) loadPrincipal() (err error) {
	if !t.isChild() {
		t.principal = executor.Principal{Run: t.run, Request: t.req}
		return nil
	}
	parentID := t.req.Parent.RunID
	if t.principal.Run, err = t.Ledger.Run(parentID); err != nil {
		return err
	}
	if t.principal.Request, err = t.Ledger.Request(parentID); err != nil || len(t.progress.openCalls) == 0 {
		return err
	}
	events, err := t.Ledger.Events(store.EventFilter{RunID: parentID})
	approvalID := t.getApprovalID()
	for _, recorded := range events {
		if request, ok := recorded.Fact.(event.ApprovalAsked); ok && request.ID == approvalID {
			t.progress.currentCall.Approval = recorded
		} else if verdict, ok := recorded.Fact.(event.ApprovalSettled); ok && verdict.ID == approvalID {
			t.progress.currentCall.Verdict = verdict
		}
	}
	return err
}

// getApprovalID returns an ID for the approval of a subagent's open call that is stable across restarts, or "" for other runs.
func (t *turn) getApprovalID() string {
	if !t.isChild() {
		return ""
	}
	return uuidv5.Derive(uuid.Nil(), t.run.ID+"/"+strconv.Itoa(t.progress.finishedCallCount))
}

func (t *turn) selectHookEvent(topLevelEvent, subagentEvent hooks.Event) hooks.Event {
	if t.isChild() {
		return subagentEvent
	}
	return topLevelEvent
}
