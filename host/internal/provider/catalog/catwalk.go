package catalog

import (
	"slices"
	"strings"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// loadCatwalk converts the embedded catalog, and leaves out the figures that its generators only guess.
func loadCatwalk() Snapshot {
	snapshot := Snapshot{Providers: map[string]*Provider{}, source: SourceCatwalk}
	for _, source := range embedded.GetAll() {
		id := string(source.ID)
		if source.ID == catwalk.InferenceProviderCopilot {
			id = copilot
		}
		provider := &Provider{
			URL: source.APIEndpoint, Defaults: []string{source.DefaultLargeModelID, source.DefaultSmallModelID},
			Models: make(map[string]Model, len(source.Models)),
		}
		for _, m := range source.Models {
			model := Model{
				Price: convertPrice(m), ContextWindow: int(m.ContextWindow), OutputLimit: int(m.DefaultMaxTokens),
				Inputs: listInputs(m.SupportsImages), Efforts: convertEfforts(source.ID, m),
			}
			if source.Type == catwalk.TypeOpenRouter || source.Type == catwalk.TypeVercel {
				model.OutputLimit = 0 // a fraction of the real limit
			}
			provider.Models[m.ID] = model
		}
		snapshot.Providers[id] = provider
	}
	return snapshot
}

// convertPrice returns nil for an unknown price, which catwalk writes as zero.
func convertPrice(m catwalk.Model) *Price {
	if m.CostPer1MIn <= 0 && m.CostPer1MOut <= 0 && !strings.HasSuffix(m.ID, "free") {
		return nil
	}
	price := &Price{Input: m.CostPer1MIn, Output: m.CostPer1MOut}
	// InCached is documented as the write price and OutCached as the read price, but several providers
	// have the read price in InCached. A write never costs less than plain input, and a read never more.
	for _, cached := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if cached > 0 && cached < m.CostPer1MIn {
			price.CacheRead = cached
		}
	}
	if m.CostPer1MInCached > m.CostPer1MIn {
		price.CacheWrite = m.CostPer1MInCached
	}
	return price
}

// convertEfforts returns nil where the adapters' own rules are more accurate than catwalk's list.
func convertEfforts(provider catwalk.InferenceProvider, m catwalk.Model) []string {
	levels := m.ReasoningLevels
	switch {
	case provider == catwalk.InferenceProviderGemini:
		return levels
	case !slices.Contains(levels, "max"):
		// Mostly the generators' placeholder of low, medium and high, and never with "none".
		return nil
	case strings.Contains(m.ID, "deepseek"), strings.HasPrefix(m.ID, "claude") && strings.Contains(m.ID, "-4-"):
		// These turn reasoning off with a switch, which catwalk does not list.
		return slices.Compact(slices.Concat([]string{"none"}, levels))
	}
	return levels
}
