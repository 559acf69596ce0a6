package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
)

// minReplyTokens is the least max_tokens that is requested on the Messages API, unless the model's output limit is lower.
const minReplyTokens = 64_000

// applyEntry returns route with the API and capabilities of its catalog entry, in which the config has precedence.
func applyEntry(route config.Route, entry catalog.Entry) config.Route {
	route = switchAPI(route, entry.API)
	capabilities := &route.Capabilities
	capabilities.Temperature = entry.Temperature
	if capabilities.ReasoningMode == "" {
		capabilities.Reasoning = entry.Reasoning
		if acceptsCatalogEfforts(route, entry) {
			capabilities.ReasoningLevels = entry.Efforts
		}
	}
	// An image is still sent to a model that is listed as taking them, since its server may refuse it all the same.
	if len(entry.Inputs) > 0 && !slices.Contains(entry.Inputs, "image") {
		capabilities.Vision = new(false)
	}
	// Messages requires max_tokens, and some servers count it against the context window.
	if route.Wire == config.WireAnthropic && capabilities.MaxTokens == 0 {
		capabilities.MaxTokens = min(entry.OutputLimit, max(minReplyTokens, entry.ContextWindow/4))
	}
	return route
}

// acceptsCatalogEfforts is false where the Messages adapter turns an effort into a thinking budget, and so has its own levels.
// Every Claude with adaptive thinking has the level max.
func acceptsCatalogEfforts(route config.Route, entry catalog.Entry) bool {
	return route.Wire != config.WireAnthropic || strings.Contains(route.Model, "claude") && slices.Contains(entry.Efforts, "max")
}

// switchAPI moves route to another API of the same server.
func switchAPI(route config.Route, api string) config.Route {
	protocols := map[string]config.Wire{catalog.APIChat: config.WireChat, catalog.APIResponses: config.WireResponses, catalog.APIMessages: config.WireAnthropic}
	target := cmp.Or(protocols[api], route.Wire)
	switch {
	case target == route.Wire || !slices.Contains([]config.Wire{config.WireChat, config.WireResponses, config.WireAnthropic}, route.Wire):
		return route
	case target == config.WireAnthropic:
		route.BaseURL = strings.TrimSuffix(route.BaseURL, "/v1")
	case route.Wire == config.WireAnthropic:
		route.BaseURL += "/v1"
	}
	route.Wire = target
	return route
}
