package turn

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// supersetTools maps a tool to another that can do all that it does.
var supersetTools = map[string]string{"Exec": "Bash", "Edit": "Write"}

// supervisor implements external.Supervisor. It authorizes and records the calls of an external agent, and executes none.
type supervisor struct {
	*turn
	stream *replyStream
	// prefixKey identifies the prefix that the agent was sent.
	prefixKey string
	// stepStartTime is when control last passed to the agent.
	stepStartTime time.Time
}

// Objection rejects each run that is restricted in a way that cannot be enforced on an external agent.
func (s *supervisor) Objection() string {
	req := s.principal.Request
	hasBash := s.toolset.Find("Bash") != nil
	_, isLive := s.Toolsets.(LiveProvider)
	switch {
	case !isLive:
		return "it would really run its tools, and an eval may have no side effects; use another model"
	case req.Channel == event.SelfConfig:
		return "SELF-CONFIG needs the host's own tools; add a fallback that is not an external agent, or use `mono-agent configure`"
	case slices.Contains([]string{s.Permissions.Mode, req.Mode, s.req.Mode}, string(policy.Plan)):
		return "it cannot be restricted to plan mode; use another mode or another model"
	case req.Group && !hasBash:
		return "anyone in a group could have it run commands; use another model, or put Bash in tools.allowedInGroups"
	case s.isChild() && !hasBash:
		return "it cannot be restricted to the subagent's list of tools; use another model, or put Bash in the subagent's allowedTools"
	case req.Tools != nil && !hasBash:
		return "it cannot be restricted to the request's list of tools; use another model"
	}
	return ""
}

func (s *supervisor) ListCallers() []string {
	var metadata map[string][]string
	if request := s.principal.Request; request.Channel == event.ACPChannel {
		_ = json.Unmarshal(request.Metadata, &metadata) // An editor's request has no metadata.
	}
	return metadata[external.CallersKey]
}

func (s *supervisor) Delegating(route string) error {
	// The prefix omits the host's tools, which the agent is not sent.
	stored, err := s.storePrefix(Toolset{System: s.toolset.System, Variant: "external"}, nil)
	if err != nil {
		return err
	}
	s.prefixKey = stored.key
	s.stepStartTime = time.Now()
	return s.RecordFacts(event.Delegated{Route: route})
}

func (s *supervisor) Announced(message event.Message, call external.Call) error {
	message.ToolCalls = []event.ToolCall{call.ToolCall}
	s.redactMessage(&message)
	s.stream.flush()
	s.stream.reset()
	return s.RecordFacts(event.ModelReplied{Message: message, Route: s.progress.externalRoute, DurationMs: s.restartTimer().Milliseconds(), Prefix: s.prefixKey, Outside: true})
}

func (s *supervisor) restartTimer() (elapsed time.Duration) {
	elapsed = time.Since(s.stepStartTime)
	s.stepStartTime = time.Now()
	return elapsed
}

func (s *supervisor) Started(call external.Call) error {
	return s.RecordFacts(event.ToolStarted{CallID: call.ID, Name: call.Name, Effect: string(call.Effect), Decision: s.progress.externalRoute + " started it unasked"})
}

// Permit passes no ApprovalID or Recorded state: an external agent's calls overlap, and are never resumed.
func (s *supervisor) Permit(ctx context.Context, request external.Call) (bool, error) {
	defer s.restartTimer()
	call := executor.Call{ToolCall: request.ToolCall, Effect: request.Effect, Actions: request.Actions}
	for _, action := range call.Actions {
		if s.toolset.Find(action.Tool) == nil && s.toolset.Find(supersetTools[action.Tool]) == nil {
			call.Rejection = s.Redactor.Text("Not run: it amounts to " + action.Tool + ", which is not among the tools offered here.")
			break
		}
	}
	isUnchanged := func(announced event.ToolCall) bool {
		return announced.ID == call.ID && bytes.Equal(announced.Arguments, call.Arguments)
	}
	if !slices.ContainsFunc(s.progress.openCalls, isUnchanged) {
		call.DecisionSuffix = "; by then its arguments were " + textutil.Middle(string(call.Arguments), 2000)
	}
	return s.executor.StartCall(ctx, call)
}

func (s *supervisor) Finished(ctx context.Context, result event.ToolFinished) error {
	s.restartTimer()
	result.Text = s.truncateResult(ctx, s.newToolInput(event.ToolCall{ID: result.CallID}), s.Redactor.Text(result.Text))
	return s.RecordFacts(result)
}
