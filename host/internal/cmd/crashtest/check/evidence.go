// Package check holds the ledger's promise against what a crash campaign saw. It imports nothing of the product.
//
// Each request has an id, and every trace of it is a word with that id: ask-ID in the request, did-ID in a side
// effect, and done-ID in the answer. A long answer goes on with more-ID and last-ID.
package check

import "time"

// Evidence is everything that the checker judges by.
type Evidence struct {
	// Requests is in the order in which they were sent.
	Requests []Request
	Runs     []Run
	// Posts has what the bot has said in each chat, oldest first.
	Posts map[string][]string
	// Effects counts how often each request's side effect happened, and Results has what the model was told of it.
	Effects map[string]int
	Results map[string]Result
	// Allowed has the owner's answer for each request whose tool needs one.
	Allowed map[string]bool

	Schedules []Schedule
	// Now is when the evidence was taken.
	Now time.Time

	// Facts and Summaries are the text of memory's daily and audit files.
	Facts, Summaries string
	// Unsaved has the runs that ended on a full disk, with a warning that memory did not take them.
	Unsaved map[string]bool

	// Config and Identity are the two files. Proven has the editions of them that passed their readiness check,
	// and InForce those that the model saw in any other call.
	Config, Identity string
	Proven, InForce  map[string]bool
}

// Request is something that the agent was asked.
type Request struct {
	ID, Via string
	// Chat is where the answer belongs. It is empty if the caller collects it.
	Chat string
	// Owed says that the agent acknowledged it, or that a chat service holds it for the agent.
	Owed bool
	// Ordered is a person's message, whose answer may not overtake that of an earlier one.
	Ordered bool
	// Declined says that the model chooses to give no answer, and Long that it gives a long one.
	Declined, Long bool
	// Guarded says that its tool needs approval, Job that it starts a job, and Memorable that its answer holds a fact.
	Guarded, Job, Memorable bool
	// RunIDs has the run that each acknowledgement named, and Collected each outcome that the caller was given.
	RunIDs    []string
	Collected []Outcome
}

// Outcome is how the webhook said that a run ended.
type Outcome struct{ Status, Text string }

// Result is what the model was told of a tool call.
type Result string

// The results that the checker tells apart.
const (
	Done    Result = "done"
	Unknown Result = "unknown"
	Refused Result = "refused"
)

// Run is a row of `runs list --json`.
type Run struct {
	ID, Channel, Source           string
	Status, FailureKind, Delivery string
	Preview, SteeredInto          string
	Resumes                       int
	CompletedAt                   time.Time
}

// Ended reports whether the run's status is final.
func (r Run) Ended() bool { return r.Status != "queued" && r.Status != "running" }

// Failed reports whether the run ended in a way that someone has to hear of.
func (r Run) Failed() bool { return r.Status == "failed" || r.Status == "interrupted" }

// Schedule is a job that is due at each whole minute after Since.
type Schedule struct {
	Job, Chat string
	Since     time.Time
	// Checks counts the runs of its when command.
	Checks int
}

// Finding is one breach of the promise.
type Finding struct{ Rule, Detail string }

// The rules. The campaign itself watches for the last four, between lives.
const (
	Lost        = "lost"
	Untold      = "failure not told"
	RanTwice    = "accepted twice"
	EffectTwice = "side effect twice"
	Unapproved  = "side effect without approval"
	AnswerTwice = "answer twice"
	Misplaced   = "wrong answer"
	Order       = "order"
	Ticks       = "cron ticks"
	Memory      = "memory"
	Config      = "config"
	Start       = "start"
	Orphan      = "orphan process"
	Integrity   = "integrity"
	Secret      = "secret"
)
