package ollama

import (
	"encoding/json"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

type fields = map[string]any

type message struct {
	Role       event.Role `json:"role"`
	Content    string     `json:"content"`
	Thinking   string     `json:"thinking,omitempty"`
	Images     [][]byte   `json:"images,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolName   string     `json:"tool_name,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// native marks a turn whose reasoning this model wrote, and so may be shown again.
type native struct {
	Thinking bool `json:"thinking"`
}

func newRequest(a *transport.Attempt, window int) fields {
	options := fields{"num_ctx": window}
	if a.Request.MaxTokens > 0 {
		options["num_predict"] = a.Request.MaxTokens
	}
	if temperature, ok := a.GetTemperature(2, true); ok {
		options["temperature"] = temperature
	}
	body := fields{"model": a.Endpoint.Model, "stream": true, "messages": messages(a), "options": options}
	if len(a.Request.Tools) > 0 {
		body["tools"] = transport.FunctionTools(a.Request.Tools)
	}
	if think := think(a); think != nil {
		body["think"] = think
	}
	return body
}

// think is a level for the models that have them, and a switch for the rest.
func think(a *transport.Attempt) any {
	e := a.Endpoint
	levels, graded := []string{transport.NoEffort, "high"}, true
	switch {
	case strings.Contains(e.Model, "gpt-oss"):
		levels = []string{"low", "medium", "high"}
	case e.ReasoningMode == "effort" || len(e.ReasoningLevels) > 0:
		levels = []string{transport.NoEffort, "low", "medium", "high"}
	default:
		graded = false
	}
	switch level := a.Effort(levels...); {
	case level == "":
		return nil
	case level == transport.NoEffort:
		return false
	case graded && !e.Toggles():
		return level
	}
	return true
}

func messages(a *transport.Attempt) []message {
	out := make([]message, 0, len(a.Request.Messages)+1)
	if a.Request.System != "" {
		out = append(out, message{Role: "system", Content: a.Request.System})
	}
	for _, m := range transport.ImagesAfterResults(a.Request.Messages) {
		sent := message{Role: m.Role, Content: m.Text}
		if m.Role == event.Tool {
			sent.Content, sent.ToolName, sent.ToolCallID = transport.ResultText(m), m.ToolName, m.CallID
		}
		if transport.Kept[native](m).Thinking {
			sent.Thinking = m.Reasoning
		}
		for _, image := range m.Images {
			sent.Images = append(sent.Images, image.Data)
		}
		for _, call := range m.ToolCalls {
			sent.ToolCalls = append(sent.ToolCalls, toolCall{call.ID, function{call.Name, call.Arguments}})
		}
		out = append(out, sent)
	}
	return out
}
