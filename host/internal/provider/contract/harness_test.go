package contract

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/anthropic"
	"github.com/mono-agent/mono-agent/host/internal/provider/ollama"
	"github.com/mono-agent/mono-agent/host/internal/provider/openaichat"
	"github.com/mono-agent/mono-agent/host/internal/provider/openairesponses"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

const apiKey = "sk-test-0123456789"

type target struct {
	dialect, model string
	adapter        func(transport.Endpoint) model.Model
	server         func(testing.TB, fakemodel.Script, ...fakemodel.Option) *fakemodel.Server
}

var wires = []target{
	{transport.OpenAICompat, "some-model", openaichat.New, fakemodel.Chat},
	{transport.Ollama, "qwen3:8b", ollama.New, fakemodel.Ollama},
	{transport.Anthropic, "claude-sonnet-4-6", anthropic.New, fakemodel.Anthropic},
	{transport.OpenAI, "gpt-5.2", openairesponses.New, fakemodel.Responses},
}

var dialects = append([]target{
	{transport.LMStudio, "loaded", openaichat.New, fakemodel.Chat},
	{transport.LlamaCpp, "local-model", openaichat.New, fakemodel.Chat},
	{transport.OpenRouter, "anthropic/claude-sonnet-4.6", openaichat.New, fakemodel.Chat},
	{transport.Gemini, "gemini-3-flash", openaichat.New, fakemodel.Chat},
	{transport.Groq, "openai/gpt-oss-120b", openaichat.New, fakemodel.Chat},
	{transport.DeepSeek, "deepseek-v4-pro", openaichat.New, fakemodel.Chat},
	{transport.Mistral, "mistral-small-latest", openaichat.New, fakemodel.Chat},
	{transport.OpenCodeGo, "kimi-k2.6", openaichat.New, fakemodel.Chat},
}, wires...)

func each(t *testing.T, targets []target, test func(*testing.T, target)) {
	for _, w := range targets {
		t.Run(w.dialect, func(t *testing.T) { test(t, w) })
	}
}

func only(names ...string) []target {
	return slices.DeleteFunc(slices.Clone(dialects), func(w target) bool { return !slices.Contains(names, w.dialect) })
}

// rig is an adapter and the fake that it talks to. Change endpoint before the first request.
type rig struct {
	*fakemodel.Server
	t        testing.TB
	endpoint transport.Endpoint
	adapter  func(transport.Endpoint) model.Model
	built    model.Model
	streamed event.Delta
}

func (w target) start(t testing.TB, script fakemodel.Script, options ...fakemodel.Option) *rig {
	srv := w.server(t, script, append([]fakemodel.Option{fakemodel.Dialect(w.dialect), fakemodel.Key(apiKey)}, options...)...)
	return &rig{Server: srv, t: t, adapter: w.adapter, endpoint: transport.Endpoint{
		Route: w.dialect + ":" + w.model, Model: w.model, Dialect: w.dialect, BaseURL: srv.URL, APIKey: apiKey, APIKeyEnv: "TEST_KEY",
	}}
}

func (w target) replying(t testing.TB, replies ...fakemodel.Reply) *rig {
	return w.start(t, fakemodel.Replies(replies...))
}

func (r *rig) model() model.Model {
	if r.built == nil {
		r.built = r.adapter(r.endpoint)
	}
	return r.built
}

func (r *rig) generate(req model.Request) (model.Reply, error) {
	r.t.Helper()
	before := jsonOf(r.t, req)
	var text, reasoning strings.Builder
	reply, err := r.model().Generate(r.t.Context(), req, func(d event.Delta) {
		text.WriteString(d.Text)
		reasoning.WriteString(d.Reasoning)
	})
	r.streamed = event.Delta{Text: text.String(), Reasoning: reasoning.String()}
	equal(r.t, "the request after Generate", jsonOf(r.t, req), before)
	return reply, err
}

func (r *rig) answer(req model.Request) model.Reply {
	r.t.Helper()
	reply, err := r.generate(req)
	if err != nil {
		r.t.Fatalf("Generate: %v", err)
	}
	equal(r.t, "what was streamed", r.streamed, event.Delta{Text: reply.Message.Text, Reasoning: reply.Message.Reasoning})
	return reply
}

// accepted is answer for a request that the server has to take as first sent.
func (r *rig) accepted(req model.Request) model.Reply {
	r.t.Helper()
	reply := r.answer(req)
	if refused := r.Refusals(); len(refused) > 0 {
		r.t.Fatalf("the server refused: %q", refused)
	}
	return reply
}

func (r *rig) fails(req model.Request, kind model.ErrorKind, mentions ...string) model.Error {
	r.t.Helper()
	reply, err := r.generate(req)
	failure, ok := errors.AsType[*model.Error](err)
	if !ok || failure.Kind != kind {
		r.t.Fatalf("got %.200q and error %#v, want kind %s", reply.Message.Text, err, kind)
	}
	contains(r.t, failure.Message, append(mentions, r.endpoint.Route)...)
	return *failure
}

func (r *rig) sent() fakemodel.Request {
	requests := r.Requests()
	return requests[len(requests)-1]
}

var (
	readTool = tool.Spec{Name: "Read", Description: "Reads a file.", Schema: json.RawMessage(
		`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}},"required":["path"]}`)}
	picture = event.Image{MediaType: "image/png", Data: []byte("\x89PNG\r\n\x1a\npixels")}
	hello   = ask(user("hi"))
	fine    = fakemodel.Reply{Text: "fine"}
)

func ask(messages ...event.Message) model.Request {
	return model.Request{System: "Be brief.", Messages: messages, Tools: []tool.Spec{readTool}}
}

func user(text string, images ...event.Image) event.Message {
	return event.Message{Role: event.User, Text: text, Images: images}
}

func said(text string) event.Message { return event.Message{Role: event.Assistant, Text: text} }

func called(ids ...string) event.Message {
	m := event.Message{Role: event.Assistant}
	for _, id := range ids {
		m.ToolCalls = append(m.ToolCalls, event.ToolCall{ID: id, Name: "Read", Arguments: json.RawMessage(`{"path":"a"}`)})
	}
	return m
}

func result(id, text string, images ...event.Image) event.Message {
	return event.Message{Role: event.Tool, CallID: id, ToolName: "Read", Text: text, Images: images}
}

func jsonOf(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// callsOf lists a message's calls as Name{arguments}, with !malformed after one that has it.
func callsOf(m event.Message) string {
	var calls []string
	for _, c := range m.ToolCalls {
		calls = append(calls, strings.TrimSuffix(c.Name+string(c.Arguments)+"!"+c.Malformed, "!"))
	}
	return strings.Join(calls, " ")
}

func codes(reply model.Reply) string {
	var all []string
	for _, w := range reply.Warnings {
		all = append(all, w.Code)
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %s", part, text)
		}
	}
}
