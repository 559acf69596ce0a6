package contract

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

func TestAnswers(t *testing.T) {
	each(t, dialects, func(t *testing.T, w target) {
		usage := event.Usage{InputTokens: 100, CacheReadTokens: 60, CacheWriteTokens: 30, OutputTokens: 7, CostUSD: 0.25}
		r := w.replying(t, fakemodel.Reply{Text: "Grüße, <b>世界</b> 👋", Usage: usage})
		req := hello
		req.MaxTokens = 777
		reply := r.accepted(req)

		if w.dialect != transport.OpenRouter {
			usage.CostUSD = 0
		}
		if w.dialect == transport.Ollama {
			usage.CacheReadTokens, usage.CacheWriteTokens = 0, 0
		}
		equal(t, "reply", jsonOf(t, reply), jsonOf(t, model.Reply{Message: said("Grüße, <b>世界</b> 👋"), Usage: usage}))
		sent := r.sent()
		equal(t, "model", sent.Model, w.model)
		equal(t, "request", jsonOf(t, model.Request{System: sent.System, Messages: sent.Messages, Tools: sent.Tools}), jsonOf(t, hello))
		contains(t, string(sent.Body), ":777")
	})
}

func TestStreamsBeforeTheReplyEnds(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		seen := make(chan struct{})
		release := sync.OnceFunc(func() { close(seen) })
		r := w.replying(t, fakemodel.Reply{Text: "early words", Until: seen})
		r.endpoint.Idle = time.Minute
		if _, err := r.model().Generate(t.Context(), hello, func(event.Delta) { release() }); err != nil {
			t.Fatal(err)
		}
	})
}

func TestToolCalls(t *testing.T) {
	twice := fakemodel.Call("Read", `{"path":"a"}`)
	twice.ID = "same"
	other := fakemodel.Call("Read", `{"path":"b"}`)
	other.ID = "same"
	cases := map[string]struct {
		calls []event.ToolCall
		want  string
	}{
		"two calls":         {[]event.ToolCall{fakemodel.Call("Read", `{"path": "a b"}`), fakemodel.Call("Read", `{"path": "c"}`)}, `Read{"path":"a b"} Read{"path":"c"}`},
		"no arguments":      {[]event.ToolCall{fakemodel.Call("Read", "")}, `Read{}`},
		"cut off":           {[]event.ToolCall{{Name: "Read", Malformed: `{"cmd":"ls`}}, `Read{}!`},
		"not an object":     {[]event.ToolCall{fakemodel.Call("Read", `[1]`)}, `Read{}![1]`},
		"encoded twice":     {[]event.ToolCall{fakemodel.Call("Read", `"{\"path\":\"a\"}"`)}, `Read{"path":"a"}`},
		"streamed twice":    {[]event.ToolCall{twice, twice}, `Read{"path":"a"}`},
		"one id, two calls": {[]event.ToolCall{twice, other}, `Read{"path":"a"} Read{"path":"b"}`},
		"invented name":     {[]event.ToolCall{fakemodel.Call("fs.read file", `{}`)}, `fs.read file{}`},
	}
	each(t, dialects, func(t *testing.T, w target) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				r := w.replying(t, fakemodel.Reply{ToolCalls: c.calls}, fine)
				first := r.accepted(hello).Message
				if strings.HasSuffix(c.want, "!") {
					contains(t, callsOf(first), c.want, "ls")
				} else {
					equal(t, "calls", callsOf(first), c.want)
				}
				history := []event.Message{user("hi"), first}
				for _, call := range first.ToolCalls {
					failed := result(call.ID, "no such file")
					failed.IsError = true
					history = append(history, failed)
				}
				r.accepted(ask(history...))
				equal(t, "result", fmt.Sprint(r.sent().Last().Text, " ", r.sent().Last().IsError), "no such file true")
			})
		}
	})
}

func TestAcceptsAReplyThatIsNotStreamed(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		calls := []event.ToolCall{fakemodel.Call("Read", `{"path":"a"}`), fakemodel.Call("Read", `{"path":"b"}`)}
		usage := event.Usage{InputTokens: 9, OutputTokens: 4}
		reply := w.replying(t, fakemodel.Reply{Whole: true, Text: "On it.", Reasoning: "Look first.", ToolCalls: calls, Usage: usage}).accepted(hello)
		equal(t, "reply", reply.Message.Reasoning+reply.Message.Text+callsOf(reply.Message), `Look first.On it.Read{"path":"a"} Read{"path":"b"}`)
		equal(t, "usage", reply.Usage, usage)
	})
}

func TestMarkup(t *testing.T) {
	const call = `<tool_call> {"name": "Read", "arguments": {"path": "a"}} </tool_call>`
	cases := map[string]struct{ written, text, reasoning, calls string }{
		"leading think":   {"\n<think>one two</think>\n\nAnswer", "Answer", "one two", ""},
		"think mentioned": {"Use a <think> tag", "Use a <think> tag", "", ""},
		"call":            {call, "", "", `Read{"path":"a"}`},
		"call after text": {"Let me look. " + call, "Let me look. ", "", `Read{"path":"a"}`},
		"Mistral call":    {`[THINK]Look.[/THINK][TOOL_CALLS]Read[ARGS]{"path": "a"}`, "", "Look.", `Read{"path":"a"}`},
		"near-miss name":  {`[TOOL_CALLS]read_file[ARGS]{}`, "", "", `read_file{}`},
		"call mentioned":  {"Qwen writes " + call + " for that", "Qwen writes " + call + " for that", "", ""},
		"call in a fence": {"```\n" + call + "\n```", "```\n" + call + "\n```", "", ""},
		"function tag": {
			"<tool_call>\n<function=Read>\n<parameter=path>\n42\n</parameter>\n<parameter=limit>\n42\n</parameter>\n</function>\n</tool_call>",
			"", "", `Read{"path":"42","limit":42}`,
		},
	}
	each(t, wires, func(t *testing.T, w target) {
		for name, c := range cases {
			m := w.replying(t, fakemodel.Reply{Text: c.written}).accepted(hello).Message
			equal(t, name, [3]string{m.Text, m.Reasoning, callsOf(m)}, [3]string{c.text, c.reasoning, c.calls})
		}
		for _, written := range []string{`[TOOL_CALLS]Read[ARGS]{"pa`, `<tool_call>{"name": "Read", "argu`, "<tool_call>"} {
			r := w.replying(t, fakemodel.Reply{Text: written})
			r.fails(hello, model.Unavailable, "tool call as text")
			equal(t, "streamed", r.streamed, event.Delta{})
		}
		echoed := w.replying(t, fakemodel.Reply{Text: call, ToolCalls: []event.ToolCall{fakemodel.Call("Read", `{"path":"a"}`)}}).accepted(hello)
		equal(t, "markup beside a real call", callsOf(echoed.Message), `Read{"path":"a"}`)
	})
}

func TestCallInTextThatCannotRunFailsTheAttempt(t *testing.T) {
	const call = `[TOOL_CALLS]Read[ARGS]{"path": "a"}`
	each(t, wires, func(t *testing.T, w target) {
		w.replying(t, fakemodel.Reply{Text: call}).fails(model.Request{Messages: hello.Messages}, model.Unavailable, "offered no tools")
		afterTool := ask(user("hi"), called("a"), result("a", "done"))
		w.replying(t, fakemodel.Reply{Text: "<think>One more.\n" + call}).fails(afterTool, model.Unavailable, "inside its reasoning")
	})
}

func TestReasoningWithoutAnOpeningTagIsLearned(t *testing.T) {
	reply := fakemodel.Reply{Text: "The user greets me.\n</think>\n\nHello there."}
	each(t, wires, func(t *testing.T, w target) {
		r := w.replying(t, reply)
		first, err := r.generate(hello)
		equal(t, "error", err, nil)
		equal(t, "first reply", first.Message.Reasoning+"|"+first.Message.Text, "The user greets me.\n|Hello there.")
		r.accepted(hello)
		equal(t, "text streamed for the second reply", r.streamed.Text, "Hello there.")

		r = w.replying(t, reply)
		r.endpoint.Model = "DeepSeek-R1-0528"
		r.accepted(hello)
		equal(t, "text streamed for a known family", r.streamed.Text, "Hello there.")
	})
}

func TestEmptyAndTruncatedReplies(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		r := w.replying(t, fakemodel.Reply{Text: " \n", Reasoning: "hm"})
		r.fails(hello, model.Unavailable, "empty reply")
		equal(t, "text after a tool", r.accepted(ask(user("hi"), called("a"), result("a", "done"))).Message.Text, "")

		equal(t, "warnings", codes(w.replying(t, fakemodel.Reply{Text: "Once upon", Truncated: true}).accepted(hello)), "output_limit")
		w.replying(t, fakemodel.Reply{Reasoning: "and so on", Truncated: true}).fails(hello, model.Rejected, "output limit", "max_tokens")
	})
	each(t, only(transport.OpenAICompat, transport.Anthropic, transport.OpenAI), func(t *testing.T, w target) {
		w.replying(t, fakemodel.Reply{Text: "First, take", Filtered: true}).fails(hello, model.Rejected, "declined")
		cut := w.replying(t, fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Read", "")}, Truncated: true}).accepted(hello)
		contains(t, callsOf(cut.Message), "Read{}!")
	})
}

func TestConcurrentRequestsGetTheirOwnReplies(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		m := w.start(t, func(req fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: req.Last().Text} }, fakemodel.NoTools).model()
		var wg sync.WaitGroup
		for i := range 16 {
			wg.Go(func() {
				text := fmt.Sprint("message number ", i)
				reply, err := m.Generate(t.Context(), ask(user(text)), nil)
				equal(t, "error", err, nil)
				equal(t, "reply", reply.Message.Text, text)
			})
		}
		wg.Wait()
	})
}

func TestReusesConnections(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		const rounds = 20
		r := w.start(t, func(req fakemodel.Request) fakemodel.Reply {
			if req.Last().Text == "fail" {
				return fakemodel.Reply{Status: 503}
			}
			return fine
		})
		for range rounds {
			r.accepted(hello)
			r.fails(ask(user("fail")), model.Unavailable)
		}
		// Not one, because a starved machine may miss the short wait for the end of a body.
		if n := r.Connections(); n > rounds/4 {
			t.Errorf("%d requests opened %d connections", 2*rounds, n)
		}
	})
}

// BenchmarkGenerate includes the fake's own work, and loopback.
func BenchmarkGenerate(b *testing.B) {
	req := model.Request{System: strings.Repeat("Be brief and kind. ", 200)}
	for i := range 7 {
		spec := readTool
		spec.Name = fmt.Sprint("Tool", i)
		req.Tools = append(req.Tools, spec)
	}
	for range 5 {
		req.Messages = append(req.Messages, user(strings.Repeat("question ", 20)), said(strings.Repeat("answer ", 60)))
	}
	req.Messages = append(req.Messages, user("And now?"))
	for _, w := range wires {
		b.Run(w.dialect, func(b *testing.B) {
			m := w.start(b, fakemodel.Replies(fakemodel.Reply{Text: "Nothing more to do."}), fakemodel.NoRecording).model()
			b.ReportAllocs()
			for b.Loop() {
				if _, err := m.Generate(b.Context(), req, func(event.Delta) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
