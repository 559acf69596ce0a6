package event

import (
	"encoding/json"
	"time"
)

// Request is a message for the agent, as a channel hands it over.
type Request struct {
	// ID becomes the run's id. The host picks one when it is empty.
	ID             string `json:"id,omitempty"`
	ConversationID string `json:"conversationId"`
	Channel        string `json:"channel"`
	// Source names the part of the channel that the request came through, such as a webhook endpoint.
	Source string  `json:"source,omitempty"`
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`

	// From is who wrote the request, on a channel that knows.
	From *Person `json:"from,omitempty"`
	// Group says that people other than the sender read the conversation. Such a run has fewer tools and no private memory.
	Group bool `json:"group,omitempty"`
	// Audience is that of the conversation, and decides what the run may read. The host sets it on acceptance.
	Audience Audience `json:"audience,omitempty"`
	// Background is what the model should know and the sender did not type, such as earlier messages or saved attachments.
	Background string `json:"background,omitempty"`

	// Timezone is the IANA zone in which the model is told the time. Empty or unknown means the agent's zone.
	Timezone string `json:"timezone,omitempty"`

	// Model and Effort replace the primary route's for this run. Fallbacks stay.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Temperature, from 0 to 2, replaces runtime.temperature for this run.
	Temperature *float64 `json:"temperature,omitempty"`
	// Mode is a permission mode that applies on top of the config's, so it can only make the run stricter.
	Mode string `json:"mode,omitempty"`
	// Tools, if it is not nil, lists the only tools that the run may call. It adds none.
	Tools []string `json:"tools,omitzero"`
	// Fresh keeps the conversation's earlier messages from this run.
	Fresh bool `json:"fresh,omitempty"`
	// Cause is set when the host wrote the request.
	Cause *Cause `json:"cause,omitempty"`
	// Parent is set on the run of a subagent.
	Parent *Parent `json:"parent,omitempty"`
	// Compact makes the run summarize the history and answer nothing. Text may say what the summary has to keep.
	Compact bool `json:"compact,omitempty"`
	// MaxRunMs limits the run once it has started. Zero means no limit.
	MaxRunMs int64 `json:"maxRunMs,omitempty"`

	// DedupeKey makes a repeat from the same channel and source return the first run.
	DedupeKey string `json:"dedupeKey,omitempty"`
	// Steer hands the text to the conversation's live run at its next tool boundary.
	// If none comes, the request is the next turn.
	Steer bool `json:"steer,omitempty"`
	// Exclusive refuses the request while its source has an unfinished run in the conversation.
	Exclusive bool `json:"exclusive,omitempty"`

	// DeliverTo sends the outcome through the outbox. Without it the caller collects the outcome itself.
	DeliverTo *Destination `json:"deliverTo,omitempty"`
	// Schema is a JSON Schema. The answer of a run that has one is JSON that fits it, or else the run fails.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Env adds variables to the commands of this run, as far as tui.requestToolEnvironment allows.
	Env map[string]string `json:"env,omitempty"`
	// Metadata is the caller's own JSON. It is recorded and never shown to the model.
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// IsAcceptedPlan reports whether the text is a plan that a person accepted, and so stands for their own words.
func (r Request) IsAcceptedPlan() bool { return r.Cause != nil && r.Cause.Kind == "plan" }

// MayBeQuiet reports whether nobody is waiting for the answer, so that the model may decline to give one.
func (r Request) MayBeQuiet() bool {
	return (r.Cause != nil && r.Cause.MayBeQuiet) || (r.DeliverTo.PostsAnswer() && r.DeliverTo.Notification)
}

// Person is someone on a chat service.
type Person struct {
	// ID starts with the channel's name, as in telegram:42.
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
}

// Destination is a conversation that a channel can post to.
type Destination struct {
	Channel        string `json:"channel"`
	ConversationID string `json:"conversationId"`
	// Notification marks a post that nobody there asked for, so the model may keep it quiet.
	Notification bool `json:"notification,omitempty"`
	// ReplyTo is the channel's own id of the message that is being answered.
	ReplyTo string `json:"replyTo,omitempty"`
	// Failures says when the destination hears of a run that did not succeed. By default it always does.
	Failures *FailureNotices `json:"failures,omitempty"`
}

// PostsAnswer reports whether there is a destination, and whether it gets answers and not only failures.
func (d *Destination) PostsAnswer() bool { return d != nil && (d.Failures == nil || !d.Failures.Only) }

// FailureNotices limits the notices of a source that can fail the same way all day.
type FailureNotices struct {
	// Only posts nothing but them, so that a run which succeeds is quiet. With no Channel, nothing is ever posted.
	Only bool `json:"only,omitempty"`
	// CooldownMs is the least time between two notices of one kind from one source.
	CooldownMs int64 `json:"cooldownMs,omitempty"`
}

// Status is where a run stands.
type Status string

// A run is queued, then running, then ends in one of the other four.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Interrupted Status = "interrupted"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != Queued && s != Running }

// FailureKind says why a run did not succeed. The set is open.
type FailureKind string

// The failure kinds that the host records.
const (
	ContextLimit        FailureKind = "context_limit"
	UsageLimit          FailureKind = "usage_limit"
	ProviderUnavailable FailureKind = "provider_unavailable"
	ProvidersExhausted  FailureKind = "provider_unavailable_exhausted"
	ProviderAuth        FailureKind = "provider_auth"
	ProviderRefused     FailureKind = "provider_refused"
	BudgetExceeded      FailureKind = "budget_exceeded"
	StepLimit           FailureKind = "step_limit"
	RepeatedCalls       FailureKind = "repeated_calls"
	SchemaMismatch      FailureKind = "schema_mismatch"
	StorageFailure      FailureKind = "storage_failure"
	RuntimeError        FailureKind = "runtime_error"
	ProcessDeath        FailureKind = "process_death"
	Timeout             FailureKind = "timeout"
	CancelledByUser     FailureKind = "cancelled_user"
)

// Delivery is what became of a run's answer.
type Delivery string

// Every run's delivery starts pending and ends in one of the other three.
const (
	DeliveryPending Delivery = "pending"
	Delivered       Delivery = "delivered"
	DeliveryQuiet   Delivery = "quiet"
	DeliveryFailed  Delivery = "failed"
)

// Run sums up the events of one request.
type Run struct {
	ID string `json:"id"`
	// ConversationID names the history that the run used. With daily rollover it ends in #YYYY-MM-DD.
	ConversationID string `json:"conversationId"`
	// BaseConversationID is the id as the request gave it.
	BaseConversationID string `json:"baseConversationId"`
	Channel            string `json:"channel"`
	Source             string `json:"source,omitempty"`
	// Audience decides who may read the run and its files.
	Audience Audience `json:"audience,omitempty"`

	Status      Status      `json:"status"`
	FailureKind FailureKind `json:"failureKind"`
	Error       string      `json:"error,omitempty"`
	Delivery    Delivery    `json:"delivery"`

	// Model is the route that answered last, or the last one tried.
	Model string `json:"model"`
	// Preview is the start of the request's text.
	Preview string `json:"preview"`
	// Text is the answer.
	Text      string `json:"text,omitempty"`
	Files     []File `json:"files,omitempty"`
	Usage     Usage  `json:"usage"`
	ToolCalls int    `json:"toolCalls"`
	Resumes   int    `json:"resumes,omitempty"`
	// SteeredInto names the run that took this request in and answered for both.
	SteeredInto string `json:"steeredInto,omitempty"`

	ReceivedAt  time.Time `json:"receivedAt"`
	StartedAt   time.Time `json:"startedAt,omitzero"`
	CompletedAt time.Time `json:"completedAt,omitzero"`
}

// Duration is the time from start to end, or zero for a run that lacks either.
func (r Run) Duration() time.Duration {
	if r.StartedAt.IsZero() || r.CompletedAt.IsZero() {
		return 0
	}
	return r.CompletedAt.Sub(r.StartedAt)
}
