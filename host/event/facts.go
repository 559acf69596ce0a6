package event

import "strings"

func init() {
	register[Accepted]()
	register[Started]()
	register[Resumed]()
	register[UserSaid]()
	register[Delta]()
	register[ModelReplied]()
	register[ModelFailed]()
	register[ModelConsulted]()
	register[ToolStarted]()
	register[ToolFinished]()
	register[ToolProgress]()
	register[ApprovalAsked]()
	register[ApprovalSettled]()
	register[FormAsked]()
	register[FormSettled]()
	register[ProposalEnded]()
	register[Inherited]()
	register[Compacted]()
	register[Warning]()
	register[Finished]()
	register[DeliveryEnded]()
	register[DeliveryRetried]()
	register[Notified]()
}

// Accepted opens every run. The request's images are left out here and recorded once, in UserSaid.
type Accepted struct {
	Request Request `json:"request"`
}

// Started says that the run left the queue.
type Started struct {
	// PerMessage says that earlier runs' tool calls and results are left out of this run's requests.
	PerMessage bool `json:"perMessage,omitempty"`
	// Fresh says that earlier runs are left out altogether.
	Fresh bool `json:"fresh,omitempty"`
}

// Resumed says that a new host took up the run where the last one stopped.
type Resumed struct {
	Count int `json:"count"`
}

// UserSaid puts a person's message into the history.
type UserSaid struct {
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
	// Context tells the model the time and the surface. It travels here so that the prompt's prefix never changes.
	Context string `json:"context,omitempty"`
	// SteeredBy names the request that brought the message into a live run.
	SteeredBy string `json:"steeredBy,omitempty"`
	// Host marks a note that the host wrote to the model, and no person.
	Host bool `json:"host,omitempty"`
	// CallID is set on a host's note that the model is given at the end of that call's result, and not as a message.
	CallID string `json:"callId,omitempty"`
}

// Delta is a transient piece of a reply. ModelReplied or ModelFailed supersedes the pieces before it.
type Delta struct {
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	// Offset is how many bytes of the reply's text came before, so that a subscriber can tell that it missed some.
	Offset int `json:"offset,omitempty"`
}

// ModelReplied records one whole reply.
type ModelReplied struct {
	Message    Message `json:"message"`
	Route      string  `json:"route"`
	Effort     string  `json:"effort,omitempty"`
	Usage      Usage   `json:"usage"`
	DurationMs int64   `json:"durationMs"`
	// Prefix is the key under which the ledger keeps the system prompt and tool schemas that were sent.
	Prefix string `json:"prefix,omitempty"`
	// ContextWindow is the route's window in tokens.
	ContextWindow int `json:"contextWindow,omitempty"`
	// Outside marks the words of an outside agent. It runs the calls itself, and they may overlap.
	Outside bool `json:"outside,omitempty"`
}

// ModelFailed records one failed attempt at a reply.
type ModelFailed struct {
	Route string `json:"route"`
	Kind  string `json:"kind"`
	Error string `json:"error"`
	// Next is the route tried next: the same one for a retry, and empty when none is left.
	Next   string `json:"next,omitempty"`
	WaitMs int64  `json:"waitMs,omitempty"`
	// Usage is what the provider counted for a reply that could not be used.
	Usage Usage `json:"usage,omitzero"`
}

// ModelConsulted records a model call that the host made for itself, such as a summary. It is not history.
type ModelConsulted struct {
	Purpose    string `json:"purpose"`
	Route      string `json:"route"`
	Usage      Usage  `json:"usage"`
	DurationMs int64  `json:"durationMs"`
}

// ToolStarted is durable before the tool begins.
type ToolStarted struct {
	CallID string `json:"callId"`
	Name   string `json:"name"`
	Effect string `json:"effect"`
	// Decision says which rule, mode, classifier or person let the call run.
	Decision string `json:"decision,omitempty"`
}

// ToolProgress is a transient note from a running tool.
type ToolProgress struct {
	CallID string `json:"callId"`
	Note   string `json:"note"`
}

// ToolOutcome says how a tool call ended.
type ToolOutcome string

// The outcomes of a tool call.
const (
	ToolOK    ToolOutcome = "ok"
	ToolError ToolOutcome = "error"
	// ToolRefused is a call that never ran.
	ToolRefused ToolOutcome = "refused"
	// ToolUnknown is a call that was cut short, and may have had its effect.
	ToolUnknown ToolOutcome = "unknown"
)

// ToolFinished records the result that the model is given.
type ToolFinished struct {
	CallID     string      `json:"callId"`
	Name       string      `json:"name"`
	Outcome    ToolOutcome `json:"outcome"`
	Text       string      `json:"text"`
	Images     []Image     `json:"images,omitempty"`
	DurationMs int64       `json:"durationMs"`
	// Loads names held-back tools that the conversation is sent from now on.
	Loads []string `json:"loads,omitempty"`
	// Files go out with the run's answer.
	Files []File `json:"files,omitempty"`
	// App is the page that the web console shows with the result.
	App *App `json:"app,omitempty"`
}

// Inherited is a message that a fork copied from another conversation.
type Inherited struct {
	Message Message `json:"message"`
}

// Compacted replaces the history up to and including event Through with a summary.
type Compacted struct {
	Summary      string `json:"summary"`
	Through      int64  `json:"through"`
	TokensBefore int    `json:"tokensBefore"`
	TokensAfter  int    `json:"tokensAfter"`
}

// Warning is something that the owner should know and that did not stop the run.
type Warning struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// Finished ends a run.
type Finished struct {
	Status      Status      `json:"status"`
	FailureKind FailureKind `json:"failureKind,omitempty"`
	Error       string      `json:"error,omitempty"`
	Delivery    Delivery    `json:"delivery"`
	// Text is the answer.
	Text string `json:"text,omitempty"`
	// IntermediateText is the part of Text that the model wrote beside tool calls, before its last reply.
	// A run that did not succeed has no Text, and this is what it had answered so far.
	IntermediateText string `json:"intermediateText,omitempty"`
	Files            []File `json:"files,omitempty"`
	// Partial is what had streamed of a reply that was cut short.
	Partial string `json:"partial,omitempty"`
	// Withdrawn keeps what the provider would not take out of later history, where it would fail later turns too.
	Withdrawn   bool   `json:"withdrawn,omitempty"`
	SteeredInto string `json:"steeredInto,omitempty"`
}

// ClosingText is Text without IntermediateText, for a front end that has already rendered each reply.
func (f Finished) ClosingText() string { return strings.Replace(f.Text, f.IntermediateText, "", 1) }

// DeliveryEnded says what became of a message that went through the outbox.
type DeliveryEnded struct {
	Delivery Delivery `json:"delivery"`
	Error    string   `json:"error,omitempty"`
}

// DeliveryRetried says that the owner put a message that had failed back into the outbox.
type DeliveryRetried struct{}

// Notified puts a message that this run posted into the history of the conversation that got it.
type Notified struct {
	ConversationID string `json:"conversationId"`
	// History is that conversation's history at the time.
	History string `json:"history"`
	Text    string `json:"text"`
}

// Type implements Fact.
func (DeliveryRetried) Type() string { return "delivery.retried" }

// Type implements Fact.
func (Notified) Type() string { return "history.notified" }

// Type implements Fact.
func (Accepted) Type() string { return "run.accepted" }

// Type implements Fact.
func (Started) Type() string { return "run.started" }

// Type implements Fact.
func (Resumed) Type() string { return "run.resumed" }

// Type implements Fact.
func (UserSaid) Type() string { return "user.said" }

// Type implements Fact.
func (Delta) Type() string { return "model.delta" }

// Type implements Fact.
func (ModelReplied) Type() string { return "model.replied" }

// Type implements Fact.
func (ModelFailed) Type() string { return "model.failed" }

// Type implements Fact.
func (ModelConsulted) Type() string { return "model.consulted" }

// Type implements Fact.
func (ToolStarted) Type() string { return "tool.started" }

// Type implements Fact.
func (ToolFinished) Type() string { return "tool.finished" }

// Type implements Fact.
func (ToolProgress) Type() string { return "tool.progress" }

// Type implements Fact.
func (Inherited) Type() string { return "history.inherited" }

// Type implements Fact.
func (Compacted) Type() string { return "history.compacted" }

// Type implements Fact.
func (Warning) Type() string { return "warning" }

// Type implements Fact.
func (Finished) Type() string { return "run.finished" }

// Type implements Fact.
func (DeliveryEnded) Type() string { return "delivery.ended" }
