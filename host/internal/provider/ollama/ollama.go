// Package ollama speaks Ollama's own chat API, the only one of its APIs that takes a context size.
package ollama

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// defaultWindow caps a model's own length, because Ollama reserves memory for the whole window.
const defaultWindow = 16384

// New returns the model at an endpoint. It does no I/O. The model is a model.Sized.
func New(e transport.Endpoint) model.Model {
	m := &ollama{endpoint: e}
	m.Model = transport.New(e, m.exchange)
	return m
}

type ollama struct {
	model.Model
	endpoint transport.Endpoint
	// facts is set once, because Ollama reloads the model whenever num_ctx changes.
	facts atomic.Pointer[facts]
}

// facts is what /api/show says about the model. The zero value knows nothing.
type facts struct {
	length int
	blind  bool
}

// ContextWindow returns the num_ctx that requests carry.
func (m *ollama) ContextWindow(ctx context.Context) int {
	f, known := m.learn(ctx)
	if !known {
		return cmp.Or(m.endpoint.NumCtx, m.endpoint.ContextWindow)
	}
	return m.window(f)
}

func (m *ollama) window(f facts) int {
	wanted := cmp.Or(m.endpoint.NumCtx, m.endpoint.ContextWindow, defaultWindow)
	if f.length > 0 {
		// Ollama would silently do the same.
		return min(wanted, f.length)
	}
	return wanted
}

func (m *ollama) learn(ctx context.Context) (f facts, known bool) {
	if f := m.facts.Load(); f != nil {
		return *f, true
	}
	var shown struct {
		Capabilities []string       `json:"capabilities"`
		Info         map[string]any `json:"model_info"`
	}
	address := strings.TrimRight(m.endpoint.BaseURL, "/") + "/api/show"
	if !m.endpoint.Probe(ctx, address, fields{"model": m.endpoint.Model}, &shown) {
		return facts{}, false
	}
	architecture, _ := shown.Info["general.architecture"].(string)
	length, _ := shown.Info[architecture+".context_length"].(float64)
	m.facts.CompareAndSwap(nil, &facts{
		length: int(length),
		blind:  len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, "vision"),
	})
	return *m.facts.Load(), true
}

func (m *ollama) exchange(a *transport.Attempt) error {
	f, _ := m.learn(a.Context())
	// Ollama would drop the images without a word.
	if f.blind && a.Endpoint.Vision == nil && transport.HasImages(a.Request.Messages) {
		return a.Refused([]byte("this model does not support images"))
	}
	window := m.window(f)
	if err := a.Post("/api/chat", newRequest(a, window), &decoder{Attempt: a}); err != nil {
		return err
	}
	m.facts.CompareAndSwap(nil, &facts{})
	warnIfTruncated(a, window)
	return nil
}

// warnIfTruncated compares Ollama's count with the prompt's size: it drops what does not fit and still answers 200.
func warnIfTruncated(a *transport.Attempt, window int) {
	const margin = 1000
	counted, size := a.Usage.InputTokens, len(a.Request.System)
	for _, m := range a.Request.Messages {
		size += len(m.Text)
		for _, call := range m.ToolCalls {
			size += len(call.Arguments)
		}
	}
	// Text runs at about four bytes a token, and hardly ever at eight.
	likely, least := size/4, size/8
	if counted > 0 && (counted >= window || counted+margin < least || (likely > window && counted < likely*3/4)) {
		a.Warn("prompt_truncated", "read only %d tokens of a prompt of about %d, so it missed part of the conversation; "+
			"raise the model's capabilities.num_ctx (now %d) or use a model with a longer context", counted, max(likely, counted), window)
	}
}
