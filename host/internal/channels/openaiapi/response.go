package openaiapi

import (
	"net/http"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

type object = map[string]any

// statusClientClosed is nginx's code for a cancelled request.
const statusClientClosed = 499

func errorBody(status int, message string) object {
	code := "invalid_request"
	switch {
	case status == http.StatusUnauthorized:
		code = "invalid_api_key"
	case status == http.StatusNotFound:
		code = "not_found"
	case status == http.StatusTooManyRequests:
		code = "rate_limit_exceeded"
	case status == statusClientClosed:
		code = "request_cancelled"
	case status >= http.StatusInternalServerError:
		code = "server_error"
	}
	return object{"error": object{"message": message, "type": "invalid_request_error", "param": nil, "code": code}}
}

func refuse(w http.ResponseWriter, status int, message string) {
	httpserver.WriteJSON(w, status, errorBody(status, message))
}

// statusOf is the HTTP status of a run that did not succeed.
func statusOf(ending event.Status) int {
	if ending == event.Cancelled {
		return statusClientClosed
	}
	return http.StatusInternalServerError
}

// envelope starts a completion or a chunk. Its id holds the run's.
func (s *server) envelope(run event.Run, kind string, choices ...object) object {
	return object{
		"id": "chatcmpl-" + run.ID, "object": kind, "created": run.ReceivedAt.Unix(), "model": s.settings.ModelID,
		"choices": append([]object{}, choices...),
	}
}

func usageOf(run event.Run) object {
	return object{
		"prompt_tokens": run.Usage.InputTokens, "completion_tokens": run.Usage.OutputTokens, "total_tokens": run.Usage.Tokens(),
		"prompt_tokens_details": object{"cached_tokens": run.Usage.CacheReadTokens},
	}
}

func (s *server) completion(run event.Run, warnings []event.Warning, finishReason string) object {
	reply := s.envelope(run, "chat.completion", object{"index": 0, "message": object{"role": "assistant", "content": run.Text}, "finish_reason": finishReason})
	reply["usage"] = usageOf(run)
	var events []object
	for _, warning := range append(warnings, undelivered(run.Files)...) {
		events = append(events, object{"type": "runtime_warning", "code": warning.Code, "message": warning.Text})
	}
	if len(events) > 0 {
		reply["mono_agent"] = object{"events": events}
	}
	return reply
}

func undelivered(files []event.File) (warnings []event.Warning) {
	for _, file := range files {
		warnings = append(warnings, event.Warning{Code: "unsupported_destination", Text: file.Name + " was not sent: this API cannot carry files."})
	}
	return warnings
}
