// Package external is the contract between a turn and an outside agent, which is a route that runs its own tools.
package external

import (
	"context"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	// KindPrefix and an ACP tool kind make the name of a call that is like no built-in tool's.
	KindPrefix = "acp_"
	// CallersKey is the member of initialize's _meta, and of the metadata of the request that the bridge then submits,
	// that lists the config paths of the agents that wait for the answer. An agent that is among them refuses.
	CallersKey = "mono-agent/callers"
	// CycleMessage starts that refusal. Each caller passes it on within its own error, and none retries.
	CycleMessage = "the ACP routes form a cycle"
)

// Call is a call of an outside agent, in the terms of the nearest built-in tool. Its ID is unique.
type Call struct {
	event.ToolCall
	Effect tool.Effect
	// Actions is what the call amounts to. It may go ahead only if all of them may.
	Actions []policy.Action
}

// Supervisor follows an outside agent through one prompt. It is called from the goroutine that asked for the reply,
// and an error from it stops the agent.
type Supervisor interface {
	// Objection says why this run cannot be left to an outside agent, or is empty.
	Objection() string
	// ListCallers returns the config paths of the agents that wait for this run through ACP routes, the first caller first.
	ListCallers() []string
	// Delegating comes just before the prompt is sent.
	Delegating(route string) error
	// Announced gives a new call, with what the agent has said since the one before.
	Announced(said event.Message, call Call) error
	// Started says that a call runs with no permission asked.
	Started(call Call) error
	// Permit decides a call that the agent asks about. That starts it, or else finishes it as refused.
	Permit(ctx context.Context, call Call) (bool, error)
	Finished(ctx context.Context, result event.ToolFinished) error
}

// Unrepeatable is a failure after which the agent may have acted, so that no route may be sent the request again.
type Unrepeatable struct{ Failure *model.Error }

func (u *Unrepeatable) Error() string { return u.Failure.Message }

func (u *Unrepeatable) Unwrap() error { return u.Failure }
