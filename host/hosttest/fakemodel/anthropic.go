package fakemodel

import (
	"cmp"
	"encoding/json"
	"net/http"
)

type anthropicFormat struct{}

func (anthropicFormat) path() string             { return "/messages" }
func (anthropicFormat) ping() string             { return namedEvent(fields{"type": "ping"}) }
func (anthropicFormat) frame(payload any) string { return namedEvent(payload) }

func (anthropicFormat) errorBody(status int, message string) any {
	kind := map[int]string{
		http.StatusBadRequest:      "invalid_request_error",
		http.StatusUnauthorized:    "authentication_error",
		http.StatusNotFound:        "not_found_error",
		http.StatusTooManyRequests: "rate_limit_error",
	}[status]
	return fields{"type": "error", "error": fields{"type": cmp.Or(kind, "api_error"), "message": message}}
}

func (anthropicFormat) stream(_ *Server, req Request, reply Reply) (content, end []string) {
	opening := fields{"type": "message", "role": "assistant", "model": req.Model, "content": []fields{}, "usage": anthropicUsage(reply, 1)}
	content = []string{namedEvent(fields{"type": "message_start", "message": opening})}
	index := 0
	block := func(start fields, deltaType, key, text string, last ...fields) {
		content = append(content, namedEvent(fields{"type": "content_block_start", "index": index, "content_block": start}))
		var deltas []fields
		for _, piece := range pieces(text) {
			deltas = append(deltas, fields{"type": deltaType, key: piece})
		}
		for _, delta := range append(deltas, last...) {
			content = append(content, namedEvent(fields{"type": "content_block_delta", "index": index, "delta": delta}))
		}
		content = append(content, namedEvent(fields{"type": "content_block_stop", "index": index}))
		index++
	}
	if reply.Reasoning != "" {
		block(fields{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Reasoning,
			fields{"type": "signature_delta", "signature": signThinking(req, req.Messages, reply.Reasoning)})
	}
	if reply.Text != "" {
		block(fields{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	for _, call := range reply.ToolCalls {
		block(fields{"type": "tool_use", "id": call.ID, "name": call.Name, "input": fields{}}, "input_json_delta", "partial_json", argumentsOf(call))
	}
	return content, []string{
		namedEvent(fields{"type": "message_delta", "delta": fields{"stop_reason": anthropicStop(reply)}, "usage": fields{"output_tokens": reply.Usage.OutputTokens}}),
		namedEvent(fields{"type": "message_stop"}),
	}
}

func (anthropicFormat) whole(_ *Server, req Request, reply Reply) any {
	blocks := []fields{}
	if reply.Reasoning != "" {
		blocks = append(blocks, fields{"type": "thinking", "thinking": reply.Reasoning, "signature": signThinking(req, req.Messages, reply.Reasoning)})
	}
	if reply.Text != "" {
		blocks = append(blocks, fields{"type": "text", "text": reply.Text})
	}
	for _, call := range reply.ToolCalls {
		blocks = append(blocks, fields{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(cmp.Or(argumentsOf(call), "{}"))})
	}
	return fields{"type": "message", "role": "assistant", "content": blocks, "stop_reason": anthropicStop(reply), "usage": anthropicUsage(reply, reply.Usage.OutputTokens)}
}

func anthropicStop(reply Reply) string {
	if reply.FinishReason != "" {
		return reply.FinishReason
	}
	return map[string]string{"content_filter": "refusal", "length": "max_tokens", "tool_calls": "tool_use", "stop": "end_turn"}[chatFinish(reply)]
}

func anthropicUsage(reply Reply, output int) fields {
	u := reply.Usage
	return fields{
		"input_tokens": u.InputTokens - u.CacheReadTokens - u.CacheWriteTokens, "output_tokens": output,
		"cache_read_input_tokens": u.CacheReadTokens, "cache_creation_input_tokens": u.CacheWriteTokens,
	}
}
