package openaichat

import (
	"context"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// A local server can be restarted with another window, so neither an answer nor the lack of one is kept for good.
const (
	keepFacts   = time.Minute
	keepUnknown = 5 * time.Second
)

// facts is what a server says about its model. The zero value knows nothing.
type facts struct {
	window  int
	noTools bool
}

type keptFacts struct {
	facts
	expires time.Time
}

type probe func(ctx context.Context, e transport.Endpoint, root string) facts

// local is a model on a server that describes it.
type local struct {
	model.Model
	endpoint transport.Endpoint
	ask      probe
	last     atomic.Pointer[keptFacts]
}

func newLocal(e transport.Endpoint, ask probe) *local {
	l := &local{endpoint: e, ask: ask}
	l.Model = transport.New(e, l.exchange)
	return l
}

func (l *local) ContextWindow(ctx context.Context) int { return max(l.learn(ctx).window, 0) }

func (l *local) learn(ctx context.Context) facts {
	if kept := l.last.Load(); kept != nil && time.Now().Before(kept.expires) {
		return kept.facts
	}
	root := strings.TrimSuffix(strings.TrimRight(l.endpoint.BaseURL, "/"), "/v1")
	f := l.ask(ctx, l.endpoint, root)
	if f.window > 0 {
		l.last.Store(&keptFacts{f, time.Now().Add(keepFacts)})
	} else if ctx.Err() == nil {
		l.last.Store(&keptFacts{f, time.Now().Add(keepUnknown)})
	}
	return f
}

func (l *local) exchange(a *transport.Attempt) error {
	// llama.cpp would drop the tools without a word.
	if a.Endpoint.Dialect == transport.LlamaCpp && len(a.Request.Tools) > 0 && a.Endpoint.ToolUse == nil && l.learn(a.Context()).noTools {
		return a.Refused([]byte("this model's chat template does not support tools"))
	}
	return exchange(a)
}

func llamaFacts(ctx context.Context, e transport.Endpoint, root string) facts {
	var props struct {
		Settings struct {
			Tokens int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		// Older servers do not send this.
		Template map[string]any `json:"chat_template_caps"`
	}
	if !e.Probe(ctx, root+"/props?model="+url.QueryEscape(e.Model), nil, &props) {
		return facts{}
	}
	return facts{
		window:  props.Settings.Tokens,
		noTools: props.Template["supports_tools"] == false && props.Template["supports_tool_calls"] == false,
	}
}

// lmStudioFacts knows only a loaded model's window: the model's own maximum is rarely what it gets.
func lmStudioFacts(ctx context.Context, e transport.Endpoint, root string) facts {
	var list struct {
		Data []struct {
			ID     string `json:"id"`
			Tokens int    `json:"loaded_context_length"`
		} `json:"data"`
	}
	if !e.Probe(ctx, root+"/api/v0/models", nil, &list) {
		return facts{}
	}
	for _, m := range list.Data {
		if m.ID == e.Model {
			return facts{window: m.Tokens}
		}
	}
	return facts{}
}
