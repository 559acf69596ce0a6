// Package catalog knows the price, limits and API of cloud models. It merges, in order of precedence, the config,
// the last download from models.dev, builtin.json (our corrections and additions) and the embedded catwalk catalog.
package catalog

import (
	_ "embed"
	"encoding/json/v2"
	"maps"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
)

//go:embed builtin.json
var builtinJSON []byte

// vendors are the providers whose figures stand in for those that a reseller's entry lacks.
var vendors = []string{"anthropic", "openai", "gemini", "deepseek", "xai", "moonshot"}

// Catalog loads its data at the first lookup that needs it. It is for one goroutine.
// It is large, so a long-lived caller keeps the entries that it needs and drops the catalog.
type Catalog struct {
	downloadPath string
	// snapshots is nil until loaded, and in order of precedence.
	snapshots []Snapshot
	loadErr   error
}

// New returns the catalog of the user that cfg belongs to. It does no I/O.
func New(cfg *config.Config) *Catalog { return &Catalog{downloadPath: GetDownloadPath(cfg)} }

func (c *Catalog) getSnapshots() []Snapshot {
	if c.snapshots != nil {
		return c.snapshots
	}
	var downloaded, builtin Snapshot
	downloaded, c.loadErr = readSnapshot(c.downloadPath)
	if err := json.Unmarshal(builtinJSON, &builtin, json.RejectUnknownMembers(true)); err != nil {
		panic("catalog: invalid builtin.json: " + err.Error())
	}
	downloaded.source, builtin.source = SourceModelsDev, SourceBuiltIn
	c.snapshots = []Snapshot{downloaded, builtin, loadCatwalk()}
	return c.snapshots
}

// GetUpdateTime returns the time of the last download, which is zero if there is none, or why that file is ignored.
func (c *Catalog) GetUpdateTime() (time.Time, error) {
	updatedAt := c.getSnapshots()[0].UpdatedAt
	return updatedAt, c.loadErr
}

// GetLoadError says why the downloaded file was ignored. It loads nothing, so it is nil if no lookup needed the data.
func (c *Catalog) GetLoadError() error { return c.loadErr }

// Resolve returns the facts that a call on route needs. Unlike Describe, it loads nothing
// if the config states the price and context window, and the API where that depends on the model.
func (c *Catalog) Resolve(route config.Route) Entry {
	entry := newEntry(route)
	if entry.Price != nil && entry.ContextWindow > 0 && (entry.API != "" || !hasPerModelAPI(route)) {
		entry.fillFrom(Model{API: inferAPI(route)}, SourceBuiltIn)
		return entry
	}
	return c.Describe(route)
}

// Describe returns all that is known about route. It loads nothing for a local model.
func (c *Catalog) Describe(route config.Route) Entry {
	entry := newEntry(route)
	if isCataloged(route) {
		id := c.findProviderID(route)
		c.fillEntry(&entry, id, route.Model, func(model *Model) {
			if !hasPerModelAPI(route) {
				model.API = ""
			}
		})
		if id == "" || hasPerModelAPI(route) {
			c.fillFromVendors(&entry, route)
		}
	}
	if entry.Billing == Subscription && route.Pricing == nil {
		entry.Price = nil
		delete(entry.Sources, "price")
	}
	entry.fillFrom(Model{API: inferAPI(route)}, SourceBuiltIn)
	return entry
}

func newEntry(route config.Route) Entry {
	entry := Entry{Ref: route.Ref, Billing: Metered, Sources: map[string]string{}}
	switch {
	case route.Wire == config.WireACP || route.Dialect == chatGPT:
		entry.Billing = Subscription
	case route.Local:
		entry.Billing = Local
	case route.Dialect == "openrouter":
		entry.Billing = Reported
	}
	entry.fillFrom(readConfiguredModel(route), SourceConfig)
	return entry
}

func isCataloged(route config.Route) bool {
	return !route.Local && route.Wire != config.WireACP && route.Wire != config.WireOllama
}

// fillEntry fills entry from each snapshot's record of name at provider id, after adjust has edited that record.
func (c *Catalog) fillEntry(entry *Entry, id, name string, adjust func(*Model)) {
	names := []string{name}
	for _, snapshot := range c.getSnapshots() {
		provider := snapshot.Providers[id]
		if provider != nil && provider.Aliases[name] != "" {
			names = append(names, provider.Aliases[name])
		}
	}
	for _, candidate := range names {
		for _, snapshot := range c.getSnapshots() {
			if model, ok := snapshot.Providers[id].findModel(candidate); ok {
				adjust(&model)
				entry.fillFrom(model, snapshot.source)
			}
		}
	}
}

// fillFromVendors fills the entry of a reseller or an unknown gateway from the model's own vendor.
// Only Copilot is known to charge the vendor's price.
func (c *Catalog) fillFromVendors(entry *Entry, route config.Route) {
	for _, vendor := range vendors {
		c.fillEntry(entry, vendor, route.Model, func(model *Model) {
			model.API, model.Deprecated = "", false
			if route.Dialect != copilot {
				model.Price = nil
			}
		})
	}
}

// findProviderID returns the catalog's id for the service of route, or "" for an unknown one.
func (c *Catalog) findProviderID(route config.Route) string {
	if route.Dialect == chatGPT {
		return "openai"
	}
	if route.Dialect == route.Provider {
		return route.Provider
	}
	address := normalizeURL(route.BaseURL)
	// The embedded sources come first, so that a download cannot change which service an address is.
	for _, snapshot := range slices.Backward(c.getSnapshots()) {
		for _, id := range slices.Sorted(maps.Keys(snapshot.Providers)) {
			if normalizeURL(snapshot.Providers[id].URL) == address {
				return id
			}
		}
	}
	return ""
}

// ListModelNames returns, sorted, the cataloged models of the provider that route belongs to.
func (c *Catalog) ListModelNames(route config.Route) []string {
	var names []string
	for _, provider := range c.listProviderRecords(route) {
		names = slices.AppendSeq(names, maps.Keys(provider.Models))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Catalog) listProviderRecords(route config.Route) (providers []*Provider) {
	if !isCataloged(route) {
		return nil
	}
	id := c.findProviderID(route)
	for _, snapshot := range c.getSnapshots() {
		if provider := snapshot.Providers[id]; provider != nil {
			providers = append(providers, provider)
		}
	}
	return providers
}
