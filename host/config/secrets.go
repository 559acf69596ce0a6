package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/secret"
)

const (
	hidden = secret.Hidden
	// Shorter secrets are not looked for within other text: a placeholder key such as "ollama" would hide real words.
	minEmbeddedSecret = 8
)

func isCredentialVariable(name string) bool {
	if f := variableFields()[name]; f != nil {
		return f.is("secret")
	}
	return secret.IsName(name)
}

func (l *loader) addSecret(value string) {
	if value = strings.TrimSpace(value); value != "" {
		l.cfg.secrets = append(l.cfg.secrets, value)
	}
}

// addURLSecrets reports whether text is an address with a credential in it.
func (l *loader) addURLSecrets(text string) bool {
	_, secrets := splitURL(text)
	for _, secret := range secrets {
		l.addSecret(secret)
	}
	return len(secrets) > 0
}

// splitURL is credential.SplitURL for text that may be prose with an address in it, which stays as it is.
func splitURL(text string) (shown string, secrets []string) {
	if strings.ContainsAny(text, " \n") {
		return text, nil
	}
	return secret.SplitURL(text)
}

// gatherSecrets collects the secrets of a tree. If the tree is the config file, it warns of each.
func (l *loader) gatherSecrets(root *node, warn bool) {
	rootField().walk("", root, func(key string, f *field, n *node) {
		found := false
		switch {
		case f.is("secret"):
			l.addSecret(n.text)
			found = n.kind == kindString && !n.isBlank()
		case f.is("keyVariable"):
			l.addSecret(l.cfg.Getenv(strings.TrimSpace(n.text)))
		case f.is("headers") || f.kind == kindAny:
			found = l.gatherByName(key[strings.LastIndexByte(key, '.')+1:], n)
		case n.kind == kindString:
			found = l.addURLSecrets(strings.TrimSpace(n.text))
		}
		if found && warn {
			l.warn(n.at, key, "a secret is stored in the config file", secretFix(f))
		}
	})
}

func secretFix(f *field) string {
	switch {
	case f.variable != "":
		return "Move it to .env as " + f.variable + "."
	case f.key == "apiKey":
		return "Move it to .env, and name its variable in apiKeyEnv."
	}
	return "Keep this file private and out of version control."
}

// gatherByName collects from data that has no schema, where only a name tells a secret.
func (l *loader) gatherByName(name string, n *node) (found bool) {
	for _, m := range n.members {
		found = l.gatherByName(m.name, m.value) || found
	}
	for _, item := range n.items {
		found = l.gatherByName(name, item) || found
	}
	if n.kind != kindString || n.isBlank() {
		return found
	}
	// In "Bearer abc", the last word is the secret, and it may leak alone.
	parts := strings.Fields(n.text)
	last := parts[len(parts)-1]
	if !secret.IsName(name) || last[0] == '$' {
		return l.addURLSecrets(n.text)
	}
	l.addSecret(n.text)
	l.addSecret(last)
	return true
}

func (l *loader) finishSecrets() {
	for _, s := range builtins {
		for _, name := range s.keyVariables {
			l.addSecret(l.cfg.Getenv(name))
		}
	}
	// WebSearch reads these without an apiKeyEnv that names them.
	for _, name := range []string{"OLLAMA_API_KEY", braveKeyVariable, tavilyKeyVariable} {
		l.addSecret(l.cfg.Getenv(name))
	}
	for name, v := range l.cfg.env {
		if strings.HasPrefix(name, variablePrefix) && isCredentialVariable(name) {
			l.addSecret(v.value)
		}
	}
	slices.SortFunc(l.cfg.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	l.cfg.secrets = slices.Compact(l.cfg.secrets)
}

// hideKnown hides every known secret within text.
func (c *Config) hideKnown(text string) string {
	for _, secret := range c.secrets {
		if len(secret) >= minEmbeddedSecret {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return text
}
