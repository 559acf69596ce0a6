package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// modelUse is a key that holds a model reference.
type modelUse struct {
	key string
	ref *string
}

// resolveModels makes every reference canonical.
func (l *loader) resolveModels() {
	for _, use := range l.models {
		route, m := l.cfg.route(*use.ref)
		switch {
		case m != nil:
			l.fail(use.key, m.message, m.fix)
			continue
		case route.Wire == WireDemo && strings.HasPrefix(use.key, "runtime.fallbacks"):
			l.fail(use.key, "the scripted demo cannot stand in for a real model", "Remove this fallback.")
		case l.cfg.modernRef(*use.ref) != *use.ref:
			l.warn(l.originOf(use.key), use.key, fmt.Sprintf("%q is an old spelling", *use.ref), fmt.Sprintf("Write %q.", route.Ref))
		}
		*use.ref = route.Ref
		l.cfg.modelRefs = append(l.cfg.modelRefs, route.Ref)
	}
	l.models = nil
}

func (l *loader) checkProviders() {
	for _, id := range slices.Sorted(maps.Keys(l.cfg.Providers.Entries)) {
		key, entry := "providers."+id, l.cfg.Providers.Entries[id]
		switch svc := serviceFor(id, entry); {
		case !validProviderID(id):
			l.fail(key, "this is not a provider id", "Start with a letter or digit, and use only those and . _ -.")
		case id == "demo":
			l.fail(key, "this id belongs to the scripted demo", "Give the provider another id.")
		case !entry.Enabled:
		case svc.wire == "":
			l.fail(key+".type", "a provider that is not built in needs a type", typeHint(id))
		case svc.wire != WireACP && svc.baseURL == "" && entry.BaseURL == "":
			l.fail(key+".baseUrl", "this type of provider needs a baseUrl", `Add the server's address, such as "http://localhost:8000".`)
		default:
			l.checkBaseURL(key, entry.BaseURL, entry.TrustPublicURL)
		}
		l.checkModelNames(key+".models", entry.Models)
		l.checkAgents(key, entry, serviceFor(id, entry).wire)
	}
	ollama := l.cfg.Tools.Web.Search.Ollama
	// Ollama's own hosted search needs no further say-so.
	l.checkBaseURL("tools.web.search.ollama", ollama.BaseURL, ollama.TrustPublicURL || hostOf(ollama.BaseURL) == "ollama.com")
}

func typeHint(id string) string {
	known := findField(rootField().fields, "providers").currentKeys()
	for _, s := range builtins {
		known = append(known, s.id)
	}
	if near := nearest(id, known); near != "" {
		return fmt.Sprintf(`Did you mean providers.%s? If not, add "type": "openai_compat".`, near)
	}
	return `Add "type": "openai_compat", or the API that the server speaks.`
}

// checkBaseURL keeps prompts and keys from reaching the internet by accident, or in the clear.
func (l *loader) checkBaseURL(block, address string, trusted bool) {
	key := block + ".baseUrl"
	switch {
	case address == "":
	case strings.ContainsAny(address, "?#"):
		l.fail(key, "a base address cannot have a query or fragment", "Remove everything from the ? or # on. A key belongs in apiKeyEnv.")
	case isPrivate(address):
	case !strings.HasPrefix(strings.ToLower(address), "https:"):
		l.fail(key, hostOf(address)+" is not known to be private, and the address is not HTTPS", `Use the server's private IP address, or https:// with "trustPublicUrl": true.`)
	case !trusted:
		l.fail(key, "prompts would go to the public host "+hostOf(address), `If that is intended, add "trustPublicUrl": true beside it.`)
	}
}

func (l *loader) checkModelNames(key string, models []ProviderModel) {
	owner := map[string]int{}
	for i, model := range models {
		for _, name := range []string{model.Name, model.Alias} {
			if first, taken := owner[name]; taken && first != i && name != "" {
				l.fail(indexed(key, i), fmt.Sprintf("%q already names %s", name, indexed(key, first)), "Merge the two, or change one.")
			}
			owner[name] = i
		}
	}
}

func (l *loader) checkMemory() {
	m := l.cfg.Memory
	if m == nil {
		return
	}
	if m.Embeddings != nil && m.Embeddings.Model == "" {
		l.defaultEmbeddingModel(m.Embeddings)
	}
	if m.LLM != nil {
		l.checkMemoryLLM(m.LLM)
	}
	switch {
	case m.Backend == "bujo" && m.Mode != "":
		l.checkMemoryTier(m)
	case m.Backend == "supermemory" && (m.Supermemory == nil || m.Supermemory.BaseURL == ""):
		l.fail("memory.supermemory.baseUrl", "the supermemory backend needs this key", "Add the service's address.")
	}
}

// checkMemoryLLM leaves llm.Model empty for agent-host, where that means runtime.model.
func (l *loader) checkMemoryLLM(llm *MemoryLLM) {
	if llm.Provider != "agent-host" {
		if llm.Model == "" {
			l.fail("memory.llm.model", "this key is required", `Name the Ollama model that extracts facts, or set provider to "agent-host" to use runtime.model.`)
		}
		return
	}
	if llm.Model != "" {
		l.models = append(l.models, modelUse{"memory.llm.model", &llm.Model})
	}
	if llm.Endpoint != "" {
		l.fail("memory.llm.endpoint", "only the ollama provider has an endpoint", "Remove it.")
	}
}

func (l *loader) defaultEmbeddingModel(e *Embeddings) {
	switch e.Provider {
	case "ollama":
		e.Model = "nomic-embed-text:v1.5"
	case "openai":
		e.Model = "text-embedding-3-small"
	case "lmstudio":
		l.fail("memory.embeddings.model", "LM Studio has no default embedding model", "Name the one that it serves.")
	}
}

func (l *loader) checkMemoryTier(m *Memory) {
	for _, block := range []struct {
		key             string
		present, wanted bool
	}{
		{"memory.embeddings", m.Embeddings != nil, m.Mode != "lite"},
		{"memory.llm", m.LLM != nil, m.Mode == "bujo"},
	} {
		switch {
		case block.wanted && !block.present:
			l.fail(block.key, "memory.mode "+m.Mode+" needs this block", "Add it, or choose a simpler mode.")
		case block.present && !block.wanted:
			l.fail(block.key, "memory.mode "+m.Mode+" does not use this block", "Remove it, or choose a mode that does.")
		}
	}
	if m.WriteMode == "capture" && m.Mode != "bujo" {
		l.fail("memory.writeMode", "capture needs memory.mode bujo", `Change the mode, or use "append-host-summary".`)
	}
}
