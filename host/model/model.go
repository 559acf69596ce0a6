// Package model is the contract between the host and a language model.
package model

import (
	"context"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Request is everything that a model is sent for one reply.
type Request struct {
	System string
	// Messages starts with a user message, and every tool call in it is followed by its result.
	Messages []event.Message
	Tools    []tool.Spec
	// Effort is none, minimal, low, medium, high, xhigh, max or ultra. Empty leaves it to the provider.
	Effort string
	// MaxTokens caps the reply. Zero leaves it to the route.
	MaxTokens int
	// Temperature is from 0 to 2. Nil leaves it to the provider.
	Temperature *float64
}

// Reply is one whole answer from a model.
type Reply struct {
	Message event.Message
	// Usage has a cost only if the provider stated one.
	Usage event.Usage
	// Warnings are things that the owner should know, such as a reply that hit the output limit.
	Warnings []event.Warning
}

// Model makes one attempt at a reply. Retries and fallbacks are the host's. It has to be safe for concurrent use.
type Model interface {
	// Generate calls stream with each piece as it arrives, never after it has returned. It does not modify req.
	// A failure is an *Error, or the cause of ctx once ctx has ended.
	Generate(ctx context.Context, req Request, stream func(event.Delta)) (Reply, error)
}

// Sized is a Model that can find out its own context window.
type Sized interface {
	// ContextWindow returns the window in tokens, or zero if it cannot be learned now.
	ContextWindow(ctx context.Context) int
}
