package transport

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/markup"
	"github.com/mono-agent/mono-agent/host/model"
)

const (
	// maxReplyBytes limits the text, reasoning and arguments of one reply together.
	maxReplyBytes = 4 << 20
	maxCalls      = 512
)

// Attempt is one HTTP exchange with a model. An adapter sends Request and reports what arrives.
type Attempt struct {
	Endpoint Endpoint
	// Request fits the endpoint: users and the assistant take turns, no message is empty, schemas are normalised,
	// and only this route's native state is left.
	Request model.Request

	// Usage is set by the adapter.
	Usage event.Usage
	// Truncated is set by the adapter when the reply stopped at the output limit.
	Truncated bool

	fit    fitting
	stream func(event.Delta)
	// What the request held, so that a refusal can be traced to it.
	optional                [][]string
	wantedLevel, sentLevel  string
	olderImages, afterTools bool

	// prefix is the digest of Request. It is nil unless the model binds its thinking to the request.
	prefix *prefixDigest

	ctx                       context.Context
	timer                     *time.Timer
	started, keepAliveExpired atomic.Bool
	lastContentTime           time.Time
	unknownFinishReason       string

	received      int
	filter        markup.Filter
	filtered      markup.Result
	reasoning     strings.Builder
	calls         []event.ToolCall
	emptyLastCall bool
	native        any
	warnings      []event.Warning
}

// Context ends when the caller gives up or the model has been silent for too long.
func (a *Attempt) Context() context.Context { return a.ctx }

// Optional reports whether to send a field that a server may refuse. A refusal is traced to it by its name, or by one of the phrases.
func (a *Attempt) Optional(name string, phrases ...string) bool {
	if a.fit.refusedFields[name] {
		return false
	}
	a.optional = append(a.optional, append([]string{name}, phrases...))
	return true
}

// Text takes the next piece of the answer.
func (a *Attempt) Text(piece string) {
	a.Progress(len(piece))
	a.emit(a.filter.Write(piece))
}

// Reasoning takes the next piece of the model's thinking.
func (a *Attempt) Reasoning(piece string) {
	a.Progress(len(piece))
	if piece != "" { // The server separates reasoning, so the text holds none.
		a.filter.DeferText = false
	}
	a.emit(event.Delta{Reasoning: piece})
}

func (a *Attempt) emit(d event.Delta) {
	a.reasoning.WriteString(d.Reasoning)
	if d != (event.Delta{}) && a.stream != nil {
		a.stream(d)
	}
}

// Call takes one whole tool call. It reports false for a repeat of an earlier one, which is dropped.
func (a *Attempt) Call(id, name, arguments string) bool {
	call := event.ToolCall{ID: id, Name: strings.TrimSpace(name)}
	call.Arguments, call.Malformed = parseArguments(arguments)
	empty := strings.TrimSpace(arguments) == ""
	for _, earlier := range a.calls {
		if earlier.ID != id {
			continue
		}
		if earlier.Name == call.Name && (empty || sameArguments(earlier, call)) {
			return false
		}
		call.ID = ""
	}
	if call.ID == "" {
		call.ID = "call_" + rand.Text()
	}
	a.calls = append(a.calls, call)
	a.emptyLastCall = empty
	return true
}

// Keep stores state that has to return to this route with the reply. It is read back with Kept.
func (a *Attempt) Keep(state any) { a.native = state }

// Kept decodes what Keep stored with a message of Request. State that does not decode is left out.
func Kept[T any](m event.Message) (state T) {
	if m.Native != nil && json.Unmarshal(m.Native.Data, &state) != nil {
		return *new(T)
	}
	return state
}

// Warn adds a warning to the reply. The text follows the route's name.
func (a *Attempt) Warn(code, format string, args ...any) {
	a.warnings = append(a.warnings, a.warning(code, format, args...))
}

func (a *Attempt) warning(code, format string, args ...any) event.Warning {
	return event.Warning{Code: code, Text: a.Endpoint.Route + " " + fmt.Sprintf(format, args...)}
}

// Fail returns an error whose text follows the route's name.
func (a *Attempt) Fail(kind model.ErrorKind, format string, args ...any) error {
	return &model.Error{Kind: kind, Message: a.Endpoint.Route + " " + fmt.Sprintf(format, args...)}
}

// Declined is the error for a model's refusal or a content filter.
func (a *Attempt) Declined(reason string) error {
	return a.Fail(model.Rejected, "declined to answer (%s); reword the request or use another model", a.Endpoint.quote(reason))
}

// BrokeOff is the error for a reply that the server itself ended as a failure.
func (a *Attempt) BrokeOff(reason string) error {
	return a.Fail(model.Unavailable, "broke off its reply (%.60q); try again", a.Endpoint.quote(reason))
}

// LimitCalls fails a reply that has opened too many tool calls.
func (a *Attempt) LimitCalls(opened int) error {
	if opened > maxCalls {
		return a.Fail(model.Rejected, "made more than %d tool calls in one reply, which is the limit", maxCalls)
	}
	return nil
}

func (a *Attempt) finish() (model.Reply, error) {
	var lastDelta event.Delta
	lastDelta, a.filtered = a.filter.Close(a.Truncated)
	a.emit(lastDelta)
	if err := a.checkCalls(); err != nil {
		return model.Reply{}, err
	}
	if err := a.checkUnknownFinishReason(a.filtered.Text); err != nil {
		return model.Reply{}, err
	}
	if err := a.checkAnswered(); err != nil {
		return model.Reply{}, err
	}
	if a.Truncated {
		a.Warn("output_limit", "stopped at its output limit, so the reply is incomplete; raise the model's capabilities.max_tokens or context window")
	}
	msg := event.Message{Role: event.Assistant, Text: a.filtered.Text, Reasoning: a.reasoning.String(), ToolCalls: a.calls}
	if a.native != nil {
		data, err := json.Marshal(a.native)
		if err != nil {
			return model.Reply{}, a.Fail(model.Unavailable, "sent reasoning state that cannot be stored: %v", err)
		}
		msg.Native = &event.Native{Route: a.Endpoint.Route, Data: data}
		if a.prefix != nil {
			msg.Native.Digest = a.prefix.bindState(data)
		}
	}
	return model.Reply{Message: msg, Usage: a.Usage, Warnings: a.warnings}, nil
}

func (a *Attempt) checkCalls() error {
	// Beside real calls, markup is the server's echo of them.
	if len(a.calls) == 0 {
		if err := a.addCallsFromText(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(a.calls, func(c event.ToolCall) bool { return c.Name == "" }) {
		return a.Fail(model.Unavailable, "made a tool call that names no tool")
	}
	if a.Truncated && a.emptyLastCall {
		a.calls[len(a.calls)-1].Malformed = "(cut off before the arguments)"
	}
	return a.LimitCalls(len(a.calls))
}

func (a *Attempt) checkAnswered() error {
	switch {
	case a.filtered.Text != "" || len(a.calls) > 0:
		return nil
	case a.Truncated:
		return a.Fail(model.Rejected, "reached its output limit before it began to answer; lower the effort, or raise the model's capabilities.max_tokens or context window")
	case a.afterTools:
		// A model may have nothing to add to what its tools did.
		return nil
	}
	return a.Fail(model.Unavailable, "sent an empty reply; try again or use another model")
}
