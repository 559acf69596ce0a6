package turn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/turn/answer"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// emptyReplyReminder is sent at most once in a run.
const emptyReplyReminder = "[Your reply was empty, so the user has no answer. Write it now from the results above. Do not repeat a call.]"

// truncationNotice is part of the answer because chats, webhook callers and parent agents receive no warnings.
const truncationNotice = "\n\n[This answer is incomplete: the model reached its output limit.]"

func isOutputLimitWarning(fact event.Fact) bool {
	warning, isWarning := fact.(event.Warning)
	return isWarning && warning.Code == "output_limit"
}

// composeAnswer returns the outcome of a turn whose last reply is finalText, which stopped at the output limit if isTruncated.
func (t *turn) composeAnswer(finalText string, isTruncated bool) Outcome {
	if strings.TrimSpace(finalText) == "" {
		finalText = ""
	}
	if t.isSilent(finalText) {
		return Outcome{Answer: describeMissingAnswer(t.progress.lastResult)}
	}
	intermediateText := t.selectIntermediateText(finalText)
	if isTruncated && finalText != "" && len(t.req.Schema) == 0 && !prompt.IsQuiet(finalText) {
		finalText += truncationNotice
	}
	return Outcome{Answer: intermediateText + finalText, IntermediateText: intermediateText}
}

// selectIntermediateText returns nothing if finalText has to stand alone: as JSON for a schema, or as a refusal to notify.
func (t *turn) selectIntermediateText(finalText string) string {
	if len(t.req.Schema) > 0 || (t.req.MayBeQuiet() && prompt.IsQuiet(finalText)) {
		return ""
	}
	return answer.Select(t.progress.intermediateTexts, finalText)
}

// isSilent reports whether ending with finalText would give nothing to a sender who expects an answer.
func (t *turn) isSilent(finalText string) bool {
	expectsAnswer := !t.req.MayBeQuiet() && (t.req.DeliverTo == nil || t.req.DeliverTo.PostsAnswer())
	return expectsAnswer && strings.TrimSpace(finalText) == "" && len(t.progress.files) == 0 && t.selectIntermediateText("") == ""
}

// needsReminder is false for an external agent, which would start a new task.
func (t *turn) needsReminder(finalText string) bool {
	return t.isSilent(finalText) && !t.progress.hasReminder && t.progress.externalRoute == "" && t.progress.stepCount+1 < t.getStepLimit()
}

// isUnansweredReminder reports whether err is the failure of the model call that followed emptyReplyReminder.
// The tool calls have succeeded by then, so the run does not fail.
func (t *turn) isUnansweredReminder(ctx context.Context, err error) bool {
	failure, isFailure := errors.AsType[*Failure](err)
	return isFailure && failure.Kind != event.StorageFailure && ctx.Err() == nil && t.progress.awaitsReminderReply
}

func describeMissingAnswer(lastResult event.ToolFinished) string {
	if lastResult.Name == "" {
		return "The model gave no answer. Ask again, or try another model."
	}
	return fmt.Sprintf("The model gave no answer after its last tool call (%s: %s). Ask it for the result, or try another model.",
		textutil.Head(lastResult.Name, 100), lastResult.Outcome)
}
