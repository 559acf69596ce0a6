// Package catalog lists the model catalog for front ends, and updates it from models.dev.
package catalog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
)

type (
	// Entry is the merged facts about one model, with the source of each.
	Entry = catalog.Entry
	// Price is in US dollars for a million tokens.
	Price = catalog.Price
)

// FormatDollars renders amount with at most four decimal places.
func FormatDollars(amount float64) string { return catalog.FormatDollars(amount) }

// Catalog is the model catalog under the overrides of one config. It is for one goroutine.
type Catalog struct {
	cfg  *config.Config
	data *catalog.Catalog
}

// New returns the catalog for cfg. It does no I/O.
func New(cfg *config.Config) Catalog { return Catalog{cfg, catalog.New(cfg)} }

// GetUpdateTime returns the time of the last download, which is zero if there is none, or why that file is ignored.
func (c Catalog) GetUpdateTime() (time.Time, error) { return c.data.GetUpdateTime() }

// Describe returns the entry of a model reference. A valid reference to an unknown model is not an error.
func (c Catalog) Describe(ref string) (Entry, error) {
	route, err := c.cfg.Route(ref)
	if err != nil {
		return Entry{}, err
	}
	return c.data.Describe(route), nil
}

// Filter selects entries. Its zero value selects every model that is not deprecated.
type Filter struct {
	// Providers lists provider ids.
	Providers []string
	// Words all have to occur in the reference, in any case.
	Words []string
	// Input is an input type that the model has to accept.
	Input             string
	IncludeDeprecated bool
}

func (f Filter) matchesEntry(entry Entry) bool {
	ref := strings.ToLower(entry.Ref)
	return (f.IncludeDeprecated || !entry.Deprecated) &&
		(f.Input == "" || slices.Contains(entry.Inputs, f.Input)) &&
		!slices.ContainsFunc(f.Words, func(word string) bool { return !strings.Contains(ref, strings.ToLower(word)) })
}

// List returns the cataloged and configured models that match filter, by provider and then by name.
func (c Catalog) List(filter Filter) ([]Entry, error) {
	ids := c.cfg.ProviderIDs()
	for _, id := range filter.Providers {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("there is no provider %q; use one of: %s", id, strings.Join(ids, ", "))
		}
	}
	entries := []Entry{}
	for _, id := range ids {
		if len(filter.Providers) == 0 || slices.Contains(filter.Providers, id) {
			entries = append(entries, c.listProvider(id)...)
		}
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool { return !filter.matchesEntry(entry) }), nil
}

func (c Catalog) listProvider(id string) (entries []Entry) {
	providerRoute, err := c.cfg.Route(id + ":any")
	if err != nil { // a disabled provider, or the demo
		return nil
	}
	names := c.data.ListModelNames(providerRoute)
	for _, model := range c.cfg.Providers.Entries[id].Models {
		names = append(names, model.Name)
	}
	for _, ref := range c.cfg.NamedRoutes() {
		if name, ok := strings.CutPrefix(ref, id+":"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	defaultName := c.data.ChooseDefault(providerRoute, nil)
	for _, name := range slices.Compact(names) {
		if entry, err := c.Describe(id + ":" + name); err == nil && entry.Ref == id+":"+name {
			entry.Default = name == defaultName
			entries = append(entries, entry)
		}
	}
	return entries
}
