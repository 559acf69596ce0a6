package traces

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const (
	maxTextBytes = 32 << 10
	maxNameBytes = 256
	// maxListed bounds the messages, and the calls of one message, on a span.
	maxListed = 32
)

// content is the only way from recorded text into a span.
type content struct {
	included, byPattern bool
	redactor            secret.Redactor
}

func (c content) scrub(text string) string {
	if text = c.redactor.Text(text); c.byPattern {
		return strings.Join(slices.Collect(secret.ScrubLines(text)), "")
	}
	return text
}

// name is for an id or a label, which is always sent.
func (c content) name(text string) string { return textutil.Head(c.scrub(text), maxNameBytes) }

// text is for what a person, a model or a tool wrote. It is empty unless content is included.
func (c content) text(text string) string {
	if !c.included {
		return ""
	}
	return textutil.Middle(c.scrub(text), maxTextBytes)
}

// data is text for what may be JSON, in which a key can give a secret away.
func (c content) data(text string) string {
	if !c.included || !json.Valid([]byte(text)) {
		return c.text(text)
	}
	var value any
	_ = jsonutil.Decode([]byte(text), &value) // it is valid
	return textutil.Middle(jsonutil.Format(secret.ScrubValue(value, c.scrub)), maxTextBytes)
}

// setValue sets the "input" or the "output" of a span.
func (a attributes) setValue(side, text string) {
	if text == "" {
		return
	}
	a[side+".value"], a[side+".mime_type"] = text, "text/plain"
	if text[0] == '{' && json.Valid([]byte(text)) {
		a[side+".mime_type"] = "application/json"
	}
}

// addMessages lists the last messages under a key such as llm.input_messages. Pictures and reasoning are left out.
func (c content) addMessages(to attributes, key string, messages ...event.Message) {
	if !c.included {
		return
	}
	for i, one := range messages[max(0, len(messages)-maxListed):] {
		prefix := fmt.Sprintf("%s.%d.message.", key, i)
		to[prefix+"role"], to[prefix+"tool_call_id"] = string(one.Role), c.name(one.CallID)
		if to[prefix+"content"] = c.text(one.Text); one.Role == event.Tool {
			to[prefix+"content"] = c.data(one.Text)
		}
		for j, call := range one.ToolCalls[:min(len(one.ToolCalls), maxListed)] {
			prefix := fmt.Sprintf("%stool_calls.%d.tool_call.", prefix, j)
			to[prefix+"id"], to[prefix+"function.name"], to[prefix+"function.arguments"] = c.name(call.ID), c.name(call.Name), c.data(string(call.Arguments))
		}
	}
}
