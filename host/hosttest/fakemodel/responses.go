package fakemodel

import "bytes"

type responsesFormat struct{}

func (responsesFormat) path() string             { return "/responses" }
func (responsesFormat) ping() string             { return namedEvent(fields{"type": "keepalive"}) }
func (responsesFormat) frame(payload any) string { return namedEvent(payload) }

func (responsesFormat) errorBody(status int, message string) any {
	if status == 0 {
		return fields{"type": "response.failed", "response": fields{"status": "failed", "error": fields{"code": "server_error", "message": message}}}
	}
	return fields{"error": fields{"message": message, "param": nil, "code": nil}}
}

// outputItem is a finished item and the text that streams before it.
type outputItem struct {
	item             fields
	deltaType, delta string
}

func responsesOutput(req Request, reply Reply) (items []outputItem) {
	if reply.Reasoning != "" {
		item := fields{"type": "reasoning", "id": "rs_1", "summary": []fields{{"type": "summary_text", "text": reply.Reasoning}}}
		if bytes.Contains(req.Body, []byte("reasoning.encrypted_content")) {
			item["encrypted_content"] = sign(req.Model, reply.Reasoning)
		}
		items = append(items, outputItem{item, "response.reasoning_summary_text.delta", reply.Reasoning})
	}
	if reply.Text != "" {
		item := fields{"type": "message", "id": "msg_1", "role": "assistant", "content": []fields{{"type": "output_text", "text": reply.Text}}}
		items = append(items, outputItem{item, "response.output_text.delta", reply.Text})
	}
	for _, call := range reply.ToolCalls {
		item := fields{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": argumentsOf(call)}
		items = append(items, outputItem{item, "response.function_call_arguments.delta", argumentsOf(call)})
	}
	return items
}

func (f responsesFormat) stream(s *Server, req Request, reply Reply) (content, end []string) {
	content = []string{namedEvent(fields{"type": "response.created", "response": fields{"status": "in_progress", "error": nil, "output": []fields{}}})}
	for i, out := range responsesOutput(req, reply) {
		content = append(content, namedEvent(fields{"type": "response.output_item.added", "output_index": i, "item": fields{"type": out.item["type"]}}))
		for _, piece := range pieces(out.delta) {
			content = append(content, namedEvent(fields{"type": out.deltaType, "output_index": i, "delta": piece}))
		}
		content = append(content, namedEvent(fields{"type": "response.output_item.done", "output_index": i, "item": out.item}))
	}
	response := f.whole(s, req, reply).(fields)
	return content, []string{namedEvent(fields{"type": "response." + response["status"].(string), "response": response})}
}

func (responsesFormat) whole(_ *Server, req Request, reply Reply) any {
	output := []fields{}
	for _, out := range responsesOutput(req, reply) {
		output = append(output, out.item)
	}
	u := reply.Usage
	response := fields{"object": "response", "status": "completed", "error": nil, "output": output, "usage": fields{
		"input_tokens": u.InputTokens, "output_tokens": u.OutputTokens,
		"input_tokens_details": fields{"cached_tokens": u.CacheReadTokens, "cache_write_tokens": u.CacheWriteTokens},
	}}
	if reason := map[string]string{"content_filter": "content_filter", "length": "max_output_tokens"}[chatFinish(reply)]; reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", fields{"reason": reason}
	}
	if reply.FinishReason != "" {
		response["status"] = "incomplete"
		response["incomplete_details"] = fields{"reason": reply.FinishReason}
	}
	return response
}
