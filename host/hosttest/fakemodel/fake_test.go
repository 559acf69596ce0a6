package fakemodel_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// The contract suite proves an adapter right by the absence of refusals, so the refusals have to be real.
func TestRefusals(t *testing.T) {
	const (
		hi     = `{"role":"user","content":"hi"}`
		tools  = `"tools":[{"type":"function","function":{"name":"T","parameters":{"type":"object","properties":{}}}}],`
		call   = `{"role":"assistant","content":"","tool_calls":[{"id":"a","function":{"name":"T","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"a","content":"out"}`
		loop   = tools + `"messages":[` + hi + `,` + call + `,` + result + `]`
	)
	for _, c := range []struct{ dialect, fields, want string }{
		{transport.OpenAICompat, `"store":false,"messages":[` + hi + `]`, "unknown field"},
		{transport.OpenAICompat, tools + `"messages":[` + hi + `,` + call + `,` + hi + `]`, "must be followed"},
		{transport.OpenAICompat, `"messages":[` + hi + `,` + result + `]`, "no open call"},
		{transport.OpenAICompat, `"messages":[` + hi + `,` + hi + `]`, "alternate"},
		{transport.OpenAICompat, strings.Replace(loop, `"{}"`, `"{"`, 1), "arguments as JSON"},
		{transport.OpenAICompat, strings.Replace(loop, `"properties":{}`, `"properties":{"a":{"type":"array"}}`, 1), "missing items"},
		{transport.Mistral, loop, "length of 9"},
		{transport.Mistral, `"stream_options":{},"messages":[` + hi + `]`, "stream_options"},
		{transport.Mistral, `"messages":[` + result + `,` + hi + `]`, "after role 'tool'"},
		{transport.Gemini, loop, "thought_signature"},
		{transport.DeepSeek, loop, "passed back"},
		{transport.Ollama, `"think":"ultra","messages":[` + hi + `]`, "invalid think value"},
		{transport.Anthropic, `"max_tokens":9,"messages":[{"role":"user","content":[{"type":"text","text":" "}]}]`, "blank"},
		{transport.Anthropic, `"max_tokens":9,"messages":[{"role":"assistant","content":[{"type":"thinking","signature":"x"}]}]`, "signature"},
		{transport.OpenAI, `"input":[{"type":"reasoning","id":"rs_1"},` + hi + `]`, "not persisted"},
	} {
		start, path := fakemodel.Chat, "/v1/chat/completions"
		switch c.dialect {
		case transport.Ollama:
			start, path = fakemodel.Ollama, "/api/chat"
		case transport.Anthropic:
			start, path = fakemodel.Anthropic, "/v1/messages"
		case transport.OpenAI:
			start, path = fakemodel.Responses, "/v1/responses"
		}
		srv := start(t, fakemodel.Replies(fakemodel.Reply{Text: "ok"}), fakemodel.Dialect(c.dialect))
		status, body := post(t, srv.URL+path, `{"model":"m",`+c.fields+`}`)
		if status/100 != 4 || !strings.Contains(body, c.want) || len(srv.Refusals()) != 1 {
			t.Errorf("%s %s: got %d %s, want a refusal with %q", c.dialect, c.fields, status, body, c.want)
		}
	}
}

func post(t *testing.T, url, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{"Authorization": {"Bearer k"}, "X-Api-Key": {"k"}, "Anthropic-Version": {"2023-06-01"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(answer)
}
