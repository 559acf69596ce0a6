package scaffold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/trust"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/secret"
)

const (
	cloudPatience = 90 * time.Second
	localPatience = 240 * time.Second
)

// Check is one real call with no tools, which proves that a route answers.
type Check struct {
	Ref, Effort string
	// Patience is how long the call may take.
	Patience time.Duration

	cfg   *config.Config
	route config.Route
}

// checksOf leaves out the demo, which proves nothing.
func checksOf(cfg *config.Config) (checks []Check) {
	for _, entry := range append([]config.Fallback{{Model: cfg.Runtime.Model, Effort: cfg.Runtime.Effort}}, cfg.Runtime.Fallbacks...) {
		route, err := cfg.Route(entry.Model)
		check := Check{route.Ref, entry.Effort, cloudPatience, cfg, route}
		if route.Local {
			check.Patience = localPatience
		}
		if err == nil && route.Wire != config.WireDemo && !slices.ContainsFunc(checks, check.SameAs) {
			checks = append(checks, check)
		}
	}
	return checks
}

// SameAs reports whether two checks call the same model, at the same address, with the same key and effort.
func (c Check) SameAs(other Check) bool {
	return c.Ref == other.Ref && c.Effort == other.Effort && c.route.BaseURL == other.route.BaseURL && c.route.APIKey == other.route.APIKey
}

// Run makes the call once, with no retry and no fallback. Its error holds no secret.
func (c Check) Run(ctx context.Context) error {
	if err := trust.CheckRoute(c.cfg, c.route); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Patience, fmt.Errorf("%s did not answer within %.0f s", c.Ref, c.Patience.Seconds()))
	defer cancel()
	alone := *c.cfg
	alone.Runtime.Model, alone.Runtime.Effort, alone.Runtime.Fallbacks, alone.Runtime.Retry.PrimaryAttempts = c.Ref, c.Effort, nil, 1
	redactor := secret.NewRedactor(alone.Secrets())
	chain, err := provider.NewRoutes(&alone, redactor).Chain("", "")
	if err != nil {
		return err
	}
	request := model.Request{Messages: []event.Message{{Role: event.User, Text: "This is a connection test. Reply with the one word: ready"}}}
	answer, err := chain.Generate(ctx, request, provider.Observer{Stream: func(event.Delta) {}, Failed: func(event.ModelFailed) error { return nil }})
	switch {
	case err != nil:
		return errors.New(redactor.Text(err.Error()))
	case len(answer.Message.ToolCalls) > 0:
		return errors.New(c.Ref + " called a tool, though it was offered none")
	case strings.TrimSpace(answer.Message.Text) == "":
		return errors.New(c.Ref + " gave an empty reply")
	}
	return nil
}
