package catalog

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
)

// The built-in providers that need special handling.
const (
	copilot    = "github-copilot"
	openCodeGo = "opencode-go"
	chatGPT    = "openai-codex"
)

// hasPerModelAPI reports whether the provider of route serves different models on different APIs.
func hasPerModelAPI(route config.Route) bool {
	return route.Dialect == copilot || route.Dialect == openCodeGo
}

// inferAPI returns the API of route by model family, as models.dev lists them. Catwalk has no such field.
func inferAPI(route config.Route) string {
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(route.Model), prefix) })
	}
	switch route.Dialect {
	case copilot:
		if hasPrefix("gpt-", "grok-", "mai-") && !hasPrefix("gpt-3", "gpt-4", "gpt-5-mini", "grok-code") {
			return APIResponses
		}
	case openCodeGo:
		if hasPrefix("gpt-", "grok-", "muse-") {
			return APIResponses
		}
		if hasPrefix("claude-", "qwen", "minimax-m2", "minimax-m3") && !hasPrefix("minimax-m3.") {
			return APIMessages
		}
	}
	switch route.Wire {
	case config.WireAnthropic:
		return APIMessages
	case config.WireResponses:
		return APIResponses
	}
	return string(route.Wire)
}
