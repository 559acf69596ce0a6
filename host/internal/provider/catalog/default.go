package catalog

import (
	"cmp"
	"math"
	"slices"

	"github.com/mono-agent/mono-agent/host/config"
)

// ChooseDefault returns the default model of the provider that route belongs to, or "" if it has none.
// available is the provider's own list of chat models. If it is nil, the catalog's list stands in for it.
// When no default is available, the result is the current model that is closest to the first default in price.
func (c *Catalog) ChooseDefault(route config.Route, available []string) string {
	var defaults []string
	for _, provider := range c.listProviderRecords(route) {
		defaults = append(defaults, provider.Defaults...)
	}
	if len(defaults) == 0 {
		return ""
	}
	if available == nil {
		available = c.ListModelNames(route)
	}
	describeModel := func(name string) Entry {
		return c.Describe(config.Route{Provider: route.Provider, Dialect: route.Dialect, Wire: route.Wire, BaseURL: route.BaseURL, Model: name})
	}
	for _, name := range defaults {
		index := slices.Index(available, name)
		if index < 0 {
			index = slices.IndexFunc(available, func(candidate string) bool { return normalizeName(candidate) == normalizeName(name) })
		}
		if index >= 0 && !describeModel(name).Deprecated {
			return available[index]
		}
	}
	reference := describeModel(defaults[0]).Price
	best, bestDistance := "", 0.0
	for _, name := range available {
		entry := describeModel(name)
		if entry.Deprecated || entry.Tools != nil && !*entry.Tools {
			continue
		}
		if distance := measurePriceDistance(entry.Price, reference); best == "" || distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

// measurePriceDistance compares two prices by their ratio. An unknown price is infinitely far from any.
func measurePriceDistance(price, reference *Price) float64 {
	if price == nil {
		return math.Inf(1)
	}
	const floor = 0.01 // keeps the ratio of a free model finite
	reference = cmp.Or(reference, price)
	return math.Abs(math.Log((price.Input + price.Output + floor) / (reference.Input + reference.Output + floor)))
}
