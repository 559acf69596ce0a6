// Package openaichat speaks OpenAI's Chat Completions and its dialects.
package openaichat

import (
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// New returns the model at an endpoint. It does no I/O. The models of llama.cpp and LM Studio are model.Sized.
func New(e transport.Endpoint) model.Model {
	switch e.Dialect {
	case transport.LlamaCpp:
		return newLocal(e, llamaFacts)
	case transport.LMStudio:
		return newLocal(e, lmStudioFacts)
	}
	return transport.New(e, exchange)
}

func exchange(a *transport.Attempt) error {
	d := &decoder{Attempt: a}
	if err := a.Post("/chat/completions", newRequest(a), d); err != nil {
		return err
	}
	return d.finish()
}
