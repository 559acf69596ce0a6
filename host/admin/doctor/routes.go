package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/internal/provider/discover"
)

func (e examination) routes(ctx context.Context) Section {
	section := newSection("routes", "Models")
	refs := []string{e.cfg.Runtime.Model}
	for _, fallback := range e.cfg.Runtime.Fallbacks {
		refs = append(refs, fallback.Model)
	}
	store := auth.Open(e.cfg)
	if warning, err := store.Check(); err != nil {
		section.warn("%v", err)
	} else if warning != "" {
		section.warn("%s", warning)
	}
	statuses, details := make([]Status, len(refs)), make([]string, len(refs))
	var probes sync.WaitGroup
	for i, ref := range refs {
		route, err := e.cfg.Route(ref)
		if err != nil {
			statuses[i], details[i] = Error, "is not valid: "+err.Error()
			continue
		}
		probes.Go(func() { statuses[i], details[i] = e.route(ctx, store, route) })
	}
	probes.Wait()
	for i, ref := range refs {
		section.add(statuses[i], "%s %s", ref, strings.TrimPrefix(details[i], ref+" "))
	}
	e.checkCatalog(&section)
	e.outsideAgents(&section, refs)
	return section
}

func (e examination) route(ctx context.Context, store *auth.Store, route config.Route) (Status, string) {
	credential := store.Status(route)
	switch err := provider.Unusable(store, route); {
	case route.Wire == config.WireACP && err != nil:
		return Error, err.Error()
	case route.Wire == config.WireACP:
		return e.agent(route)
	case err != nil:
		return Waiting, err.Error()
	case route.Wire == config.WireDemo:
		return OK, "is a scripted demo, not an AI; set runtime.model to use a real model"
	case !route.Local && credential.Problem == "" && credential.Source != auth.None:
		return OK, "is set up, and was not tried; it uses " + credential.Origin()
	case e.offline || !route.Local || (route.Wire != config.WireOllama && route.Wire != config.WireChat):
		return OK, "is set up, and was not tried"
	}
	stored, _ := store.Credential(ctx, route, "") // most local servers need none
	route.APIKey = stored.Secret
	names, err := discover.Models(ctx, route)
	switch {
	case err != nil:
		return Waiting, fmt.Sprintf("is expected at %s, but %v; start the server, or correct providers.%s.baseUrl", route.BaseURL, err, route.Provider)
	case slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, strings.TrimSuffix(route.Model, ":latest")) }):
		return OK, "is listed by " + route.BaseURL
	case route.Wire == config.WireOllama:
		return Waiting, fmt.Sprintf("is not on the server at %s; run: ollama pull %s", route.BaseURL, route.Model)
	}
	return OK, "is not listed by " + route.BaseURL + ", which answers; some servers take any name"
}
