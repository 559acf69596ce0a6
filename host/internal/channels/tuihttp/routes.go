package tuihttp

import (
	"context"
	"encoding/json"
	"net/http"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

const maxBodyBytes = 1 << 20

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/info", func(w http.ResponseWriter, r *http.Request) {
		info, err := s.host.Info(r.Context())
		respond(w, http.StatusOK, info, err)
	})
	mux.HandleFunc("POST /v1/conversations/{id}/cancel", func(w http.ResponseWriter, r *http.Request) {
		runs, err := s.host.CancelConversation(r.Context(), r.PathValue("id"))
		respond(w, http.StatusAccepted, map[string]int{"cancelled": len(runs)}, err)
	})
	mux.HandleFunc("POST /v1/turns", s.turn)
	s.cronRoutes(mux)
	s.jobRoutes(mux)
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

func respond(w http.ResponseWriter, status int, body any, err error) {
	if err != nil {
		_, status = channel.CodeOf(err)
		refuse(w, status, err.Error())
		return
	}
	httpserver.WriteJSON(w, status, body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	httpserver.WriteJSON(w, status, map[string]any{"error": map[string]string{"message": message}})
}

// frame is one line of a streamed turn. Its type is status, append, replace, event, finish or error.
type frame struct {
	Type    string       `json:"type"`
	RunID   string       `json:"runId"`
	Text    string       `json:"text"`
	Message string       `json:"message,omitempty"`
	Event   *event.Event `json:"event,omitempty"`
}

func (s *server) turn(w http.ResponseWriter, r *http.Request) {
	var body struct {
		ConversationID, Text string
		Metadata             json.RawMessage
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		refuse(w, http.StatusBadRequest, "send at most 1 MB of JSON with conversationId and text: "+err.Error())
		return
	}
	req := event.Request{ID: uuid.New().String(), Channel: "tui-http", ConversationID: body.ConversationID, Text: body.Text, Metadata: body.Metadata}
	stream, err := s.host.Watch(r.Context(), client.Filter{RunID: req.ID})
	if err == nil {
		defer stream.Close()
		_, err = s.host.Submit(r.Context(), req)
	}
	if err != nil {
		respond(w, 0, nil, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	for ended := false; !ended; {
		line := frame{Type: "error", Message: "the agent stopped; the run continues when it starts again"}
		if next, err := stream.Next(); err == nil {
			line = frameOf(next)
		} else if r.Context().Err() != nil {
			_, _ = s.host.Cancel(context.WithoutCancel(r.Context()), req.ID) // the caller has gone, so there is nobody to tell
		}
		line.RunID, ended = req.ID, line.Type == "finish" || line.Type == "error"
		// A failed write ends the request's context, which the next read reports.
		_ = json.NewEncoder(w).Encode(line)
		_ = http.NewResponseController(w).Flush()
	}
}

func frameOf(one event.Event) frame {
	switch fact := one.Fact.(type) {
	case event.Accepted:
		return frame{Type: "status", Text: string(event.Queued)}
	case event.Started:
		return frame{Type: "status", Text: string(event.Running)}
	case event.Delta:
		if fact.Text != "" {
			return frame{Type: "append", Text: fact.Text}
		}
	case event.ModelFailed, event.ToolFinished: // what streamed before is not part of the answer
		return frame{Type: "replace", Event: &one}
	case event.Finished:
		if fact.Status == event.Succeeded {
			return frame{Type: "finish", Text: fact.Text}
		}
		return frame{Type: "error", Message: fact.Error}
	}
	return frame{Type: "event", Event: &one}
}
