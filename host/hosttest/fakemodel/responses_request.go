package fakemodel

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

type responsesRequest struct {
	Model, Instructions string

	Stream, Store bool
	Include       []string
	Temperature   *float64
	MaxTokens     *int `json:"max_output_tokens"`
	Reasoning     *struct{ Effort, Summary string }
	Input         []responsesItem
	Tools         []responsesTool
}

type responsesTool struct {
	Type, Name, Description string
	Parameters              json.RawMessage
	Strict                  *bool
	// Tools is a namespace's.
	Tools []responsesTool
}

type responsesItem struct {
	Type, ID, Role, Name, Namespace, Arguments, Phase string

	Content, Output textOr[responsesPart]
	Summary         []responsesPart
	CallID          string `json:"call_id"`
	Encrypted       string `json:"encrypted_content"`
}

type responsesPart struct {
	Type, Text, Detail string
	ImageURL           string `json:"image_url"`
}

func (responsesFormat) parse(s *Server, req *Request) error {
	var body responsesRequest
	if err := decodeStrictly(req.Body, &body); err != nil {
		return err
	}
	switch {
	case s.noThinking && body.Reasoning != nil && body.Reasoning.Effort != "":
		return invalid("Unsupported parameter: 'reasoning.effort' is not supported with this model.")
	case s.noThinking && body.Reasoning != nil:
		return invalid("Unsupported parameter: 'reasoning.summary' is not supported with this model.")
	case s.noThinking && len(body.Include) > 0:
		return invalid("Encrypted content is not supported with this model.")
	case body.MaxTokens != nil && *body.MaxTokens < 16:
		return invalid("Invalid 'max_output_tokens': expected a value >= 16.")
	}
	if err := s.checkPlan(req, &body); err != nil {
		return err
	}
	req.Model, req.System = body.Model, body.Instructions
	for _, t := range body.Tools {
		if t.Strict == nil || *t.Strict {
			return invalid("in strict mode every property must be required")
		}
		req.Tools = append(req.Tools, tool.Spec{Name: t.Name, Description: t.Description, Schema: t.Parameters})
	}
	for _, item := range body.Input {
		m, err := item.neutral(body.Model)
		if err != nil {
			return err
		}
		if n := len(req.Messages); n > 0 && m.Role == event.Assistant && req.Messages[n-1].Role == event.Assistant {
			last := &req.Messages[n-1]
			last.Text, last.Reasoning, last.ToolCalls = last.Text+m.Text, last.Reasoning+m.Reasoning, append(last.ToolCalls, m.ToolCalls...)
		} else {
			req.Messages = append(req.Messages, m)
		}
	}
	return nil
}

func (item responsesItem) neutral(model string) (event.Message, error) {
	switch item.Type {
	case "":
		// llama.cpp's rule.
		if item.Role == "assistant" {
			return event.Message{}, invalid("Cannot determine type of 'item'")
		}
	case "reasoning":
		var summary strings.Builder
		for _, part := range item.Summary {
			summary.WriteString(part.Text)
		}
		if item.Encrypted == "" {
			return event.Message{}, statusError{http.StatusNotFound, "Item with id '" + item.ID + "' not found. Items are not persisted when `store` is set to false."}
		}
		if item.Encrypted != sign(model, summary.String()) {
			return event.Message{}, invalid("The encrypted content for item %s could not be verified.", item.ID)
		}
		return event.Message{Role: event.Assistant, Reasoning: summary.String()}, nil
	case "function_call":
		if len(item.CallID) > 64 {
			return event.Message{}, invalid("Invalid 'call_id': string too long.")
		}
		return event.Message{Role: event.Assistant, ToolCalls: []event.ToolCall{{ID: item.CallID, Name: item.Name, Arguments: json.RawMessage(item.Arguments)}}}, nil
	case "function_call_output":
		m, err := responsesContent(event.Tool, item.Output)
		m.CallID = item.CallID
		return unmarked(m), err
	}
	return responsesContent(event.Role(item.Role), item.Content)
}

func responsesContent(role event.Role, content textOr[responsesPart]) (event.Message, error) {
	m := event.Message{Role: role, Text: content.text}
	for _, part := range content.parts {
		if strings.HasPrefix(part.Type, "input_") == (role == event.Assistant) {
			return m, invalid("Invalid value: '%s' in a %s message.", part.Type, role)
		}
		m.Text += part.Text
		if part.Type == "input_image" {
			image, err := parseDataURL(part.ImageURL)
			if err != nil {
				return m, err
			}
			m.Images = append(m.Images, image)
		}
	}
	return m, nil
}
