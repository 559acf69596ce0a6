package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
	"github.com/mono-agent/mono-agent/host/internal/provider/discover"
)

// DemoModel is the scripted route that needs no model.
const DemoModel = "demo:tour"

// SuggestedLocalModel is what to download when Ollama has nothing yet.
const SuggestedLocalModel = "ollama:qwen3:8b"

// Model is a model that a provider lists.
type Model struct {
	Ref string
	// Bytes is zero if it is not known.
	Bytes                  int64
	Chats, Embeds, NoTools bool
	// Price is rendered text, such as "$2/$10". It is empty for a local model with no configured price.
	Price      string
	Deprecated bool
}

// Source is a provider and what it has.
type Source struct {
	Provider, Address string
	Local             bool
	// Credential says where the key or sign-in comes from. It is empty if there is none.
	Credential string
	// Models starts with the one to suggest.
	Models []Model
	// Err says why the provider gave no list.
	Err error
}

// Discover asks every local server, and every cloud provider that has a credential, for its models.
// Local servers come first. A cloud provider with no credential is listed, and is not contacted.
func (c Choices) Discover(ctx context.Context, localOnly bool) []Source {
	return c.sources(ctx, func(route config.Route) bool { return route.Local || !localOnly })
}

func (c Choices) sources(ctx context.Context, contact func(config.Route) bool) []Source {
	cfg, err := c.alone(DemoModel).Config()
	if err != nil {
		return nil
	}
	ids := slices.Concat(slices.Sorted(maps.Keys(c.Servers)), cfg.ProviderIDs())
	sources := make([]Source, len(ids))
	var wait sync.WaitGroup
	for i, id := range ids {
		if slices.Index(ids, id) == i {
			wait.Go(func() { sources[i] = c.source(ctx, id, contact) })
		}
	}
	wait.Wait()
	var local, cloud []Source
	for _, source := range sources {
		if source.Local {
			local = append(local, source)
		} else if source.Provider != "" {
			cloud = append(cloud, source)
		}
	}
	return append(local, cloud...)
}

// source is empty for a provider that cannot be used.
func (c Choices) source(ctx context.Context, id string, contact func(config.Route) bool) Source {
	cfg, err := c.alone(id + ":any").Config()
	if err != nil {
		return Source{}
	}
	route, _ := cfg.Route(id + ":any") // it has just loaded
	store, source := auth.Open(cfg), Source{Provider: id, Address: route.BaseURL, Local: route.Local}
	if status := store.Status(route); status.Source != auth.None && status.Problem == "" {
		source.Credential = status.Origin()
	} else if !route.Local {
		return source
	}
	var listed []discover.Model
	if contact(route) {
		listed, source.Err = discover.Describe(ctx, withCredential(ctx, store, route))
	}
	if !errors.Is(source.Err, discover.ErrKeyRefused) {
		source.Models = describeModels(cfg, route, listed)
	}
	return source
}

// describeModels adds the catalog's facts to the list of the provider that route belongs to, and puts its default first.
// If listed is empty, the catalog's default stands in for it.
func describeModels(cfg *config.Config, route config.Route, listed []discover.Model) (models []Model) {
	modelCatalog := catalog.New(cfg)
	var chatNames []string
	for _, m := range listed {
		if m.Chats {
			chatNames = append(chatNames, m.Name)
		}
	}
	defaultName := modelCatalog.ChooseDefault(route, chatNames)
	if len(listed) == 0 && defaultName != "" {
		listed = []discover.Model{{Name: defaultName, Chats: true}}
	}
	for _, m := range listed {
		modelRoute, err := cfg.Route(route.Provider + ":" + m.Name)
		if err != nil {
			continue
		}
		entry := modelCatalog.Describe(modelRoute)
		model := Model{Ref: entry.Ref, Bytes: m.Bytes, Chats: m.Chats, Embeds: m.Embeds, Deprecated: entry.Deprecated}
		model.NoTools = m.NoTools || entry.Tools != nil && !*entry.Tools
		if !route.Local || entry.Price != nil {
			model.Price = entry.FormatPrice()
		}
		models = append(models, model)
	}
	rank := func(m Model) int {
		return slices.Index([]bool{m.Ref == route.Provider+":"+defaultName, !m.NoTools && !m.Deprecated, !m.Deprecated, true}, true)
	}
	slices.SortStableFunc(models, func(a, b Model) int { return cmp.Compare(rank(a), rank(b)) })
	return models
}

func withCredential(ctx context.Context, store *auth.Store, route config.Route) config.Route {
	credential, _ := store.Credential(ctx, route, "") // most local servers need none
	route.APIKey = credential.Secret
	return route
}

// FindModel returns a model that is at hand, and where it was found: on a local server or, unless localOnly,
// by a credential. It contacts no cloud provider, and returns empty strings when there is no model.
func (c Choices) FindModel(ctx context.Context, localOnly bool) (ref, where string) {
	for _, source := range c.sources(ctx, func(route config.Route) bool { return route.Local }) {
		switch at := slices.IndexFunc(source.Models, func(m Model) bool { return m.Chats }); {
		case at < 0:
		case source.Local:
			return source.Models[at].Ref, "the server at " + source.Address
		case !localOnly:
			return source.Models[at].Ref, source.Credential
		}
	}
	return "", ""
}

// ConfirmDefaultModel asks the cloud provider of ref, a result of FindModel, for its list, and returns the default among
// the models on it. It returns ref for a local server, and if the provider gives no list.
func (c Choices) ConfirmDefaultModel(ctx context.Context, ref string) string {
	route, err := c.route(ref)
	if err != nil || route.Local {
		return ref
	}
	source := c.source(ctx, route.Provider, func(config.Route) bool { return true })
	if index := slices.IndexFunc(source.Models, func(m Model) bool { return m.Chats && !m.Deprecated }); index >= 0 {
		return source.Models[index].Ref
	}
	return ref
}

// CheckModel says why a reference cannot be chosen.
func (c Choices) CheckModel(ref string) error {
	_, err := c.route(ref)
	return err
}

// reach is route with its credential.
func (c Choices) reach(ctx context.Context, ref string) (config.Route, error) {
	cfg, err := c.alone(ref).Config()
	if err != nil {
		return config.Route{}, err
	}
	route, err := cfg.Route(ref)
	return withCredential(ctx, auth.Open(cfg), route), err
}

// Pull has Ollama download a model, and reports the bytes as they come.
func (c Choices) Pull(ctx context.Context, ref string, progress func(done, total int64)) error {
	route, err := c.reach(ctx, ref)
	if err == nil {
		err = discover.Pull(ctx, route, progress)
	}
	if err != nil {
		return fmt.Errorf("%s was not downloaded: %w", ref, err)
	}
	return nil
}

// ProbeEmbeddings proves an embedding model with one request, and measures its dimension.
func (c Choices) ProbeEmbeddings(ctx context.Context, ref string) (Embeddings, error) {
	route, err := c.reach(ctx, ref)
	if err != nil {
		return Embeddings{}, err
	}
	if !CanEmbed(route.Provider) {
		return Embeddings{}, errors.New("embeddings come from ollama, lmstudio or openai")
	}
	dim, err := discover.Dimension(ctx, route)
	if err != nil {
		return Embeddings{}, fmt.Errorf("%s was asked at %s, but %w", ref, route.BaseURL, err)
	}
	return Embeddings{route.Ref, dim}, nil
}

// CanEmbed reports whether memory can take its embeddings from a provider.
func CanEmbed(provider string) bool {
	return slices.Contains([]string{"ollama", "lmstudio", "openai"}, provider)
}
