package fakemodel

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

type anthropicRequest struct {
	Model       string
	Stream      bool
	Temperature *float64
	MaxTokens   int `json:"max_tokens"`
	System      []anthropicBlock
	Messages    []struct {
		Role    string
		Content []anthropicBlock
	}
	Tools []struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
		CacheControl      fields          `json:"cache_control"`
		EagerStreaming    bool            `json:"eager_input_streaming"`
	}
	Thinking struct {
		Type, Display string
		Budget        int `json:"budget_tokens"`
	}
	Output struct{ Effort string } `json:"output_config"`
}

type anthropicBlock struct {
	Type, Text, Thinking, Signature, Data, ID, Name string

	Input   json.RawMessage
	Content []anthropicBlock
	Source  struct {
		Type      string
		MediaType string `json:"media_type"`
		Data      []byte
	}
	ToolUseID    string `json:"tool_use_id"`
	IsError      bool   `json:"is_error"`
	CacheControl fields `json:"cache_control"`
}

func (anthropicFormat) parse(s *Server, req *Request) error {
	var body anthropicRequest
	if err := decodeStrictly(req.Body, &body); err != nil {
		return err
	}
	switch {
	case req.Header.Get("Anthropic-Version") == "" || body.MaxTokens < 1:
		return invalid("anthropic-version and max_tokens are required")
	case bytes.Count(req.Body, []byte(`"cache_control":`)) > 4:
		return invalid("A maximum of 4 blocks with cache_control may be provided.")
	}
	req.Model = body.Model
	for _, t := range body.Tools {
		req.Tools = append(req.Tools, tool.Spec{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	system, err := body.neutral("system", body.System)
	if err != nil {
		return err
	}
	for _, m := range system {
		req.System = m.Text
	}
	for i, m := range body.Messages {
		messages, err := body.neutral(event.Role(m.Role), m.Content)
		if err == nil && len(messages) == 0 {
			err = invalid("all messages must have non-empty content")
		}
		if err == nil {
			err = checkThinkingPrefix(*req, m.Content)
		}
		if err != nil {
			return invalid("messages.%d: %v", i, err)
		}
		req.Messages = append(req.Messages, messages...)
	}
	return body.checkThinking(s, req.Messages)
}

func (body anthropicRequest) checkThinking(s *Server, history []event.Message) error {
	thinking, manualOnly := body.Thinking, strings.Contains(body.Model, "-4-5")
	switch {
	case thinking.Type != "" && s.noThinking, thinking.Type == "adaptive" && manualOnly:
		return invalid("%s thinking is not supported on this model", thinking.Type)
	case body.Output.Effort != "" && (manualOnly || !slices.Contains([]string{"low", "medium", "high", "xhigh", "max"}, body.Output.Effort)):
		return invalid("This model does not support the effort parameter.")
	case thinking.Type != "enabled":
		return nil
	case thinking.Budget < 1024 || thinking.Budget >= body.MaxTokens:
		return invalid("`max_tokens` must be greater than `thinking.budget_tokens`, which is at least 1024")
	}
	// A turn that is still using tools has to have opened with thinking.
	opener := event.Message{Reasoning: "no open turn"}
	for _, m := range slices.Backward(history) {
		if m.Role == event.Assistant && len(m.ToolCalls) == 0 {
			break
		}
		if m.Role == event.Assistant {
			opener = m
		}
	}
	if opener.Reasoning == "" {
		return invalid("When `thinking` is enabled, a final `assistant` message must start with a thinking block")
	}
	return nil
}

// neutral splits a turn into its tool results and the rest.
func (body anthropicRequest) neutral(role event.Role, blocks []anthropicBlock) ([]event.Message, error) {
	var results []event.Message
	m := event.Message{Role: role}
	for i, b := range blocks {
		if b.Type != "tool_result" {
			if err := body.addBlock(&m, b); err != nil {
				return nil, err
			}
			continue
		}
		if i != len(results) {
			return nil, invalid("`tool_result` blocks must come first")
		}
		result := event.Message{Role: event.Tool, CallID: b.ToolUseID, IsError: b.IsError}
		for _, inner := range b.Content {
			if err := body.addBlock(&result, inner); err != nil {
				return nil, err
			}
		}
		results = append(results, result)
	}
	if len(results) == len(blocks) {
		return results, nil
	}
	return append(results, m), nil
}

func (body anthropicRequest) addBlock(m *event.Message, b anthropicBlock) error {
	switch {
	case b.Type == "text" && strings.TrimSpace(b.Text) != "":
		m.Text += b.Text
	case b.Type == "image" && b.Source.Type == "base64":
		m.Images = append(m.Images, event.Image{MediaType: b.Source.MediaType, Data: b.Source.Data})
	case b.Type == "tool_use" && plainWord.MatchString(b.ID):
		m.ToolCalls = append(m.ToolCalls, event.ToolCall{ID: b.ID, Name: b.Name, Arguments: b.Input})
	case b.Type == "thinking" && !strings.HasPrefix(b.Signature, sign(body.Model, b.Thinking)):
		return invalid("Invalid `signature` in `thinking` block")
	case (b.Type == "thinking" || b.Type == "redacted_thinking") && b.CacheControl == nil:
		m.Reasoning += b.Thinking
	default:
		return invalid("a %s block is blank or invalid", b.Type)
	}
	return nil
}
