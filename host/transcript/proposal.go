package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// ProposeTool is the tool with which an agent proposes a change to itself.
const ProposeTool = "ProposeAgentConfiguration"

// Proving reports whether the call is an approved proposal that has no outcome yet.
func (c *Call) Proving() bool {
	return c.Proposal != nil && c.Verdict.Choice.Allows() && c.Ended.Outcome == "" && c.Result.Outcome == ""
}

// Proposed reports whether the run has put a change before the owner.
func (r *Run) Proposed() bool {
	for _, entry := range r.calls {
		if entry.Call.Proposal != nil {
			return true
		}
	}
	return false
}

// approvalAsked starts the call afresh, since a proposal is made again after a restart.
func (t *Transcript) approvalAsked(e event.Event, asked event.ApprovalAsked) {
	call := t.call(e, asked.Call.ID, asked.Call.Name)
	call.Proposal, call.Verdict = asked.Proposal, event.ApprovalSettled{}
	t.asked(e, asked.ID, asked.Call.Name, asking{call: asked.Call}, ForApproval)
}

// Outcome says in a few words how a proposal ended.
func Outcome(ended event.ProposalEnded) string {
	if ended.Version > 0 {
		return fmt.Sprintf("applied as version %d", ended.Version)
	}
	return cmp.Or(map[event.ProposalOutcome]string{
		event.ProposalRefused: "refused by the host", event.ProposalStale: "stale, not applied", event.ProposalRolledBack: "rolled back",
	}[ended.Outcome], string(ended.Outcome))
}

// Undo is the command that takes back an applied proposal, or empty. It names the version, so it holds after later changes too.
func Undo(ended event.ProposalEnded) string {
	if ended.Version < 2 {
		return ""
	}
	return fmt.Sprintf("mono-agent config rollback %d", ended.Version-1)
}

// RefusedKeys leaves out a block that is only there to hold another of the keys.
func RefusedKeys(ended event.ProposalEnded) []string {
	return slices.DeleteFunc(slices.Clone(ended.Keys), func(block string) bool {
		return slices.ContainsFunc(ended.Keys, func(key string) bool { return strings.HasPrefix(key, block+".") })
	})
}
