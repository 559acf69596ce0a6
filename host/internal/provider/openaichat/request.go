package openaichat

import (
	"encoding/json"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// unsigned is the signature that Gemini documents for a call that it did not make.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type fields = map[string]any

type message struct {
	Role string `json:"role"`
	// Content is a string or a list of parts.
	Content          any             `json:"content"`
	ToolCalls        []toolCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	Name             string          `json:"name,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails []fields        `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
}

type toolCall struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// native is what returns with an assistant turn.
type native struct {
	// Field is where the server put the reasoning, whose text is in the message.
	Field   string          `json:"field,omitempty"`
	Details []fields        `json:"details,omitempty"`
	Extra   json.RawMessage `json:"extra,omitempty"`
	// CallExtras is keyed by the call's position.
	CallExtras map[int]json.RawMessage `json:"callExtras,omitempty"`
}

// The places where servers put reasoning.
const (
	inReasoningContent = "reasoning_content"
	inReasoning        = "reasoning"
	inContent          = "content"
)

// newRequest builds the smallest body that does the job, since every dialect refuses some optional field.
func newRequest(a *transport.Attempt) fields {
	body := fields{"model": a.Endpoint.Model, "stream": true, "messages": messages(a)}
	if len(a.Request.Tools) > 0 {
		body["tools"] = transport.FunctionTools(a.Request.Tools)
	}
	// Mistral and OpenRouter report usage unasked.
	if d := a.Endpoint.Dialect; d != transport.Mistral && d != transport.OpenRouter && a.Optional("stream_options") {
		body["stream_options"] = fields{"include_usage": true}
	}
	switch limit := a.Request.MaxTokens; {
	case limit == 0:
	case a.Optional("max_tokens"):
		body["max_tokens"] = limit
	case a.Optional("max_completion_tokens"):
		body["max_completion_tokens"] = limit
	}
	maxTemperature := 2.0
	if a.Endpoint.Dialect == transport.Mistral {
		maxTemperature = 1.5
	}
	if temperature, ok := a.GetTemperature(maxTemperature, true); ok {
		body["temperature"] = temperature
	}
	addEffort(body, a)
	return body
}

func messages(a *transport.Attempt) []message {
	e := a.Endpoint
	history := transport.ImagesAfterResults(a.Request.Messages)
	out := make([]message, 0, len(history)+1)
	if a.Request.System != "" {
		out = append(out, message{Role: "system", Content: a.Request.System})
	}
	for i, m := range history {
		switch m.Role {
		case event.Assistant:
			out = append(out, assistant(e, m))
		case event.Tool:
			out = append(out, result(e, m))
		default:
			if e.Dialect == transport.Mistral && i > 0 && history[i-1].Role == event.Tool {
				out = append(out, message{Role: "assistant", Content: "I have the tool results."})
			}
			out = append(out, message{Role: "user", Content: userContent(m)})
		}
	}
	// Claude caches only what is marked, through OpenRouter too.
	if e.Dialect == transport.OpenRouter && strings.Contains(e.Model, "anthropic/") && a.Optional("cache_control") {
		markCached(&out[0])
		markCached(&out[len(out)-1])
	}
	return out
}

func textPart(text string) fields { return fields{"type": "text", "text": text} }

func userContent(m event.Message) any {
	if len(m.Images) == 0 {
		return m.Text
	}
	var parts []fields
	if m.Text != "" {
		parts = append(parts, textPart(m.Text))
	}
	for _, image := range m.Images {
		parts = append(parts, fields{"type": "image_url", "image_url": fields{"url": transport.DataURL(image)}})
	}
	return parts
}

func markCached(m *message) {
	if text, ok := m.Content.(string); ok {
		m.Content = []fields{textPart(text)}
	}
	if parts, ok := m.Content.([]fields); ok {
		parts[len(parts)-1]["cache_control"] = fields{"type": "ephemeral"}
	}
}

func result(e transport.Endpoint, m event.Message) message {
	out := message{Role: "tool", Content: transport.ResultText(m), ToolCallID: callID(e, m.CallID)}
	if e.Dialect == transport.Mistral || e.Dialect == transport.Gemini {
		out.Name = m.ToolName
	}
	return out
}

func callID(e transport.Endpoint, id string) string {
	name := strings.ToLower(e.Model)
	switch {
	// Mistral's chat templates check ids wherever they are served: Mistral, Devstral, Magistral and the rest.
	case e.Dialect == transport.Mistral || strings.Contains(name, "stral") || strings.Contains(name, "xtral"):
		return transport.ShortID(id)
	// Kimi's ids, like functions.Read:0, are part of its prompt format.
	case strings.Contains(name, "kimi") && strings.HasPrefix(id, "functions."):
		return id
	}
	return transport.SafeID(id)
}

func assistant(e transport.Endpoint, m event.Message) message {
	kept := transport.Kept[native](m)
	out := message{Role: "assistant", Content: m.Text, ReasoningDetails: kept.Details, ExtraContent: kept.Extra}
	// A blank text block is refused behind these two, and local templates fail on null.
	if m.Text == "" && (e.Dialect == transport.Gemini || e.Dialect == transport.OpenRouter) {
		out.Content = nil
	}
	for i, call := range m.ToolCalls {
		extra := kept.CallExtras[i]
		if i == 0 && extra == nil && e.Dialect == transport.Gemini {
			extra = json.RawMessage(unsigned)
		}
		out.ToolCalls = append(out.ToolCalls, toolCall{callID(e, call.ID), "function", function{call.Name, string(call.Arguments)}, extra})
	}
	switch {
	case kept.Field == inReasoningContent:
		out.ReasoningContent = &m.Reasoning
	case kept.Field == inReasoning && len(kept.Details) == 0 && e.Dialect != transport.Groq:
		out.Reasoning = m.Reasoning
	case kept.Field == inContent:
		parts := []fields{{"type": "thinking", "thinking": []fields{textPart(m.Reasoning)}}}
		if m.Text != "" {
			parts = append(parts, textPart(m.Text))
		}
		out.Content = parts
	case e.Dialect == transport.DeepSeek || (e.Dialect == transport.OpenCodeGo && strings.Contains(e.Model, "deepseek")):
		// DeepSeek wants the field on every turn, whoever wrote it.
		out.ReasoningContent = new(string)
	}
	return out
}
