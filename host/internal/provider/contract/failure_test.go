package contract

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

func TestStatusesAreClassified(t *testing.T) {
	cases := []struct {
		status int
		body   string
		kind   model.ErrorKind
	}{
		{500, `{"error":{"message":"The server had an error"}}`, model.Unavailable},
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, model.Unavailable},
		{502, `<html><body>Bad Gateway</body></html>`, model.Unavailable},
		{408, `timeout`, model.Unavailable},
		{400, `{"error":{"code":"tool_use_failed","message":"Failed to call a function.","failed_generation":"context length"}}`, model.Unavailable},
		{429, `{"error":{"message":"Rate limit reached on tokens per minute (TPM). Upgrade at settings/billing"}}`, model.RateLimited},
		{429, `[{"error":{"message":"You exceeded your current quota","details":[{"quotaId":"RequestsPerMinutePerProject"}]}}]`, model.RateLimited},
		{429, `[{"error":{"message":"You exceeded your current quota. Please retry in 9s.","details":[{"quotaId":"RequestsPerDayPerProject"}]}}]`, model.QuotaSpent},
		{429, `{"error":{"message":"You exceeded your current quota","code":"insufficient_quota"}}`, model.QuotaSpent},
		{402, `{"error":{"message":"Pay up"}}`, model.QuotaSpent},
		{400, `{"error":{"message":"Your credit balance is too low to access the Anthropic API."}}`, model.QuotaSpent},
		{403, `{"error":{"message":"Forbidden"}}`, model.Unauthorized},
		{400, `[{"error":{"message":"API key not valid. Please pass a valid API key."}}]`, model.Unauthorized},
		{404, `{"error":"model 'x' not found"}`, model.NotFound},
		{400, `{"error":{"message":"x/y is not a valid model ID"}}`, model.NotFound},
		{400, `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, model.Overflow},
		{400, `{"error":{"message":"Too big","code":"context_length_exceeded"}}`, model.Overflow},
		{400, `{"error":{"message":"request (9000 tokens) exceeds the available context size (4096 tokens)"}}`, model.Overflow},
		{400, `{"error":{"message":"This model's maximum context length is 8192 tokens. max_tokens is 100"}}`, model.Overflow},
		{400, `[{"error":{"message":"The input token count (2000000) exceeds the maximum number of tokens allowed"}}]`, model.Overflow},
		{413, `too large`, model.Overflow},
		{403, `{"error":{"message":"This model requires moderation and your input was flagged"}}`, model.Rejected},
		{422, `{"detail":[{"msg":"Field required","loc":["body","x"],"input":"my context window and quota"}]}`, model.Rejected},
	}
	each(t, wires, func(t *testing.T, w target) {
		for i, c := range cases {
			t.Run(fmt.Sprint(i, " ", c.kind), func(t *testing.T) {
				r := w.replying(t, fakemodel.Reply{Status: c.status, Body: c.body})
				lacks(t, r.fails(hello, c.kind, fmt.Sprint("HTTP ", c.status)).Message, "<html", `{"`)
				equal(t, "requests", len(r.Requests()), 1)
			})
		}
	})
}

func TestRetryAfter(t *testing.T) {
	cases := []struct {
		header http.Header
		said   string
		want   time.Duration
	}{
		{http.Header{"Retry-After": {"3"}}, "", 3 * time.Second},
		{http.Header{"Retry-After": {"8000"}}, "", 8000 * time.Second},
		{http.Header{"Retry-After": {"Mon, 01 Jan 2024 00:00:42 GMT"}, "Date": {"Mon, 01 Jan 2024 00:00:00 GMT"}}, "", 42 * time.Second},
		{http.Header{"Retry-After": {"Mon, 01 Jan 2024 00:00:42 GMT"}}, "", 0},
		{http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, "", 250 * time.Millisecond},
		{http.Header{"Retry-After": {"1e30"}}, "", 365 * 24 * time.Hour},
		{http.Header{"Retry-After": {"-5"}}, "", 0},
		{http.Header{"Retry-After": {"NaN"}}, "", 0},
		{nil, "Quota exceeded. Please retry in 12.5s.", 12500 * time.Millisecond},
	}
	each(t, wires, func(t *testing.T, w target) {
		for _, c := range cases {
			failure := w.replying(t, fakemodel.Reply{Status: 429, Header: c.header, Error: c.said}).fails(hello, model.RateLimited)
			equal(t, fmt.Sprint(c.header), failure.RetryAfter, c.want)
		}
	})
}

func TestBrokenRepliesFailAndTheNextOneWorks(t *testing.T) {
	cases := map[string]struct {
		reply   fakemodel.Reply
		mention string
	}{
		"cut off":     {fakemodel.Reply{Text: "Half an", CutOff: true}, "cut off"},
		"no body":     {fakemodel.Reply{Raw: []string{}}, "cut off"},
		"error event": {fakemodel.Reply{Text: "Half an", Error: "the GPU fell over"}, "the GPU fell over"},
		"garbage":     {fakemodel.Reply{Garbage: true}, "makes no sense"},
		"bad frame":   {fakemodel.Reply{Raw: fakemodel.Events(`{"choices":[`)}, "makes no sense"},
		"web page":    {fakemodel.Reply{Raw: []string{"<!DOCTYPE html>\n<p>Log in"}}, "web page"},
		"other API":   {fakemodel.Reply{Raw: []string{`{"hello":"world"}`}}, "model's API"},
		"error body":  {fakemodel.Reply{Raw: []string{`{"error":{"message":"no \u001b[2J luck"}}`}}, "luck"},
	}
	each(t, wires, func(t *testing.T, w target) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				r := w.replying(t, c.reply, fine)
				lacks(t, r.fails(hello, model.Unavailable, c.mention).Message, "\x1b", "\x00")
				equal(t, "next reply", r.accepted(hello).Message.Text, "fine")
			})
		}
	})
}

func TestSizeLimits(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		megabyte := strings.Repeat("x", 1<<20)
		equal(t, "a long line", len(w.replying(t, fakemodel.Reply{Text: megabyte}).accepted(hello).Message.Text), 1<<20)
		w.replying(t, fakemodel.Reply{Text: strings.Repeat(megabyte+" ", 4), Hang: true}).fails(hello, model.Rejected, "size limit")
		endless := append([]string{`data: {"a":"`}, slices.Repeat([]string{megabyte}, 64)...)
		w.replying(t, fakemodel.Reply{Raw: endless, Hang: true}).fails(hello, model.Rejected, "size limit")
		w.replying(t, fakemodel.Reply{ToolCalls: slices.Repeat([]event.ToolCall{fakemodel.Call("Read", "{}")}, 513), Hang: true}).fails(hello, model.Rejected, "512")
	})
}

func TestSilence(t *testing.T) {
	const short = 60 * time.Millisecond
	each(t, wires, func(t *testing.T, w target) {
		t.Parallel()
		noHeaders := w.start(t, func(req fakemodel.Request) fakemodel.Reply {
			<-req.Ctx.Done()
			return fine
		})
		for _, r := range []*rig{noHeaders, w.replying(t, fakemodel.Reply{Hang: true})} {
			// Were the idle limit running before the first token, it would win.
			r.endpoint.FirstToken, r.endpoint.Idle = short, time.Nanosecond
			r.fails(hello, model.Silent, "runtime.timeouts.firstTokenMs", "60ms")
		}
		for _, begun := range []fakemodel.Reply{{Text: "So"}, {Reasoning: "Hm"}, {ToolCalls: []event.ToolCall{fakemodel.Call("Read", "{}")}}} {
			begun.Hang = true
			r := w.replying(t, begun)
			r.endpoint.FirstToken, r.endpoint.Idle = time.Minute, short
			r.fails(hello, model.Silent, "runtime.timeouts.idleMs")
		}
	})
}

func TestCancellingReturnsTheCauseAndHangsUp(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		r := w.replying(t, fakemodel.Reply{Text: "So", Hang: true})
		stopped := errors.New("stopped by the user")
		ctx, cancel := context.WithCancelCause(t.Context())
		_, err := r.model().Generate(ctx, hello, func(event.Delta) { cancel(stopped) })
		equal(t, "error", err, stopped)
		<-r.sent().Ctx.Done()
	})
}

func TestErrorsNameTheFix(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		for key, mention := range map[string]string{"": "set TEST_KEY", "sk-wrong-key": "check TEST_KEY", "sk-wrong-key\nmore": "line break"} {
			r := w.replying(t, fine)
			r.endpoint.APIKey = key
			lacks(t, r.fails(hello, model.Unauthorized, mention).Message, "sk-wrong-key")
		}

		gone := httptest.NewServer(nil)
		r := w.replying(t, fine)
		gone.Close()
		r.endpoint.BaseURL = gone.URL
		r.fails(hello, model.Unavailable, "running at "+gone.URL+"?")

		r = w.replying(t, fine)
		r.endpoint.BaseURL = "http://bad host"
		_, err := r.generate(hello)
		contains(t, fmt.Sprint(err), "cannot be sent")
	})
	only(transport.Ollama)[0].replying(t, fakemodel.Reply{Status: 404}).fails(hello, model.NotFound, "`ollama pull qwen3:8b`")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		elsewhere := w.replying(t, fine)
		w.replying(t, fakemodel.Reply{Status: 307, Header: http.Header{"Location": {elsewhere.URL}}}).fails(hello, model.NotFound, elsewhere.URL, "baseUrl")
		equal(t, "connections elsewhere", elsewhere.Connections(), 0)
	})
}

func TestTheEnvironmentIsNotRead(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		elsewhere := w.replying(t, fine)
		for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"} {
			t.Setenv(name, "from-the-environment")
		}
		t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: from-the-environment")
		t.Setenv("ANTHROPIC_BASE_URL", elsewhere.URL)
		t.Setenv("OPENAI_BASE_URL", elsewhere.URL)

		r := w.replying(t, fine)
		r.accepted(hello)
		keyless := w.replying(t, fine)
		keyless.endpoint.APIKey = ""
		keyless.fails(hello, model.Unauthorized)
		lacks(t, fmt.Sprint(r.sent().Header, keyless.Refusals()), "from-the-environment")
		equal(t, "connections elsewhere", elsewhere.Connections(), 0)
	})
}
