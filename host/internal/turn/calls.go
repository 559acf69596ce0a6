package turn

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	maxResultBytes = 256 << 10
	minResultBytes = 2 << 10
)

// executeOpenCalls executes the calls of the last reply in order, and then applies steering messages.
func (t *turn) executeOpenCalls(ctx context.Context) error {
	for index := 0; len(t.progress.openCalls) > 0; index++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		call := executor.Call{ToolCall: t.progress.openCalls[0], ApprovalID: t.getApprovalID(), Recorded: t.progress.currentCall}
		target := t.toolset.Find(call.Name)
		call.Rejection = t.validateCall(call.ToolCall, target, index > 0 && t.journal.HasSteering())
		if err := t.executor.ExecuteCall(ctx, call, target, t.newToolInput(call.ToolCall)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil || t.progress.stepCount == 0 {
		return context.Cause(ctx)
	}
	events, err := t.journal.TakeSteering()
	t.applyEvents(events)
	if err != nil {
		return err
	}
	for _, recorded := range events {
		if message := recorded.Fact.(event.UserSaid); !message.Host {
			if err := t.runPromptHooks(ctx, message.Text); err != nil {
				return err
			}
		}
	}
	return nil
}

// validateCall returns the text that rejects call, or "". A pending steering message blocks side effects, which it may countermand.
func (t *turn) validateCall(call event.ToolCall, target tool.Tool, hasSteering bool) (rejection string) {
	_, isDelegator := target.(Delegator)
	switch {
	case target == nil:
		return fmt.Sprintf("There is no tool named %q here. %s", textutil.Head(call.Name, 100), t.describeTools())
	case call.Malformed != "":
		return "Not run: the arguments were not one complete JSON object. Send the call again."
	case hasSteering && (target.Spec().Effect != tool.Read || isDelegator):
		return "Not run: the user has sent a new message. Read it first."
	}
	return ""
}

func (t *turn) describeTools() string {
	if len(t.toolset.Tools) == 0 {
		return "Answer without tools."
	}
	names := make([]string, len(t.toolset.Tools))
	for index, offered := range t.toolset.Tools {
		names[index] = offered.Spec().Name
	}
	return "The tools are " + strings.Join(names, ", ") + "."
}

func (t *turn) newToolInput(call event.ToolCall) tool.Call {
	input := t.executor.NewInput(call)
	input.Number = t.progress.finishedCallCount
	input.Published = t.progress.files
	input.OutsideText = t.isChild() || t.history.HasOutsideText()
	input.Tools = slices.Concat(t.toolset.Tools, t.toolset.Deferred)
	input.Messages = t.history.Messages
	input.Progress = func(note string) {
		t.journal.Publish(event.ToolProgress{CallID: call.ID, Note: textutil.Head(t.Redactor.Text(note), 500)})
	}
	return input
}

// BuildResultFacts implements executor.Caller. A message that the tool posted to another conversation commits with the result.
func (t *turn) BuildResultFacts(ctx context.Context, input tool.Call, result tool.Result, finished event.ToolFinished) []event.Fact {
	finished.Text = t.truncateResult(ctx, input, finished.Text)
	finished.Images = result.Images
	finished.Loads = result.Loads
	finished.Files = result.Files
	finished.App = result.App
	posted := result.Posted
	if posted == nil || posted.ConversationID == t.run.BaseConversationID {
		return []event.Fact{finished}
	}
	return []event.Fact{finished, event.Notified{ConversationID: posted.ConversationID, History: t.journal.GetHistoryID(posted.ConversationID), Text: t.Redactor.Text(posted.Text)}}
}

// truncateResult limits text to as many bytes as the context window has tokens, which is about a quarter of the window.
func (t *turn) truncateResult(ctx context.Context, input tool.Call, text string) string {
	if len(text) <= minResultBytes {
		return text
	}
	limit := min(maxResultBytes, max(minResultBytes, t.getWindow(ctx).Tokens))
	if len(text) <= limit {
		return text
	}
	note := "\n[This result was cut to fit the context window."
	if path, err := t.Spill(input, []byte(text)); err == nil {
		note += " All of it is in " + path + "."
	}
	return textutil.Middle(text, limit) + note + "]"
}
