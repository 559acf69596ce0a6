package transport

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
)

// maxResends bounds how often one Generate reshapes a request that the server refused.
const maxResends = 6

// Exchange sends an attempt's request in one wire format and feeds the reply back into the attempt.
type Exchange func(*Attempt) error

// Model is a model.Model over an Exchange. It fits each request to what the server takes, and learns that from its refusals.
type Model struct {
	endpoint Endpoint
	exchange Exchange
	schemas  schemaCache
	// expectsImplicitReasoning is set while the model's replies start with reasoning that has no opening tag.
	expectsImplicitReasoning atomic.Bool

	mu      sync.Mutex
	learned limits
	warned  map[event.Warning]bool
}

// New returns the model that exchange reaches at an endpoint.
func New(e Endpoint, exchange Exchange) *Model {
	e.APIKey = strings.TrimSpace(e.APIKey)
	e.BaseURL = strings.TrimRight(e.BaseURL, "/")
	m := &Model{
		endpoint: e,
		exchange: exchange,
		learned:  limits{noTools: isFalse(e.ToolUse), noVision: isFalse(e.Vision)},
		warned:   map[event.Warning]bool{},
	}
	m.expectsImplicitReasoning.Store(hasImplicitReasoningName(e.Model))
	return m
}

func isFalse(known *bool) bool { return known != nil && !*known }

// Generate implements model.Model.
func (m *Model) Generate(ctx context.Context, req model.Request, stream func(event.Delta)) (model.Reply, error) {
	m.mu.Lock()
	fit := fitting{limits: m.learned}
	m.mu.Unlock()

	for resends := 0; ; resends++ {
		a := &Attempt{Endpoint: m.endpoint, fit: fit, stream: stream}
		reply, err := m.try(ctx, a, req)
		if err == nil {
			reply.Warnings = append(m.remember(a.fit, resends > 0), reply.Warnings...)
			return reply, nil
		}
		if ctx.Err() != nil {
			return model.Reply{}, context.Cause(ctx)
		}
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			if failed, ok := errors.AsType[*model.Error](err); ok {
				failed.Usage = a.Usage
			}
			return model.Reply{}, err
		}
		if a.received > 0 || resends == maxResends || !fit.repair(a, refused) {
			return model.Reply{}, refused.asError(a)
		}
	}
}

func (m *Model) try(ctx context.Context, a *Attempt, req model.Request) (model.Reply, error) {
	if err := a.adapt(req, &m.schemas); err != nil {
		return model.Reply{}, err
	}
	a.filter.Tools = a.Request.Tools
	a.filter.UserText = getLastUserText(req.Messages)
	a.filter.DeferText = m.expectsImplicitReasoning.Load()
	defer a.startTimeout(ctx)()
	err := m.exchange(a)
	// Budgets add these up, so none may be negative or large enough to overflow.
	for _, count := range []*int{&a.Usage.InputTokens, &a.Usage.OutputTokens, &a.Usage.CacheReadTokens, &a.Usage.CacheWriteTokens} {
		*count = min(max(*count, 0), math.MaxInt32)
	}
	if err != nil {
		return model.Reply{}, err
	}
	reply, err := a.finish()
	if a.filtered.HasImplicitReasoning || a.filtered.Text != "" {
		m.expectsImplicitReasoning.Store(a.filtered.HasImplicitReasoning)
	}
	return reply, err
}

// remember keeps the limits that led to an answer, since only an answer proves that a refusal was read rightly.
// It returns the notes that this route has not given yet.
func (m *Model) remember(fit fitting, changed bool) []event.Warning {
	m.mu.Lock()
	defer m.mu.Unlock()
	if changed {
		m.learned = m.learned.plus(fit.limits)
	}
	return slices.DeleteFunc(fit.notes, func(w event.Warning) bool {
		told := m.warned[w]
		m.warned[w] = true
		return told
	})
}
