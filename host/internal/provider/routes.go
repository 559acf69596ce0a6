// Package provider turns model references into callable routes, and retries and falls back between them.
package provider

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/acp"
	"github.com/mono-agent/mono-agent/host/internal/provider/anthropic"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
	"github.com/mono-agent/mono-agent/host/internal/provider/demo"
	"github.com/mono-agent/mono-agent/host/internal/provider/ollama"
	"github.com/mono-agent/mono-agent/host/internal/provider/openaichat"
	"github.com/mono-agent/mono-agent/host/internal/provider/openairesponses"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/secret"
)

const (
	// maxKeptRoutes bounds the routes that requests can add by naming other models.
	maxKeptRoutes = 64

	// A local model may have to load, and read a long prompt on a CPU, before its first token.
	localFirstToken = 15 * time.Minute
	cloudFirstToken = 2 * time.Minute

	// These apply to a model whose window neither the config, its server nor the catalog states.
	assumedLocalWindow = 32_768
	assumedCloudWindow = 128_000

	codexBackend = "https://chatgpt.com/backend-api/codex"
)

// Routes keeps one adapter for each model in use, so that what an adapter learns about its server lasts.
type Routes struct {
	cfg      *config.Config
	store    *auth.Store
	redactor secret.Redactor

	mu   sync.Mutex
	kept map[string]*route
}

// NewRoutes reads the credential file, and from then on teaches redactor every secret that appears in it.
func NewRoutes(cfg *config.Config, redactor secret.Redactor) *Routes {
	return &Routes{cfg: cfg, store: auth.OpenRedacted(cfg, redactor.Learn), redactor: redactor, kept: map[string]*route{}}
}

type route struct {
	config.Route
	// One of the two is set.
	model *authorized
	agent *acp.Agent
	// getEntry reads the catalog at its first call, which keeps that out of launch.
	getEntry func() catalog.Entry
}

func (r *Routes) find(ref string) (*route, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found := r.kept[ref]; found != nil {
		return found, nil
	}
	resolved, err := r.cfg.Route(ref)
	if err != nil {
		return nil, err
	}
	found := &route{Route: resolved, getEntry: sync.OnceValue(func() catalog.Entry { return catalog.New(r.cfg).Resolve(resolved) })}
	if resolved.Wire == config.WireACP {
		found.agent = r.newAgent(resolved)
	} else {
		found.model = &authorized{route: resolved, getEntry: found.getEntry, store: r.store, timeouts: r.cfg.Runtime.Timeouts}
	}
	if len(r.kept) < maxKeptRoutes {
		r.kept[ref] = found
	}
	return found, nil
}

// Unusable says why a call on a route is bound to fail just now, or returns nil. It uses no network.
func Unusable(store *auth.Store, route config.Route) error {
	if route.Wire == config.WireACP {
		return refusalOf(route)
	}
	if status := store.Status(route); !status.Ready {
		return &model.Error{Kind: model.Unauthorized, Message: route.Ref + " " + status.Problem}
	}
	return nil
}

func newModel(route config.Route, credential auth.Credential, timeouts config.Timeouts) model.Model {
	can := route.Capabilities
	firstToken := cloudFirstToken
	if route.Local {
		firstToken = localFirstToken
	}
	endpoint := transport.Endpoint{
		Route: route.Ref, Model: route.Model, Dialect: route.Dialect, BaseURL: route.BaseURL,
		APIKey: credential.Secret, APIKeyEnv: route.APIKeyEnv, CodexAccount: credential.CodexAccount,
		ContextWindow: can.ContextWindow, NumCtx: can.NumCtx, MaxTokens: can.MaxTokens,
		ToolUse: can.ToolUse, Vision: can.Vision, Reasoning: can.Reasoning, ReasoningMode: can.ReasoningMode, ReasoningLevels: can.ReasoningLevels,
		Temperature: can.Temperature,
		FirstToken:  cmp.Or(millis(timeouts.FirstTokenMs), firstToken), Idle: millis(timeouts.IdleMs),
	}
	if credential.Source == auth.StoredKey || credential.Source == auth.SignIn {
		endpoint.APIKeyEnv = "the account, or run `mono-agent auth login " + route.Provider + "` again"
	}
	if credential.CodexAccount != "" && !route.CustomURL {
		endpoint.BaseURL = codexBackend
	}
	switch route.Wire {
	case config.WireOllama:
		return ollama.New(endpoint)
	case config.WireAnthropic:
		return anthropic.New(endpoint)
	case config.WireResponses:
		return openairesponses.New(endpoint)
	case config.WireOwn:
		return route.Own
	case config.WireDemo:
		return demo.Tour{}
	default:
		return openaichat.New(endpoint)
	}
}

// Window is a route's context window in tokens.
type Window struct {
	Tokens int
	// Assumed is set when neither the config, the server nor the catalog states the window.
	Assumed bool
}

func (r *route) window(ctx context.Context) Window {
	tokens := cmp.Or(r.Capabilities.NumCtx, r.Capabilities.ContextWindow)
	if r.model != nil {
		if served := r.model.contextWindow(ctx); served > 0 {
			tokens = min(served, cmp.Or(tokens, served))
		}
	}
	if tokens == 0 {
		entry := r.getEntry()
		tokens = cmp.Or(entry.InputLimit, entry.ContextWindow)
	}
	switch {
	case tokens > 0:
		return Window{Tokens: tokens}
	case r.Local:
		return Window{Tokens: assumedLocalWindow, Assumed: true}
	}
	return Window{Tokens: assumedCloudWindow, Assumed: true}
}

func millis(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }
