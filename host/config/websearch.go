package config

import "cmp"

// The default key variables of the search backends.
const (
	braveKeyVariable  = "BRAVE_API_KEY"
	tavilyKeyVariable = "TAVILY_API_KEY"
)

// KeyVariable returns the environment variable that holds the API key of the backend "brave" or "tavily".
// It returns "" for any other backend.
func (s WebSearch) KeyVariable(backend string) string {
	switch backend {
	case "brave":
		return cmp.Or(s.Brave.APIKeyEnv, braveKeyVariable)
	case "tavily":
		return cmp.Or(s.Tavily.APIKeyEnv, tavilyKeyVariable)
	}
	return ""
}
