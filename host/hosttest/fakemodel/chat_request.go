package fakemodel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/tool"
)

var mistralID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

type chatRequest struct {
	Model               string
	Stream              bool
	Temperature         *float64
	Messages            []chatMessage
	Tools               []transport.FunctionTool
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	StreamOptions       fields `json:"stream_options"`
	ReasoningEffort     string `json:"reasoning_effort"`
	TemplateVariables   fields `json:"chat_template_kwargs"`
	Reasoning, Thinking fields
}

type chatMessage struct {
	Role, Name, Reasoning string
	Content               textOr[chatPart]
	ToolCallID            string  `json:"tool_call_id"`
	ReasoningContent      *string `json:"reasoning_content"`
	Details               []struct {
		Type, Text, Signature, Data string
		Index                       int
	} `json:"reasoning_details"`
	ToolCalls []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
		Extra    *struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

type chatPart struct {
	Type, Text   string
	Thinking     []chatPart
	ImageURL     struct{ URL string } `json:"image_url"`
	CacheControl fields               `json:"cache_control"`
}

func (chatFormat) parse(s *Server, req *Request) error {
	var body chatRequest
	if err := decodeStrictly(req.Body, &body); err != nil {
		return err
	}
	if s.dialect == transport.OpenCodeGo && req.Header.Get("X-Opencode-Session") == "" {
		return invalid("Request is missing x-opencode-session")
	}
	if err := s.checkChatFields(body); err != nil {
		return err
	}
	req.Model, req.Tools = body.Model, specsOf(body.Tools)
	previous := ""
	for i, m := range body.Messages {
		neutral, err := m.neutral()
		if err = cmp.Or(err, s.checkChatTurn(m, previous), s.checkChatState(body, m)); err != nil {
			return err
		}
		if previous = m.Role; i == 0 && m.Role == "system" {
			req.System = neutral.Text
		} else {
			req.Messages = append(req.Messages, neutral)
		}
	}
	return nil
}

func specsOf(tools []transport.FunctionTool) (specs []tool.Spec) {
	for _, t := range tools {
		specs = append(specs, tool.Spec{Name: t.Function.Name, Description: t.Function.Description, Schema: t.Function.Parameters})
	}
	return specs
}

func (s *Server) checkChatFields(body chatRequest) error {
	is := func(dialects ...string) bool { return slices.Contains(dialects, s.dialect) }
	for field, refused := range map[string]bool{
		"stream_options":        body.StreamOptions != nil && is(transport.Mistral),
		"max_completion_tokens": body.MaxCompletionTokens != 0 && is(transport.Mistral, transport.Gemini),
		"chat_template_kwargs":  body.TemplateVariables != nil && !is(transport.OpenAICompat, transport.LlamaCpp),
		"reasoning":             body.Reasoning != nil && (!is(transport.OpenRouter) || s.noThinking),
		"thinking":              body.Thinking != nil && !is(transport.DeepSeek),
		"reasoning_effort":      body.ReasoningEffort != "" && s.noThinking,
	} {
		if refused {
			return statusError{http.StatusUnprocessableEntity, "Extra inputs are not permitted: " + field}
		}
	}
	if body.Tools != nil && len(body.Tools) == 0 {
		return invalid("[] is too short - 'tools'")
	}
	return nil
}

func (s *Server) checkChatTurn(m chatMessage, previous string) error {
	switch {
	case m.Role != "tool" && m.Role == previous:
		return invalid("Conversation roles must alternate user/assistant/user/assistant/...")
	case s.dialect == transport.Mistral && m.Role == "user" && previous == "tool":
		return invalid("Unexpected role 'user' after role 'tool'")
	case m.Content.text == "" && len(m.Content.parts)+len(m.ToolCalls) == 0:
		return invalid("a %s message must have content", m.Role)
	}
	for _, call := range m.ToolCalls {
		if len(call.ID) > 40 || (s.dialect == transport.Mistral && !mistralID.MatchString(call.ID)) {
			return invalid("Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9, or at most 40", call.ID)
		}
	}
	return nil
}

// checkChatState checks the reasoning and signatures that come back with a turn.
func (s *Server) checkChatState(body chatRequest, m chatMessage) error {
	switch {
	case s.dialect == transport.DeepSeek && len(m.ToolCalls) > 0 && m.ReasoningContent == nil && body.Thinking["type"] != "disabled":
		return invalid("The `reasoning_content` in the thinking mode must be passed back to the API.")
	case (m.ReasoningContent != nil || m.Reasoning != "") && slices.Contains([]string{transport.Groq, transport.Mistral, transport.Gemini}, s.dialect):
		return invalid("property 'reasoning_content' is unsupported")
	}
	for _, detail := range m.Details {
		if s.dialect != transport.OpenRouter || (detail.Data == "" && detail.Signature != sign(body.Model, detail.Text)) {
			return invalid("Invalid `signature` in `thinking` block")
		}
	}
	for i, call := range m.ToolCalls {
		switch {
		case call.Extra == nil && s.dialect == transport.Gemini && i == 0:
			return invalid("Function call is missing a thought_signature in functionCall parts.")
		case call.Extra == nil:
		case s.dialect != transport.Gemini:
			return invalid("property 'extra_content' is unsupported")
		case call.Extra.Google.Signature != sign(body.Model, "thought") && call.Extra.Google.Signature != "skip_thought_signature_validator":
			return invalid("Corrupted thought signature.")
		}
	}
	return nil
}

func (m chatMessage) neutral() (event.Message, error) {
	out := event.Message{Role: event.Role(m.Role), Text: m.Content.text, CallID: m.ToolCallID, Reasoning: m.Reasoning}
	if m.ReasoningContent != nil {
		out.Reasoning = *m.ReasoningContent
	}
	for _, detail := range m.Details {
		out.Reasoning += detail.Text
	}
	for _, part := range m.Content.parts {
		out.Text += part.Text
		for _, thought := range part.Thinking {
			out.Reasoning += thought.Text
		}
		if part.Type != "image_url" {
			continue
		}
		image, err := parseDataURL(part.ImageURL.URL)
		if err != nil || m.Role != "user" {
			return out, invalid("Image URLs must be valid, and are only allowed for messages with role 'user'")
		}
		out.Images = append(out.Images, image)
	}
	for _, call := range m.ToolCalls {
		out.ToolCalls = append(out.ToolCalls, event.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: json.RawMessage(call.Function.Arguments)})
	}
	return unmarked(out), nil
}
