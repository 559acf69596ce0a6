package transport

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/markup"
	"github.com/mono-agent/mono-agent/host/model"
)

const markupHint = "check the server's chat template and tool parser, or use a model that supports tools"

// hasImplicitReasoningName reports whether modelName is of a family whose chat template opens a reasoning block in the prompt.
func hasImplicitReasoningName(modelName string) bool {
	words := strings.FieldsFunc(strings.ToLower(modelName), func(r rune) bool { return !isAlphanumeric(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains([]string{"r1", "qwq", "thinking", "thinker"}, word) })
}

func getLastUserText(messages []event.Message) string {
	for _, message := range slices.Backward(messages) {
		if message.Role == event.User {
			return message.Text
		}
	}
	return ""
}

// addCallsFromText turns the calls that the model wrote as text into real ones. The turn resolves their names.
func (a *Attempt) addCallsFromText() error {
	calls := a.filtered.Calls
	switch {
	case a.filtered.HasUnreadableCall:
		return a.Fail(model.Unavailable, "wrote a tool call as text that cannot be parsed; %s", markupHint)
	case len(calls) > 0 && len(a.Request.Tools) == 0:
		return a.Fail(model.Unavailable, "wrote a tool call as text, but the request offered no tools; %s", markupHint)
	case len(calls) == 0 && a.filtered.Text == "" && !a.Truncated && a.hasCallInReasoning():
		return a.Fail(model.Unavailable, "wrote a tool call as text inside its reasoning, and no answer; %s", markupHint)
	}
	if err := a.LimitCalls(len(calls)); err != nil {
		return err
	}
	for _, call := range calls {
		a.Call("", call.Name, call.Arguments)
	}
	a.emptyLastCall = false // the markup was complete
	return nil
}

func (a *Attempt) hasCallInReasoning() bool {
	filter := markup.Filter{Tools: a.Request.Tools}
	filter.Write(a.reasoning.String())
	_, result := filter.Close(false)
	return len(result.Calls) > 0 || result.HasUnreadableCall
}
