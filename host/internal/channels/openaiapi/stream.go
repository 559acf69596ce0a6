package openaiapi

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/sse"
)

const (
	// keepAliveInterval is well inside the idle limit of any proxy.
	keepAliveInterval = 5 * time.Second
	// writeTimeout makes a client that has stopped reading count as gone.
	writeTimeout = time.Minute
)

// frames holds server-sent events until the client takes them. A watcher that waited for the client would miss deltas.
type frames struct {
	mu      sync.Mutex
	waiting strings.Builder
	wake    chan struct{}
}

func (f *frames) add(payload object) {
	data, _ := json.Marshal(payload) // Strings and numbers always encode.
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting.WriteString(sse.FormatEvent("", string(data)))
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *frames) take() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.waiting.Reset()
	return f.waiting.String()
}

// stream watches on the goroutine that submitted, so that it is listening before the model has been asked.
func (s *server) stream(w http.ResponseWriter, r *http.Request, x exchange) (hungUp bool) {
	ctx, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	out, ended := &frames{wake: make(chan struct{}, 1)}, make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		if send(w, out, ended) != nil {
			hangUp()
		}
	})
	defer writer.Wait()
	defer close(ended)
	err := s.narrate(ctx, x, fromOpenWebUI(r.Header), out)
	if err != nil {
		_, status := channel.CodeOf(err)
		out.add(errorBody(status, err.Error()))
	}
	return err != nil && ctx.Err() != nil
}

func send(w http.ResponseWriter, out *frames, ended <-chan struct{}) error {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // It fails only on a closed connection.
	write := func(text string) error {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // The write reports a closed connection.
		_, err := io.WriteString(w, text)
		return cmp.Or(err, control.Flush())
	}
	for {
		var text string
		select {
		case <-out.wake:
			text = out.take()
		case <-time.After(keepAliveInterval):
			text = sse.FormatComment("keep-alive")
		case <-ended:
			return write(out.take() + sse.FormatEvent("", "[DONE]"))
		}
		if err := write(text); err != nil {
			return err
		}
	}
}

func (s *server) narrate(ctx context.Context, x exchange, details bool, out *frames) error {
	chunk := func(delta object, finish any) {
		one := s.envelope(x.run, "chat.completion.chunk", object{"index": 0, "delta": delta, "finish_reason": finish})
		if x.sent.StreamOptions.IncludeUsage {
			one["usage"] = nil
		}
		out.add(one)
	}
	n := narrator{
		content:   func(text string) { chunk(object{"content": text}, nil) },
		reasoning: func(text string) { chunk(object{"reasoning_content": text}, nil) },
		details:   details,
	}
	n.text.Trim = n.withholdRepeatedText
	for one, err := range s.agent.Watch(ctx, x.run.ID) {
		if err != nil {
			return err
		}
		if _, first := one.Fact.(event.Accepted); first {
			chunk(object{"role": "assistant", "content": ""}, nil)
			for _, warning := range x.warnings {
				n.tell(warning)
			}
		}
		n.tell(one.Fact)
		x.trackTruncation(one.Fact)
	}
	run, err := s.agent.Wait(ctx, x.run.ID)
	switch {
	case err != nil:
		return err
	case run.Status != event.Succeeded:
		out.add(errorBody(statusOf(run.Status), run.Error))
		return nil
	}
	chunk(object{}, x.getFinishReason())
	if x.sent.StreamOptions.IncludeUsage {
		last := s.envelope(run, "chat.completion.chunk")
		last["usage"] = usageOf(run)
		out.add(last)
	}
	return nil
}
