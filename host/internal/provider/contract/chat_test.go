package contract

import (
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

const (
	hiFrame   = `{"choices":[{"delta":{"content":"hi"}}]}`
	stopFrame = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
)

func rawStream(t *testing.T, dialect string, frames ...string) *rig {
	return only(dialect)[0].replying(t, fakemodel.Reply{Raw: frames}, fine)
}

func TestChatJoinsCallFragments(t *testing.T) {
	const a, b = `"function":{"name":"A","arguments":"{\"x\":1}"}`, `"function":{"name":"B","arguments":"{\"x\":2}"}`
	const openA, openB = `"function":{"name":"A","arguments":"{\"x\":"}`, `"function":{"name":"B","arguments":"{\"x\":"}`
	const one, two = `"function":{"arguments":"1}"}`, `"function":{"arguments":"2}"}`
	const first, both = `A{"x":1}`, `A{"x":1} B{"x":2}`
	cases := map[string]struct {
		fragments []string
		want      string
	}{
		"new ids, no index":       {[]string{`"id":"a",` + a, `"id":"b",` + b}, both},
		"new ids, both index 0":   {[]string{`"index":0,"id":"a",` + openA, `"index":0,` + one, `"index":0,"id":"b",` + openB, `"index":0,` + two}, both},
		"interleaved by index":    {[]string{`"index":0,"id":"a",` + openA, `"index":1,"id":"b",` + openB, `"index":0,` + one, `"index":1,` + two}, both},
		"interleaved by id":       {[]string{`"id":"a",` + openA, `"id":"b",` + openB, `"id":"a",` + one, `"id":"b",` + two}, both},
		"absent index is not 0":   {[]string{`"index":0,"id":"a",` + a, `"index":1,"id":"b",` + openB, two}, both},
		"fresh index, no id":      {[]string{`"index":0,"id":"a",` + openA, `"index":1,` + one}, first},
		"empty ids":               {[]string{`"index":0,"id":"",` + a, `"index":1,"id":"",` + b}, both},
		"no ids, no index":        {[]string{a, a}, first + " " + first},
		"one id twice":            {[]string{`"index":0,"id":"a",` + a, `"index":0,"id":"a",` + a}, first},
		"id and name on each":     {[]string{`"index":0,"id":"a",` + openA, `"index":0,"id":"a","function":{"name":"A","arguments":"1}"}`}, first},
		"whole again at the end":  {[]string{`"id":"a",` + openA, one, `"id":"a","function":{"arguments":"{\"x\":1}"}`}, first},
		"name again at the end":   {[]string{`"id":"a",` + a, `"id":"a","function":{"name":"A","arguments":""}`}, first},
		"opened with {}":          {[]string{`"id":"a","function":{"name":"A","arguments":"{}"}`, `"function":{"arguments":"{\"x\":1}"}`}, first},
		"arguments as an object":  {[]string{`"id":"a","function":{"name":"A","arguments":{"x":1}}`}, first},
		"null and empty fragment": {[]string{`"index":0,"id":"a","function":{"name":"A","arguments":null}`, `"index":1`}, `A{}`},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var frames []string
			for _, f := range c.fragments {
				frames = append(frames, `{"choices":[{"delta":{"tool_calls":[{`+f+`}]}}]}`)
			}
			m := rawStream(t, transport.OpenAICompat, fakemodel.Events(append(frames, stopFrame)...)...).accepted(hello).Message
			equal(t, "calls", callsOf(m), c.want)
			ids := map[string]bool{"": true}
			for _, call := range m.ToolCalls {
				ids[call.ID] = true
			}
			equal(t, "distinct ids", len(ids)-1, len(m.ToolCalls))
		})
	}
}

func TestChatReadsEveryChoice(t *testing.T) {
	m := rawStream(t, transport.OpenAICompat, `{"choices":[{"message":{"content":"On it."},"finish_reason":"stop"},
		{"index":1,"message":{"content":null,"tool_calls":[{"id":"a","function":{"name":"Read","arguments":"{}"}}]}}]}`).accepted(hello).Message
	equal(t, "reply", m.Text+callsOf(m), "On it.Read{}")
}

func TestEventFraming(t *testing.T) {
	for name, stream := range map[string]string{
		"pings, no last blank line": ": ping\n\ndata: " + hiFrame + "\n\n: ping\n\ndata: " + stopFrame,
		"BOM, CRLF, no space":       "\uFEFFdata:" + hiFrame + "\r\n\r\nid: 1\r\ndata:" + stopFrame + "\r\n\r\n",
		"no blank lines":            "data: " + hiFrame + "\ndata: " + stopFrame + "\ndata: [DONE]\n",
		"data over two lines":       "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"hi\"}}]}\n\ndata: [DONE]\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "text", rawStream(t, transport.OpenAICompat, strings.Split(stream, "")...).accepted(hello).Message.Text, "hi")
		})
	}
}

func TestChatEndings(t *testing.T) {
	for _, c := range []struct {
		last    string
		kind    model.ErrorKind
		mention string
	}{
		{"", model.Unavailable, "cut off"},
		{`data: {"choices":[{"del`, model.Unavailable, "cut off"},
		{`data: {"choices":[{"finish_reason":"error"}]}`, model.Unavailable, "broke off"},
		{`data: {"choices":[{"error":{"code":429,"message":"slow down"}}]}`, model.RateLimited, "slow down"},
		{`error: {"code":400,"message":"the request exceeds the available context size"}`, model.Overflow, "context size"},
		{`data: {"choices":[{"delta":{"refusal":"I cannot help."},"finish_reason":"stop"}]}`, model.Rejected, "I cannot help."},
		{`data: {"choices":[{"delta":{"tool_calls":[{"id":"a"}]},"finish_reason":"stop"}]}`, model.Unavailable, "names no tool"},
	} {
		rawStream(t, transport.OpenAICompat, fakemodel.Events(hiFrame)[0], c.last).fails(hello, c.kind, c.mention)
	}
}

func TestAFinishedReplyDoesNotWaitForTheServerToHangUp(t *testing.T) {
	t.Parallel()
	for _, frames := range [][]string{{hiFrame, stopFrame}, {hiFrame, stopFrame, "[DONE]"}} {
		r := wires[0].replying(t, fakemodel.Reply{Raw: fakemodel.Events(frames...), Hang: true})
		equal(t, "text", r.accepted(hello).Message.Text, "hi")
	}
}

func TestChatUsageDialects(t *testing.T) {
	for frame, want := range map[string]event.Usage{
		`{"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":40}}`:            {InputTokens: 10, OutputTokens: 30},
		`{"usage":{"prompt_tokens":10,"completion_tokens":2,"prompt_cache_hit_tokens":8}}`:  {InputTokens: 10, OutputTokens: 2, CacheReadTokens: 8},
		`{"x_groq":{"usage":{"prompt_tokens":10,"completion_tokens":2}}}`:                   {InputTokens: 10, OutputTokens: 2},
		`{"usage":{"prompt_tokens":10,"prompt_tokens_details":null,"cost":{"total":0.01}}}`: {InputTokens: 10},
	} {
		equal(t, frame, rawStream(t, transport.OpenAICompat, fakemodel.Events(hiFrame, stopFrame, frame, "[DONE]")...).accepted(hello).Usage, want)
	}
}

func TestOpenRouterMarksTheCacheForClaudeOnly(t *testing.T) {
	for name, marks := range map[string]int{"anthropic/claude-opus-5": 2, "openai/gpt-5.2": 0} {
		r := only(transport.OpenRouter)[0].replying(t, fine)
		r.endpoint.Model = name
		r.accepted(ask(user("one"), said("two"), user("three")))
		equal(t, name, strings.Count(string(r.sent().Body), "cache_control"), marks)
	}
}

func TestLocalServersTellTheirWindow(t *testing.T) {
	each(t, dialects, func(t *testing.T, w target) {
		r := w.start(t, fakemodel.Replies(fine), fakemodel.Window(4096))
		if w.dialect != transport.Ollama {
			r.endpoint.BaseURL += "/v1"
		}
		sized, ok := r.model().(model.Sized)
		equal(t, "is Sized", ok, w.dialect == transport.Ollama || w.dialect == transport.LlamaCpp || w.dialect == transport.LMStudio)
		equal(t, "connections made by New", r.Connections(), 0)
		if ok {
			equal(t, "window", sized.ContextWindow(t.Context()), 4096)
			equal(t, "window again", sized.ContextWindow(t.Context()), 4096)
			equal(t, "probes", r.Probes(), 1)
		}
	})
}

func TestLlamaCppIsNotSentToolsThatItWouldDrop(t *testing.T) {
	llama := only(transport.LlamaCpp)[0]
	r := llama.start(t, fakemodel.Replies(fine), fakemodel.NoTools)
	equal(t, "warnings", codes(r.accepted(ask(user("hi"), called("a"), result("a", "contents")))), "tools_unsupported")
	equal(t, "tools sent", len(r.sent().Tools), 0)
	contains(t, r.sent().Last().Text, "contents")

	r = llama.start(t, fakemodel.Replies(fine), fakemodel.NoTools)
	r.endpoint.ToolUse = new(true)
	equal(t, "warnings with tool_use", codes(r.accepted(hello)), "")
	equal(t, "tools sent with tool_use", len(r.sent().Tools), 1)
}
