package mcp

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/secret"
)

// secretsIn returns the credentials in the value of a variable, header or option called name.
func secretsIn(name, value string) []string {
	value = strings.TrimSpace(value)
	if value == "" {
		return nil
	}
	if secret.IsName(name) {
		// In "Bearer abc" the last word may leak alone.
		parts := strings.Fields(value)
		if len(parts) == 2 {
			return []string{value, parts[1]}
		}
		return append(urlSecrets(value), value)
	}
	// An argument can carry its own name: --token=abc, API_KEY=abc, "Authorization: Bearer abc".
	if i := strings.IndexAny(value, "=:"); i > 0 && len(value) < 1<<14 && !strings.HasPrefix(value[i:], "://") && !strings.ContainsAny(value[:i], " /@") {
		return secretsIn(value[:i], value[i+1:])
	}
	return urlSecrets(value)
}

func urlSecrets(text string) []string {
	_, secrets := secret.SplitURL(text)
	return secrets
}
