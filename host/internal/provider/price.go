package provider

import (
	"cmp"
	"fmt"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
	"github.com/mono-agent/mono-agent/host/model"
)

// unpriced is the error kind of a route that CheckPrice refuses.
const unpriced model.ErrorKind = "unpriced"

// CheckPrice returns an error if cfg has a dollar budget that could not count the calls on route. It loads models only under such a budget.
func CheckPrice(cfg *config.Config, models *catalog.Catalog, route config.Route) error {
	if cfg.Budget.DailyUSD == 0 {
		return nil
	}
	return requirePrice(route, models.Resolve(route))
}

func requirePrice(route config.Route, entry catalog.Entry) error {
	if !entry.IsUnpriced() {
		return nil
	}
	return &model.Error{Kind: unpriced, Message: fmt.Sprintf(
		"%s is refused because it has no known price, so budget.dailyUsd could not limit it; run `mono-agent models update`, "+
			`or add {"name": %q, "pricing": {"input_per_million": ..., "output_per_million": ...}} to providers.%s.models`,
		route.Ref, route.Model, route.Provider)}
}

// computeCost prefers the cost that the provider stated in usage. price may be nil.
func computeCost(price *catalog.Price, usage event.Usage) float64 {
	if usage.CostUSD > 0 || price == nil {
		return usage.CostUSD
	}
	rates := *price
	for _, tier := range price.Tiers {
		if usage.InputTokens > tier.AboveTokens {
			rates = tier.Price
		}
	}
	uncached := max(0, usage.InputTokens-usage.CacheReadTokens-usage.CacheWriteTokens)
	return (float64(uncached)*rates.Input +
		float64(usage.CacheReadTokens)*cmp.Or(rates.CacheRead, rates.Input) +
		float64(usage.CacheWriteTokens)*cmp.Or(rates.CacheWrite, rates.Input) +
		float64(usage.OutputTokens)*rates.Output) / 1e6
}
