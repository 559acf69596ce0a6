// Package fakemodel has test servers for the four model wires. Each refuses what the real one refuses,
// and answers the rest from a script that is the same for every wire.
package fakemodel

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Request is an accepted request, read back into neutral form. Neighbouring user messages arrive joined.
type Request struct {
	// Ctx ends when the client goes away or the test ends. A script that blocks has to watch it.
	Ctx      context.Context
	Model    string
	System   string
	Messages []event.Message
	Tools    []tool.Spec
	Header   http.Header
	Body     []byte
}

// Last returns the newest message.
func (r Request) Last() event.Message { return r.Messages[len(r.Messages)-1] }

// Reply is what the server does with a request.
type Reply struct {
	Text, Reasoning string
	// A call without an ID is given one. Malformed, if set, is sent in place of Arguments.
	ToolCalls []event.ToolCall
	// Usage is estimated from the sizes when it is zero.
	Usage event.Usage
	// Truncated ends the reply at the output limit, and Filtered at a content filter.
	Truncated, Filtered bool
	// FinishReason replaces the protocol's finish reason. On Responses it is the reason of an incomplete response.
	FinishReason string
	// Whole sends one JSON document in place of a stream.
	Whole bool
	// Until holds back the end of the stream until it is closed, and sends pings meanwhile.
	Until <-chan struct{}

	// Status fails the request. The body is Body, or else Error in the wire's own shape.
	Status int
	Header http.Header
	Body   string
	// Error without Status sends the content and then an error event.
	Error string
	// Hang sends the content and then nothing. CutOff sends the content and closes the connection.
	Hang, CutOff bool
	// Garbage answers 200 with what no wire sends.
	Garbage bool
	// Raw is written as it is, a flush after each, in place of the whole stream. See Events.
	Raw []string
}

// Script decides each reply. It may block, and is called concurrently.
type Script func(Request) Reply

// Replies is a script that gives each reply in turn, and the last one from then on.
func Replies(replies ...Reply) Script {
	var mu sync.Mutex
	return func(Request) Reply {
		mu.Lock()
		defer mu.Unlock()
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply
	}
}

// Call is a tool call whose arguments are JSON text.
func Call(name, arguments string) event.ToolCall {
	return event.ToolCall{Name: name, Arguments: json.RawMessage(arguments)}
}

// Events frames each payload as a server-sent event, for Reply.Raw.
func Events(payloads ...string) []string {
	frames := make([]string, len(payloads))
	for i, p := range payloads {
		frames[i] = "data: " + p + "\n\n"
	}
	return frames
}

// Option changes a server.
type Option func(*Server)

// Dialect makes a Chat server as strict as that provider. The default is openai_compat.
func Dialect(name string) Option { return func(s *Server) { s.dialect = name } }

// Key is the only API key that the server takes. Without it cloud dialects take any key but none, and local ones need none.
func Key(key string) Option { return func(s *Server) { s.key = key } }

// Window is the context length that Ollama, llama.cpp or LM Studio reports. The default is 131072.
func Window(tokens int) Option { return func(s *Server) { s.window = tokens } }

// The options for a model that lacks an ability, and for benchmarks.
var (
	NoTools     Option = func(s *Server) { s.noTools = true }
	NoVision    Option = func(s *Server) { s.noVision = true }
	NoThinking  Option = func(s *Server) { s.noThinking = true }
	NoRecording Option = func(s *Server) { s.noRecording = true }
)

// Server is a fake provider on loopback. It stops when the test ends.
type Server struct {
	// URL is the server's root. Paths are served with and without /v1.
	URL string

	format       format
	script       Script
	dialect, key string
	window       int

	noTools, noVision, noThinking, noRecording bool

	mu                  sync.Mutex
	requests            []Request
	refusals            []string
	probes, connections int
	calls               int
}

// Chat starts a Chat Completions server.
func Chat(t testing.TB, script Script, options ...Option) *Server {
	return start(t, chatFormat{}, transport.OpenAICompat, script, options)
}

// Ollama starts an Ollama server.
func Ollama(t testing.TB, script Script, options ...Option) *Server {
	return start(t, ollamaFormat{}, transport.Ollama, script, options)
}

// Anthropic starts an Anthropic Messages server.
func Anthropic(t testing.TB, script Script, options ...Option) *Server {
	return start(t, anthropicFormat{}, transport.Anthropic, script, options)
}

// Responses starts an OpenAI Responses server.
func Responses(t testing.TB, script Script, options ...Option) *Server {
	return start(t, responsesFormat{}, transport.OpenAI, script, options)
}

func start(t testing.TB, f format, dialect string, script Script, options []Option) *Server {
	s := &Server{format: f, dialect: dialect, script: script, window: 131072}
	for _, option := range options {
		option(s)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	stop := s.configure(server.Config)
	server.Start()
	t.Cleanup(func() {
		stop()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns the requests that reached the script, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals returns why the server turned requests away before the script saw them.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// Probes counts the questions about the model, such as /api/show.
func (s *Server) Probes() int { return s.add(&s.probes, 0) }

// Connections counts the connections that clients opened.
func (s *Server) Connections() int { return s.add(&s.connections, 0) }

func (s *Server) add(counter *int, n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	*counter += n
	return *counter
}
