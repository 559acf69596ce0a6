package transcript

import (
	"cmp"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// Wait is what a call needs from a person.
type Wait string

// The two things that a call can wait for.
const (
	ForApproval Wait = "approval"
	ForAnswer   Wait = "an answer"
)

// Answer is a question with what was chosen or typed.
type Answer struct{ Header, Text string }

// asking is an approval or a form that has no answer yet.
type asking struct {
	call event.ToolCall
	form event.Form
}

func (t *Transcript) asked(e event.Event, id, tool string, open asking, wait Wait) {
	t.call(e, open.call.ID, tool).Wait = wait
	t.Run.asking[id] = open
	t.Run.Activity = t.Run.toolActivity()
}

// settled returns the call that an answer belongs to, or nil.
func (t *Transcript) settled(e event.Event, id string) (*Call, asking) {
	if !t.running(e) {
		return nil, asking{}
	}
	open, found := t.Run.asking[id]
	if !found {
		return nil, asking{}
	}
	call := t.call(e, open.call.ID, "")
	call.Wait = ""
	t.Run.Activity = t.Run.toolActivity()
	return call, open
}

func (t *Transcript) resolveApproval(e event.Event, verdict event.ApprovalSettled) {
	switch call, open := t.settled(e, verdict.ID); {
	case call == nil:
	case call.Children != nil:
		call.ChildApprovals = append(call.ChildApprovals, ChildApproval{open.call, verdict})
	default:
		call.Verdict = verdict
		t.Run.Activity = t.Run.toolActivity()
	}
}

func (t *Transcript) formSettled(e event.Event, settled event.FormSettled) {
	call, open := t.settled(e, settled.ID)
	if call == nil {
		return
	}
	call.Unanswered = ""
	if !settled.Answered {
		call.Unanswered = cmp.Or(map[string]string{"timeout": "no answer in time"}[settled.Reason], "declined")
	}
	for i, parts := range settled.Answers.Answers[:min(len(settled.Answers.Answers), len(open.form.Questions))] {
		call.Answers = append(call.Answers, Answer{open.form.Questions[i].Header, strings.Join(parts, ", ")})
	}
}

func (t *Transcript) progressed(e event.Event, progress event.ToolProgress) {
	if t.running(e) && t.Run.calls[progress.CallID] != nil {
		t.call(e, progress.CallID, "").Progress = progress.Note
	}
}

var choiceWords = map[event.Choice]string{
	event.Reject:            "rejected",
	event.AllowOnce:         "allowed once",
	event.AllowConversation: "allowed for this conversation",
	event.AllowAlways:       "always allowed",
	event.Expired:           "no approval in time",
	event.Abandoned:         "withdrawn",
}

// Verdict says in a few words how an approval ended, and where unless it was in the terminal.
func Verdict(verdict event.ApprovalSettled) string {
	words := cmp.Or(choiceWords[verdict.Choice], string(verdict.Choice))
	if verdict.By != "" && verdict.By != Channel {
		words += " via " + verdict.By
	}
	return words
}

// Waiting reports whether the run can go no further without a person.
func (r *Run) Waiting() bool {
	for _, entry := range r.calls {
		if entry.Call.Wait != "" {
			return true
		}
	}
	return false
}
