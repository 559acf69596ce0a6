// Package embed gets vectors from Ollama, LM Studio or an OpenAI-compatible server.
package embed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// maxTextBytes is how much of a text is embedded. A server that refuses it is sent less, down to minTextBytes.
	maxTextBytes = 4096
	minTextBytes = 128
)

// Client embeds with one model. It is safe for concurrent use.
type Client struct {
	settings config.Embeddings
	address  string
	key      string
	prefixes prefixes
	now      func() time.Time

	mu          sync.Mutex
	failures    int
	lastFailure error
	pausedUntil time.Time
}

// New makes a client for the memory.embeddings block. It calls no server.
func New(settings config.Embeddings, getenv func(string) string) *Client {
	key := settings.APIKey
	if settings.APIKeyEnv != "" {
		key = cmp.Or(getenv(settings.APIKeyEnv), key)
	}
	// OpenAI's own key goes to OpenAI alone.
	if key == "" && settings.Provider == "openai" && settings.Endpoint == "" {
		key = getenv("OPENAI_API_KEY")
	}
	return &Client{settings: settings, address: address(settings), key: strings.TrimSpace(key), prefixes: prefixesOf(settings.Model), now: time.Now}
}

// Model returns the model's name and the length of its vectors.
func (c *Client) Model() (name string, dim int) {
	return strings.TrimSuffix(c.settings.Model, ":latest"), c.settings.Dim
}

// Query embeds a question.
func (c *Client) Query(ctx context.Context, text string) ([]float32, error) {
	vectors, err := c.guarded(ctx, c.prefixes.query, []string{text})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

// Documents embeds entries, and returns a vector for each.
func (c *Client) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	return c.guarded(ctx, c.prefixes.document, texts)
}

// guarded is the circuit breaker: after enough failures in a row, calls fail at once for a while.
func (c *Client) guarded(ctx context.Context, prefix string, texts []string) ([][]float32, error) {
	if err := c.admit(); err != nil {
		return nil, err
	}
	vectors, err := c.fitted(ctx, prefix, texts, maxTextBytes)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.failures = 0
		return vectors, nil
	}
	c.failures++
	c.lastFailure, c.pausedUntil = err, c.now().Add(c.cooldown())
	return nil, err
}

func (c *Client) cooldown() time.Duration {
	return time.Duration(c.settings.CircuitBreaker.CooldownMs) * time.Millisecond
}

func (c *Client) admit() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures < max(c.settings.CircuitBreaker.FailureThreshold, 1) {
		return nil
	}
	if left := c.pausedUntil.Sub(c.now()); left > 0 {
		return fmt.Errorf("%w (not tried again for %s)", c.lastFailure, (left + time.Second - 1).Truncate(time.Second))
	}
	// One call finds out whether the server is back, while the others still fail at once.
	c.pausedUntil = c.now().Add(c.cooldown())
	return nil
}

// fitted sends fewer and then shorter texts to a server that finds them too large, so that one long entry never holds up the rest.
func (c *Client) fitted(ctx context.Context, prefix string, texts []string, limit int) ([][]float32, error) {
	inputs := make([]string, len(texts))
	for i, text := range texts {
		inputs[i] = prefix + cmp.Or(strings.TrimSpace(textutil.Head(text, limit)), ".") // OpenAI refuses an empty input.
	}
	vectors, err := c.post(ctx, inputs)
	if refused, ok := errors.AsType[*refusal](err); !ok || !refused.tooLarge() {
		return vectors, err
	}
	if len(texts) == 1 {
		if limit = min(limit, len(texts[0])) / 2; limit < minTextBytes {
			return nil, err
		}
		return c.fitted(ctx, prefix, texts, limit)
	}
	first, err := c.fitted(ctx, prefix, texts[:len(texts)/2], limit)
	if err != nil {
		return nil, err
	}
	second, err := c.fitted(ctx, prefix, texts[len(texts)/2:], limit)
	return append(first, second...), err
}
