package fakemodel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

type ollamaFormat struct{}

func (ollamaFormat) path() string                        { return "/api/chat" }
func (ollamaFormat) ping() string                        { return "\n" }
func (ollamaFormat) frame(payload any) string            { return marshal(payload) + "\n" }
func (ollamaFormat) errorBody(_ int, message string) any { return fields{"error": message} }

type ollamaRequest struct {
	Model    string
	Stream   bool
	Think    any
	Options  map[string]float64
	Tools    []transport.FunctionTool
	Messages []struct {
		Role, Content, Thinking string
		Images                  [][]byte
		ToolName                string `json:"tool_name"`
		ToolCallID              string `json:"tool_call_id"`
		ToolCalls               []struct {
			ID       string
			Function struct {
				Name      string
				Arguments json.RawMessage
			}
		} `json:"tool_calls"`
	}
}

func (ollamaFormat) parse(s *Server, req *Request) error {
	var body ollamaRequest
	if err := decodeStrictly(req.Body, &body); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]any{nil, true, false, "low", "medium", "high", "max"}, body.Think):
		return invalid(`invalid think value: %q (must be "high", "medium", "low", "max", true, or false)`, body.Think)
	case s.noThinking && body.Think != nil && body.Think != false:
		return invalid("%q does not support thinking", body.Model)
	}
	req.Model, req.Tools = body.Model, specsOf(body.Tools)
	for i, m := range body.Messages {
		if m.Role == "system" && i == 0 {
			req.System = m.Content
			continue
		}
		if m.Role == "tool" && m.ToolName == "" {
			return invalid("a tool message needs its tool_name")
		}
		out := event.Message{Role: event.Role(m.Role), Text: m.Content, Reasoning: m.Thinking, CallID: m.ToolCallID}
		for _, data := range m.Images {
			out.Images = append(out.Images, event.Image{MediaType: http.DetectContentType(data), Data: data})
		}
		for _, call := range m.ToolCalls {
			out.ToolCalls = append(out.ToolCalls, event.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		req.Messages = append(req.Messages, unmarked(out))
	}
	return nil
}

func (f ollamaFormat) stream(s *Server, req Request, reply Reply) (content, end []string) {
	add := func(key string, value any) {
		content = append(content, f.frame(fields{"model": req.Model, "message": fields{"role": "assistant", "content": "", key: value}, "done": false}))
	}
	for _, piece := range pieces(reply.Reasoning) {
		add("thinking", piece)
	}
	for _, piece := range pieces(reply.Text) {
		add("content", piece)
	}
	for _, call := range ollamaCalls(reply) {
		add("tool_calls", []fields{call})
	}
	return content, []string{f.frame(f.whole(s, req, Reply{Usage: reply.Usage, Truncated: reply.Truncated, FinishReason: reply.FinishReason}))}
}

func (ollamaFormat) whole(_ *Server, req Request, reply Reply) any {
	reason := "stop"
	if reply.Truncated {
		reason = "length"
	}
	if reply.FinishReason != "" {
		reason = reply.FinishReason
	}
	return fields{
		"model": req.Model, "done": true, "done_reason": reason,
		"message":           fields{"role": "assistant", "content": reply.Text, "thinking": reply.Reasoning, "tool_calls": ollamaCalls(reply)},
		"prompt_eval_count": reply.Usage.InputTokens, "eval_count": reply.Usage.OutputTokens,
	}
}

func ollamaCalls(reply Reply) (calls []fields) {
	for i, call := range reply.ToolCalls {
		var arguments any = json.RawMessage(cmp.Or(string(call.Arguments), "{}"))
		if call.Malformed != "" {
			arguments = call.Malformed
		}
		calls = append(calls, fields{"id": call.ID, "function": fields{"index": i, "name": call.Name, "arguments": arguments}})
	}
	return calls
}
