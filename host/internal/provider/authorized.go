package provider

import (
	"context"
	"errors"
	"sync"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// authorized looks a route's credential up for each call, so that a login, logout or renewal needs no restart.
type authorized struct {
	route    config.Route
	getEntry func() catalog.Entry
	store    *auth.Store
	timeouts config.Timeouts

	mu         sync.Mutex
	credential auth.Credential
	adapter    model.Model
}

// with keeps the adapter, and what it has learnt, for as long as the credential stays the same.
func (a *authorized) with(credential auth.Credential) model.Model {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.adapter == nil || credential != a.credential {
		a.credential, a.adapter = credential, newModel(applyEntry(a.route, a.getEntry()), credential, a.timeouts)
	}
	return a.adapter
}

// Generate answers a 401 with one renewal and one more try.
func (a *authorized) Generate(ctx context.Context, req model.Request, stream func(event.Delta)) (model.Reply, error) {
	credential, lacking := a.store.Credential(ctx, a.route, "")
	if lacking != nil && a.route.KeyRequired {
		return model.Reply{}, lacking
	}
	reply, err := a.with(credential).Generate(ctx, req, stream)
	denied, ok := errors.AsType[*transport.Denied](err)
	if !ok {
		return reply, err
	}
	if failed, ok := errors.AsType[*model.Error](lacking); ok {
		failed.Message += " (HTTP 401: " + denied.Said + ")"
		return model.Reply{}, failed
	}
	renewed, failed := a.store.Credential(ctx, a.route, credential.Secret)
	switch {
	case failed != nil:
		return model.Reply{}, failed
	case renewed.Secret == credential.Secret:
		return model.Reply{}, err
	}
	return a.with(renewed).Generate(ctx, req, stream)
}

// contextWindow is zero unless the server states it. Those that do have no sign-in, so this renews none.
func (a *authorized) contextWindow(ctx context.Context) int {
	if auth.CanSignIn(a.route.Provider) {
		return 0
	}
	credential, _ := a.store.Credential(ctx, a.route, "") // most local servers need none
	if sized, ok := a.with(credential).(model.Sized); ok {
		return sized.ContextWindow(ctx)
	}
	return 0
}
