// Package tool is the contract between the host and the things a model can call.
package tool

import (
	"context"
	"encoding/json"

	"github.com/mono-agent/mono-agent/host/event"
)

// Effect is the most that a tool can do to the world. After a crash only a Read is run again.
type Effect string

// The four effects.
const (
	Read    Effect = "read"
	Edit    Effect = "edit"
	Execute Effect = "execute"
	Send    Effect = "send"
)

// Spec describes a tool to the model and to the host.
type Spec struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments, which are an object.
	Schema json.RawMessage `json:"schema"`
	Effect Effect          `json:"effect"`
}

// Call is one use of a tool.
type Call struct {
	ID string
	// Number counts the run's earlier calls. Unlike ID, which a model may use again, it names one call, also after a restart.
	Number int
	// Arguments is a JSON object. Nothing has checked it against the schema.
	Arguments      json.RawMessage
	RunID          string
	ConversationID string
	// Request is what the run was asked, and Published the files that its earlier calls have added to the answer.
	// In a subagent's run, Request and ConversationID are its parent's, so Request.ID is not RunID.
	Request   event.Request
	Published []event.File
	// Tools is all that the run can call. Messages returns the conversation as its model sees it, while the call lasts.
	Tools    []Tool
	Messages func() []event.Message
	// OutsideText says that the model has seen web or tool text in this conversation, which may have shaped the call.
	OutsideText bool
	// Ask puts questions to the person behind the run, and waits for the answers or for the reason that there are none.
	Ask func(ctx context.Context, form event.Form) (event.Answers, error)
	// Progress shows a short note on how the call is going. It is not recorded.
	Progress func(note string)
}

// Result is what the model is told.
type Result struct {
	Text   string
	Images []event.Image
	// IsError marks a result that reports a failure, such as the output of a command that exited with 1.
	IsError bool
	// Loads names tools whose schemas were held back, and that this conversation is sent from now on.
	Loads []string
	// Files go out with the run's answer.
	Files []event.File
	// Posted is a message that the tool sent to a chat. It joins that chat's history. The host sets History.
	Posted *event.Notified
	// App is the page that the web console shows with the result.
	App *event.App
}

// Tool is something a model can call. It has to be safe for concurrent use.
type Tool interface {
	// Spec returns the same value every time, so that the prompt's prefix stays cacheable.
	Spec() Spec
	// Run stops its work when ctx ends. An error goes to the model as an error result and the run goes on,
	// so word it for the model: the cause and what to try.
	Run(ctx context.Context, call Call) (Result, error)
}

// RunScoped is a Tool that keeps something for the length of a run.
type RunScoped interface {
	// EndRun releases what the run held. It is called for every run, whether or not the run used the tool.
	EndRun(runID string)
}
