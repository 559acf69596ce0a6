package tui

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/catalog"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
)

// addCatalogItems gives each of items its price, and appends the other cataloged models of their providers.
// It returns items unchanged if the config does not load.
func (s *session) addCatalogItems(items []dialog.Item) []dialog.Item {
	options := s.config
	options.Path = s.info.ConfigPath
	cfg, err := config.Load(options)
	if err != nil {
		return items
	}
	models := catalog.New(cfg)
	var providers []string
	for i, item := range items {
		entry, err := models.Describe(item.Value)
		if err != nil || entry.IsFlatRate() && entry.ContextWindow == 0 {
			continue
		}
		items[i].Detail = entry.FormatPrice()
		if provider, _, _ := strings.Cut(entry.Ref, ":"); !slices.Contains(providers, provider) {
			providers = append(providers, provider)
		}
	}
	for _, provider := range providers {
		entries, _ := models.List(catalog.Filter{Providers: []string{provider}}) // provider has just resolved
		// Backward order puts the higher versions of a family first.
		for _, entry := range slices.Backward(entries) {
			if !slices.ContainsFunc(items, func(item dialog.Item) bool { return item.Value == entry.Ref }) {
				items = append(items, dialog.Item{Value: entry.Ref, Label: entry.Ref, Detail: entry.FormatPrice()})
			}
		}
	}
	return items
}

// formatPriceUnit returns a title suffix that explains the prices in items, or "" if they have none.
func formatPriceUnit(items []dialog.Item) string {
	if slices.ContainsFunc(items, func(item dialog.Item) bool { return strings.HasPrefix(item.Detail, "$") }) {
		return " · price of a million tokens in/out"
	}
	return ""
}
