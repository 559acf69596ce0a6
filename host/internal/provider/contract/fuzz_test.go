package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// parrot starts a server, and returns a way to a rig whose every request it answers with one body.
func parrot(f *testing.F) func(t *testing.T, w target, body string) *rig {
	var answer atomic.Value
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer.Load().(string)) }))
	f.Cleanup(srv.Close)
	return func(t *testing.T, w target, body string) *rig {
		answer.Store(body)
		return &rig{t: t, adapter: w.adapter, endpoint: transport.Endpoint{Route: w.dialect + ":" + w.model, Model: w.model, Dialect: w.dialect, BaseURL: srv.URL, APIKey: apiKey}}
	}
}

func FuzzAnyStream(f *testing.F) {
	for i, frames := range [][]string{{
		`{"choices":[{"delta":{"content":[{"text":"é"}],"reasoning":"r","reasoning_details":[{"type":"reasoning.text","text":"r","index":0}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"Read","arguments":"{}"},"extra_content":{}}]},"finish_reason":"length"}]}`,
		`{"usage":{"prompt_tokens":10,"completion_tokens":20}}`, `[DONE]`,
	}, {
		`{"message":{"content":"<tool_call><function=Read><parameter=limit>1</parameter></function>","thinking":"r"}}`,
		`{"message":{"tool_calls":[{"function":{"name":"Read","arguments":{"path":"a"}}}]},"done":true,"eval_count":10}`,
	}, {
		`{"type":"content_block_start","content_block":{"type":"thinking","thinking":"r","signature":"s"}}`,
		`{"type":"content_block_start","content_block":{"type":"text","text":"\n<think>é</think>é"}}`,
		`{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"Read","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"partial_json":"{\"path\":1}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":10}}`,
	}, {
		`{"type":"response.output_text.delta","output_index":1,"delta":"é"}`,
		`{"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":10},"output":[{"type":"reasoning","encrypted_content":"s"},` +
			`{"type":"message"},{"type":"function_call","call_id":"a","name":"Read","arguments":"{}"}]}}`,
	}} {
		f.Add(uint8(i), "data: "+strings.Join(frames, "\n\ndata: "))
		f.Add(uint8(i), `{"error":{"message":"`+apiKey+` is wrong","code":401}}`)
	}
	f.Add(uint8(0), `{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":-1,"completion_tokens":-1}}`)
	f.Add(uint8(0), `{"choices":[{"finish_reason":"error `+apiKey+`"}]}`)
	f.Add(uint8(0), strings.Repeat("x", 104)+apiKey)
	serve := parrot(f)
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		r := serve(t, wires[int(which)%len(wires)], body)
		reply, err := r.generate(hello)
		if err != nil {
			// Only a part of the key that the server itself cut short cannot be recognised.
			start := apiKey[:12]
			if failure, ok := errors.AsType[*model.Error](err); !ok || strings.Contains(failure.Message, start) && strings.Count(body, start) == strings.Count(body, apiKey) {
				t.Fatalf("the error is %#v", err)
			}
			return
		}
		m, u := reply.Message, reply.Usage
		equal(t, "what was streamed", r.streamed, event.Delta{Text: m.Text, Reasoning: m.Reasoning})
		if m.Text == "" && len(m.ToolCalls) == 0 || min(u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens) < 0 {
			t.Fatalf("the reply is %+v", reply)
		}
		history, ids := []event.Message{user("hi"), m}, map[string]bool{"": true}
		for _, c := range m.ToolCalls {
			if ids[c.ID] || c.Name == "" || !json.Valid(c.Arguments) || c.Arguments[0] != '{' {
				t.Fatalf("a call is %+v", c)
			}
			history, ids[c.ID] = append(history, result(c.ID, "done")), true
		}
		// One odd reply must not block the rest of the conversation.
		r.answer(ask(append(history, user("more"))...))
	})
}

func FuzzCallAssembly(f *testing.F) {
	for style := range uint8(4) {
		f.Add(`{}"}`, "語", style*3, style)
	}
	serve := parrot(f)
	f.Fuzz(func(t *testing.T, one, two string, size, style uint8) {
		if !utf8.ValidString(one + " " + two) {
			return
		}
		indexed, repeatsID := style&1 != 0, style&2 != 0
		var want []string
		var frames [2][]string
		for i, path := range []string{one, two} {
			arguments := `{"path":` + jsonOf(t, path) + `,"more":{"of":{}}}`
			want = append(want, "Read"+arguments)
			for piece := range slices.Chunk([]rune(arguments), int(size)+1) {
				function := map[string]string{"arguments": string(piece)}
				fragment := map[string]any{"function": function}
				if len(frames[i]) == 0 {
					function["name"] = "Read"
				}
				if len(frames[i]) == 0 || repeatsID {
					fragment["id"] = fmt.Sprint("call", i)
				}
				if indexed {
					fragment["index"] = i
				}
				frames[i] = append(frames[i], `data: {"choices":[{"delta":{"tool_calls":[`+jsonOf(t, fragment)+"]}}]}\n\n")
			}
		}
		// Fragments that say whose they are may come in turns.
		var body strings.Builder
		for (indexed || repeatsID) && len(frames[0]) > 0 && len(frames[1]) > 0 {
			body.WriteString(frames[0][0] + frames[1][0])
			frames[0], frames[1] = frames[0][1:], frames[1][1:]
		}
		body.WriteString(strings.Join(slices.Concat(frames[0], frames[1]), "") + "data: [DONE]\n\n")
		equal(t, "the calls", callsOf(serve(t, wires[0], body.String()).answer(hello).Message), strings.Join(want, " "))
	})
}
