// Package openairesponses speaks OpenAI's Responses API. Nothing is stored there: reasoning returns encrypted, with the history.
package openairesponses

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// minOutputTokens is the lowest limit that the API takes.
const minOutputTokens = 16

// namespace groups the tools where a ChatGPT plan pays for a call to the API, which then takes them in no other way.
const namespace = "agent"

func namespaced(e transport.Endpoint) bool {
	return e.Dialect == transport.ChatGPT && e.CodexAccount == ""
}

type fields = map[string]any

// New returns the model at an endpoint. It does no I/O.
func New(e transport.Endpoint) model.Model {
	return transport.New(e, func(a *transport.Attempt) error {
		return a.Post("/responses", newRequest(a), &decoder{Attempt: a, items: map[place]*progress{}})
	})
}

func newRequest(a *transport.Attempt) fields {
	req := a.Request
	body := fields{"model": a.Endpoint.Model, "stream": true, "store": false, "input": input(a.Endpoint, req.Messages)}
	if req.System != "" || a.Endpoint.CodexAccount != "" { // Codex's backend demands the field
		body["instructions"] = req.System
	}
	if req.MaxTokens > 0 && a.Endpoint.Dialect != transport.ChatGPT && a.Optional("max_output_tokens") {
		body["max_output_tokens"] = outputLimit(req)
	}
	if len(req.Tools) > 0 {
		tools := make([]fields, len(req.Tools))
		for i, t := range req.Tools {
			// Strict is the default, and makes every optional argument required.
			tools[i] = fields{"type": "function", "name": t.Name, "description": t.Description, "parameters": t.Schema, "strict": false}
		}
		if namespaced(a.Endpoint) {
			tools = []fields{{"type": "namespace", "name": namespace, "description": "This agent's tools.", "tools": tools}}
		}
		body["tools"] = tools
	}
	if reasons(a.Endpoint) {
		addReasoning(body, a)
	}
	if temperature, ok := a.GetTemperature(2, acceptsTemperature(a.Endpoint, body)); ok {
		body["temperature"] = temperature
	}
	return body
}

func outputLimit(req model.Request) int { return max(req.MaxTokens, minOutputTokens) }

func reasons(e transport.Endpoint) bool {
	older := strings.HasPrefix(e.Model, "gpt-3") || strings.HasPrefix(e.Model, "gpt-4") || strings.HasPrefix(e.Model, "chatgpt")
	return e.Reasons() && (!older || e.Reasoning != nil)
}

// acceptsTemperature is false for a ChatGPT plan, and for OpenAI's reasoning models unless body turns reasoning off.
func acceptsTemperature(e transport.Endpoint, body fields) bool {
	if e.Dialect == transport.ChatGPT {
		return false
	}
	reasoning, _ := body["reasoning"].(fields)
	isOpenAIReasoning := reasons(e) && (e.Dialect == transport.OpenAI || strings.HasPrefix(e.Model, "gpt-") && !strings.Contains(e.Model, "-oss"))
	return !isOpenAIReasoning || reasoning["effort"] == transport.NoEffort || e.Temperature != nil
}

func addReasoning(body fields, a *transport.Attempt) {
	reasoning := fields{}
	if level := a.Effort(levels(a.Endpoint.Model)...); level != "" {
		reasoning["effort"] = level
	}
	// Only verified organisations may see summaries.
	if a.Optional("reasoning.summary", "reasoning summaries") {
		reasoning["summary"] = "auto"
	}
	if len(reasoning) > 0 {
		body["reasoning"] = reasoning
	}
	if a.Optional("reasoning.encrypted_content", "encrypted content is not supported") {
		body["include"] = []string{"reasoning.encrypted_content"}
	}
}

func levels(name string) []string {
	switch {
	case strings.HasPrefix(name, "gpt-5-pro"):
		return []string{"high"}
	case name == "gpt-5" || strings.HasPrefix(name, "gpt-5-"):
		return []string{"minimal", "low", "medium", "high"}
	case name == "gpt-5.1" || strings.HasPrefix(name, "gpt-5.1-"):
		return []string{transport.NoEffort, "low", "medium", "high"}
	case strings.HasPrefix(name, "o"):
		return []string{"low", "medium", "high"}
	case strings.HasPrefix(name, "gpt-5.") && name < "gpt-5.6":
		return []string{transport.NoEffort, "low", "medium", "high", "xhigh"}
	}
	return []string{transport.NoEffort, "low", "medium", "high", "xhigh", "max"}
}

func input(e transport.Endpoint, messages []event.Message) []any {
	items := make([]any, 0, len(messages))
	for _, m := range messages {
		switch m.Role {
		case event.Assistant:
			for _, block := range transport.Blocks(m) {
				items = append(items, outputItem(e, block))
			}
		case event.Tool:
			items = append(items, fields{"type": "function_call_output", "call_id": transport.SafeID(m.CallID), "output": content(transport.ResultText(m), m.Images)})
		default:
			items = append(items, fields{"role": "user", "content": content(m.Text, m.Images)})
		}
	}
	return items
}

func outputItem(e transport.Endpoint, b transport.Block) any {
	switch {
	case b.Signed != nil:
		return b.Signed
	case b.Call != nil:
		call := fields{"type": "function_call", "call_id": transport.SafeID(b.Call.ID), "name": b.Call.Name, "arguments": string(b.Call.Arguments)}
		if namespaced(e) {
			call["namespace"] = namespace
		}
		return call
	}
	// The type is optional at OpenAI, but not at llama.cpp.
	message := fields{"type": "message", "role": "assistant", "content": strings.TrimPrefix(b.Text, paragraph)}
	if b.Phase != "" {
		message["phase"] = b.Phase
	}
	return message
}

func content(text string, images []event.Image) any {
	if len(images) == 0 {
		return text
	}
	var parts []fields
	if text != "" {
		parts = append(parts, fields{"type": "input_text", "text": text})
	}
	for _, image := range images {
		parts = append(parts, fields{"type": "input_image", "image_url": transport.DataURL(image), "detail": "auto"})
	}
	return parts
}
