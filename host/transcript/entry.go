package transcript

import (
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// Kind says what an entry is.
type Kind int

// The kinds of entry.
const (
	User Kind = iota
	Reasoning
	Reply
	Tool
	// Note, Warning and Failure are the host's own words, from mild to grave.
	Note
	Warning
	Failure
	// Summary closes a run with its route, time and cost.
	Summary
	// Task is a task as it stood. Wake is what the host told the model about one, and Recall what memory added to a message.
	Task
	Wake
	Recall
)

// Entry is one item of a transcript. Its text is as it was recorded: untrusted, and not yet sanitised.
type Entry struct {
	Kind  Kind
	At    time.Time
	RunID string
	// Seq is the sequence number of the event that added the entry, or 0 for a transient event.
	Seq  int64
	Text string
	// Detail is the second line of a notice, the caption of a person's message, or the folded text of a Wake or a Recall.
	Detail string
	// Request is set on an entry that represents a request. Images have no Data.
	Request *event.Request
	Images  []event.Image
	// Steered marks a User entry that joined a run in progress.
	Steered bool
	// File is set on the Note of an attachment.
	File *event.File
	// End is set on the entry that closes a started run: its Summary or, if no model replied, its failure notice.
	End *event.Finished
	// Call is set on a Tool entry.
	Call *Call
	// Task is set on a Task entry.
	Task *event.Task
	// Outdated marks a task's card or a to-do list that a later one has replaced.
	Outdated bool
	// Quiet counts the turns with nothing to report that a Wake stands for.
	Quiet int
	// Streaming is true while more text may come.
	Streaming bool
	// Version changes whenever the entry does.
	Version int

	taskID    string
	opensTurn bool
}

// Call is a tool call as far as it has got.
type Call struct {
	event.ToolCall
	// StartedAt is zero until the tool begins.
	StartedAt time.Time
	// Result has no Outcome until the call has ended.
	Result event.ToolFinished
	// ResultSeq is the sequence number of the event that recorded Result.
	ResultSeq int64
	// Progress is the running tool's latest note.
	Progress string
	// Wait is empty unless the call is waiting for a person.
	Wait Wait
	// Verdict has no Choice unless the call needed approval.
	Verdict event.ApprovalSettled
	// Proposal is set once a change to the agent is before the owner. Ended has no Outcome until the host has given one.
	Proposal *event.Proposal
	Ended    event.ProposalEnded
	// Answers are those given to the call's questions. Unanswered says why the last ones got none.
	Answers    []Answer
	Unanswered string
	// Children are the subagents that the call started.
	Children []*Child
	// ChildApprovals are the resolved approvals of the calls that Children made.
	ChildApprovals []ChildApproval
	// Inherited marks a call that a fork copied. How long it took is not known.
	Inherited bool
}

// ChildApproval is a subagent's call with the outcome of its approval.
type ChildApproval struct {
	Call    event.ToolCall
	Verdict event.ApprovalSettled
}

// Running reports whether the tool has begun and not ended.
func (c *Call) Running() bool { return !c.StartedAt.IsZero() && c.Result.Outcome == "" }

// Run is the run in progress.
type Run struct {
	ID        string
	StartedAt time.Time
	// Activity says in a word or two what the run is doing.
	Activity string
	// Request is empty if the run was joined after its start.
	Request event.Request

	route string
	// abandoned is the route that was given up for a fallback.
	abandoned string
	answered  bool
	lastReply string
	// lastError is why the last route failed, once none is left.
	lastError string
	usage     event.Usage
	calls     map[string]*Entry
	asking    map[string]asking
}

// Fallback is a route that answered in place of another.
type Fallback struct {
	From, To string
}

// Context is how much of the model's window the conversation fills. Window is zero when it is not known.
type Context struct {
	Used, Window int
}
