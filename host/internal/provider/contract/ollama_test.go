package contract

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

func TestOllamaAlwaysSetsOneContextSize(t *testing.T) {
	for _, c := range []struct{ numCtx, window, own, want int }{
		{8000, 32000, 131072, 8000},
		{0, 32000, 131072, 32000},
		{0, 0, 131072, 16384},
		{0, 0, 2048, 2048},
		{0, 0, 0, 16384},
		{32000, 0, 8192, 8192},
	} {
		r := only(transport.Ollama)[0].start(t, fakemodel.Replies(fine), fakemodel.Window(c.own))
		r.endpoint.NumCtx, r.endpoint.ContextWindow = c.numCtx, c.window
		for _, text := range []string{"hi", strings.Repeat("word ", 500)} {
			r.accepted(ask(user(text)))
			contains(t, string(r.sent().Body), fmt.Sprintf(`"num_ctx":%d}`, c.want))
		}
		equal(t, "window", r.model().(model.Sized).ContextWindow(t.Context()), c.want)
		equal(t, "probes", r.Probes(), 1)
	}
}

func TestOllamaAsksAgainAfterAFailedProbe(t *testing.T) {
	sized := only(transport.Ollama)[0].start(t, nil, fakemodel.Window(2048)).model().(model.Sized)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "window without an answer", sized.ContextWindow(ended), 0)
	equal(t, "window", sized.ContextWindow(t.Context()), 2048)
}

func TestOllamaReportsTruncation(t *testing.T) {
	for _, c := range []struct {
		tokens, counted int
		want            string
	}{
		{15000, 2048, "prompt_truncated"},
		{20000, 16384, "prompt_truncated"},
		{24000, 15000, "prompt_truncated"},
		{15000, 12000, ""},
		{500, 10, ""},
	} {
		r := only(transport.Ollama)[0].replying(t, fakemodel.Reply{Text: "ok", Usage: event.Usage{InputTokens: c.counted}})
		equal(t, fmt.Sprint(c), codes(r.accepted(ask(user(strings.Repeat("the ", c.tokens))))), c.want)
	}
}

func TestOllamaReportsACallThatItDropped(t *testing.T) {
	r := only(transport.Ollama)[0].replying(t, fakemodel.Reply{Usage: event.Usage{InputTokens: 150, OutputTokens: 41}})
	r.fails(hello, model.Unavailable, "41 tokens", "not offered")
	// An empty reply would pass here, and end the run as a success.
	r.fails(ask(user("hi"), called("a"), result("a", "done")), model.Unavailable, "41 tokens")
}
