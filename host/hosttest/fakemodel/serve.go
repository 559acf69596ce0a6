package fakemodel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

const pingEvery = 20 * time.Millisecond

type fields = map[string]any

// format is one wire.
type format interface {
	path() string
	// parse fills in req from its Body, or says why the real server would refuse it.
	parse(s *Server, req *Request) error
	// stream returns the frames that carry the content, and those that end the reply.
	stream(s *Server, req Request, reply Reply) (content, end []string)
	whole(s *Server, req Request, reply Reply) any
	errorBody(status int, message string) any
	// frame wraps a payload for the stream.
	frame(payload any) string
	ping() string
}

// statusError is a refusal in the words of the real server.
type statusError struct {
	status  int
	message string
}

func (e statusError) Error() string { return e.message }

func invalid(format string, args ...any) error {
	return statusError{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func (s *Server) configure(server *http.Server) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.add(&s.connections, 1)
		}
	}
	return stop
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	if answer := s.describe(r); answer != nil {
		s.add(&s.probes, 1)
		writeJSON(w, http.StatusOK, answer)
		return
	}
	req := Request{Ctx: r.Context(), Header: r.Header, Body: body}
	err = s.accept(r, &req)
	s.record(req, err)
	if err != nil {
		refused, _ := errors.AsType[statusError](err)
		status := cmp.Or(refused.status, http.StatusBadRequest)
		writeJSON(w, status, s.format.errorBody(status, err.Error()))
		return
	}
	s.respond(w, req, s.completed(req, s.script(req)))
}

// describe answers the questions that local servers take about their model.
func (s *Server) describe(r *http.Request) any {
	switch s.dialect + " " + r.Method + " " + r.URL.Path {
	case transport.Ollama + " POST /api/show":
		abilities := []string{"completion"}
		for ability, lacks := range map[string]bool{"tools": s.noTools, "vision": s.noVision, "thinking": s.noThinking} {
			if !lacks {
				abilities = append(abilities, ability)
			}
		}
		return fields{"capabilities": abilities, "model_info": fields{"general.architecture": "llama", "llama.context_length": s.window}}
	case transport.LlamaCpp + " GET /props":
		return fields{
			"default_generation_settings": fields{"n_ctx": s.window},
			"chat_template_caps":          fields{"supports_tools": !s.noTools, "supports_tool_calls": !s.noTools},
		}
	case transport.LMStudio + " GET /api/v0/models":
		return fields{"data": []fields{
			{"id": "unloaded", "state": "not-loaded", "max_context_length": 1 << 20},
			{"id": "loaded", "state": "loaded", "max_context_length": 1 << 20, "loaded_context_length": s.window},
		}}
	}
	return nil
}

func (s *Server) accept(r *http.Request, req *Request) error {
	if r.Method != http.MethodPost || strings.TrimPrefix(r.URL.Path, "/v1") != s.format.path() {
		return statusError{http.StatusNotFound, "404 page not found"}
	}
	key := strings.TrimSpace(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer"))
	if s.dialect == transport.Anthropic {
		key = cmp.Or(r.Header.Get("X-Api-Key"), key)
	}
	local := slices.Contains([]string{transport.OpenAICompat, transport.LMStudio, transport.LlamaCpp, transport.Ollama}, s.dialect)
	if (key == "" && !local) || (s.key != "" && key != s.key) {
		return statusError{http.StatusUnauthorized, "Incorrect API key provided: " + key}
	}
	if err := s.format.parse(s, req); err != nil {
		return err
	}
	return cmp.Or(s.checkCopilot(req), s.checkTemperature(req), s.check(req))
}

func (s *Server) record(req Request, refused error) {
	if s.noRecording {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused != nil {
		s.refusals = append(s.refusals, refused.Error())
	} else {
		s.requests = append(s.requests, req)
	}
}

// completed fills in the ids and the usage that the script left out.
func (s *Server) completed(req Request, reply Reply) Reply {
	reply.ToolCalls = slices.Clone(reply.ToolCalls)
	for i := range reply.ToolCalls {
		if call := &reply.ToolCalls[i]; call.ID == "" {
			call.ID = fmt.Sprintf("call%05d", s.add(&s.calls, 1))
		}
	}
	if reply.Usage == (event.Usage{}) {
		reply.Usage = event.Usage{InputTokens: len(req.Body) / 4, OutputTokens: 1 + len(reply.Text+reply.Reasoning)/4}
	}
	return reply
}

func (s *Server) respond(w http.ResponseWriter, req Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	if s.dialect == transport.Ollama {
		w.Header().Set("Content-Type", "application/x-ndjson")
	}
	maps.Copy(w.Header(), reply.Header)
	switch {
	case reply.Status != 0 && reply.Body != "":
		w.Header().Set("Content-Type", cmp.Or(reply.Header.Get("Content-Type"), "application/json"))
		w.WriteHeader(reply.Status)
		send(w, reply.Body)
	case reply.Status != 0:
		writeJSON(w, reply.Status, s.format.errorBody(reply.Status, cmp.Or(reply.Error, http.StatusText(reply.Status))))
	case reply.Garbage:
		send(w, "\x1b[2J\x00\xff this is not a model\n")
	case reply.Whole:
		writeJSON(w, http.StatusOK, s.format.whole(s, req, reply))
	case reply.Raw != nil:
		for _, frame := range reply.Raw {
			if !send(w, frame) {
				return
			}
		}
		s.end(w, req, reply, nil)
	default:
		content, end := s.format.stream(s, req, reply)
		send(w, strings.Join(content, ""))
		s.end(w, req, reply, end)
	}
}

func (s *Server) end(w http.ResponseWriter, req Request, reply Reply, end []string) {
	for waiting := reply.Hang || reply.Until != nil; waiting; {
		select {
		case <-req.Ctx.Done():
			return
		case <-reply.Until:
			waiting = false
		case <-time.After(pingEvery):
			if !reply.Hang {
				send(w, s.format.ping())
			}
		}
	}
	switch {
	case reply.CutOff:
		panic(http.ErrAbortHandler)
	case reply.Error != "":
		end = []string{s.format.frame(s.format.errorBody(0, reply.Error))}
	}
	_, _ = io.WriteString(w, strings.Join(end, "")) // the client may have gone
}

// send reports whether the client is still there.
func send(w http.ResponseWriter, text string) bool {
	_, err := io.WriteString(w, text)
	return err == nil && http.NewResponseController(w).Flush() == nil
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(body) // the client may have gone
}

func marshal(payload any) string {
	data, err := json.Marshal(payload)
	if err != nil {
		panic("fake: this wire cannot carry the scripted reply: " + err.Error())
	}
	return string(data)
}

// namedEvent frames a payload whose event is named after its type.
func namedEvent(payload any) string {
	return "event: " + payload.(fields)["type"].(string) + "\ndata: " + marshal(payload) + "\n\n"
}

// pieces cuts text as a model streams it.
func pieces(text string) []string {
	return slices.DeleteFunc(strings.SplitAfter(text, " "), func(piece string) bool { return piece == "" })
}

func argumentsOf(call event.ToolCall) string { return cmp.Or(call.Malformed, string(call.Arguments)) }
