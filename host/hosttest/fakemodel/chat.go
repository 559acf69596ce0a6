package fakemodel

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

type chatFormat struct{}

func (chatFormat) path() string             { return "/chat/completions" }
func (chatFormat) ping() string             { return ": ping\n\n" }
func (chatFormat) frame(payload any) string { return "data: " + marshal(payload) + "\n\n" }

func (chatFormat) errorBody(status int, message string) any {
	return fields{"error": fields{"message": message, "code": cmp.Or(status, http.StatusInternalServerError)}}
}

func (f chatFormat) stream(s *Server, req Request, reply Reply) (content, end []string) {
	chunk := func(delta fields, finish any) string {
		return f.frame(fields{"object": "chat.completion.chunk", "choices": []fields{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	add := func(delta fields) { content = append(content, chunk(delta, nil)) }
	add(fields{"role": "assistant", "content": ""})
	for _, piece := range pieces(reply.Reasoning) {
		add(s.chatReasoning(piece))
	}
	if s.dialect == transport.OpenRouter && reply.Reasoning != "" {
		add(fields{"reasoning_details": []fields{{"type": "reasoning.text", "index": 0, "signature": sign(req.Model, reply.Reasoning)}}})
	}
	for _, piece := range pieces(reply.Text) {
		add(fields{"content": piece})
	}
	for i, call := range reply.ToolCalls {
		opening := fields{"index": i, "id": call.ID, "type": "function", "function": fields{"name": call.Name, "arguments": ""}}
		if s.dialect == transport.Gemini && i == 0 {
			opening["extra_content"] = fields{"google": fields{"thought_signature": sign(req.Model, "thought")}}
		}
		add(fields{"tool_calls": []fields{opening}})
		for _, piece := range pieces(argumentsOf(call)) {
			add(fields{"tool_calls": []fields{{"index": i, "function": fields{"arguments": piece}}}})
		}
	}
	end = []string{chunk(fields{}, chatFinish(reply))}
	if s.dialect == transport.Mistral || s.dialect == transport.OpenRouter || bytes.Contains(req.Body, []byte(`"include_usage":true`)) {
		end = append(end, f.frame(fields{"choices": []fields{}, "usage": chatUsage(reply)}))
	}
	return content, append(end, "data: [DONE]\n\n")
}

func (s *Server) chatReasoning(text string) fields {
	switch s.dialect {
	case transport.OpenRouter:
		return fields{"reasoning": text, "reasoning_details": []fields{{"type": "reasoning.text", "index": 0, "text": text}}}
	case transport.Groq:
		return fields{"reasoning": text}
	case transport.Mistral:
		return fields{"content": []fields{{"type": "thinking", "thinking": []fields{{"type": "text", "text": text}}}}}
	case transport.Gemini:
		return fields{}
	}
	return fields{"reasoning_content": text}
}

func (chatFormat) whole(_ *Server, _ Request, reply Reply) any {
	var calls []fields
	for _, call := range reply.ToolCalls {
		calls = append(calls, fields{"id": call.ID, "type": "function", "function": fields{"name": call.Name, "arguments": argumentsOf(call)}})
	}
	message := fields{"role": "assistant", "content": reply.Text, "reasoning_content": reply.Reasoning, "tool_calls": calls}
	return fields{"object": "chat.completion", "choices": []fields{{"message": message, "finish_reason": chatFinish(reply)}}, "usage": chatUsage(reply)}
}

func chatFinish(reply Reply) string {
	switch {
	case reply.FinishReason != "":
		return reply.FinishReason
	case reply.Filtered:
		return "content_filter"
	case reply.Truncated:
		return "length"
	case len(reply.ToolCalls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func chatUsage(reply Reply) fields {
	u := reply.Usage
	return fields{
		"prompt_tokens": u.InputTokens, "completion_tokens": u.OutputTokens, "total_tokens": u.Tokens(), "cost": u.CostUSD,
		"prompt_tokens_details": fields{"cached_tokens": u.CacheReadTokens, "cache_write_tokens": u.CacheWriteTokens},
	}
}
