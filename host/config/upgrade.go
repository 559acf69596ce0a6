package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// localProviderField describes the one provider that MONO_AGENT_LOCAL_PROVIDER_* variables once set.
var localProviderField = sync.OnceValue(func() *field {
	f := &field{}
	f.describe(reflect.TypeFor[localProvider](), variablePrefix+"LOCAL_PROVIDER_")
	return f
})

// upgrade rejects retired keys, warns of old and ignored keys, and moves each old key to its replacement.
func (l *loader) upgrade(root *node) {
	rootField().walk("", root, func(key string, f *field, n *node) {
		switch {
		case f.is("old"):
			l.warn(n.at, key, "this is an old spelling", f.tag.Get("doc"))
		case f.is("retired"):
			l.failAt(n.at, key, "this key is retired", f.tag.Get("doc"))
		case f.is("ignored") && (n.kind != kindBool || n.text == "true"):
			l.warn(n.at, key, "this key has no effect", f.tag.Get("doc"))
		}
	})
	runtime := root.get("runtime")
	l.move(root, runtime.take("permissionMode"), "permissions.mode")
	l.move(root, fallbacksFrom(runtime.take("fallbackModels"), runtime.get("effort")), "runtime.fallbacks")
	l.move(root, root.get("tools", "web", "search").take("endpoint"), "tools.web.search.searxng.endpoint")
	l.moveLocalProviders(root)
	l.addLocalProviderVariables(root)
}

// move gives key the value of its old spelling. If both are set the new one wins, unless only the old one is
// a variable.
func (l *loader) move(root, old *node, key string) {
	if old == nil || old.isBlank() {
		return
	}
	path := strings.Split(key, ".")
	if current := root.get(path...); current != nil && (current.at.variable != "" || old.at.variable == "") {
		l.warn(old.at, key, "this key is set under its new name too, so the old one is ignored", "Remove the old one.")
		return
	}
	root.set(old, path...)
}

// fallbacksFrom converts runtime.fallbackModels, whose models shared the primary's effort.
func fallbacksFrom(models, effort *node) *node {
	if models == nil {
		return nil
	}
	for i, model := range models.items {
		if model.kind != kindString {
			continue
		}
		models.items[i] = &node{at: model.at, kind: kindObject, members: []member{{"model", model}}}
		if ValidEffort(strings.TrimSpace(effort.textOrEmpty())) {
			models.items[i].set(effort, "effort")
		}
	}
	return models
}

func (l *loader) moveLocalProviders(root *node) {
	providers := root.get("providers")
	list := providers.take("local")
	if list == nil {
		return
	}
	if list.kind != kindList {
		l.failAt(list.at, "providers.local", `"local" is the old list of providers, and cannot be an id`, "Give the provider another id.")
		return
	}
	var seen []string
	for i, entry := range list.items {
		key := indexed("providers.local", i) + ".id"
		id := strings.TrimSpace(entry.take("id").textOrEmpty())
		current := providers.get(id)
		switch {
		case id == "":
			l.failAt(entry.at, key, "this key is required", `Add an id, such as "ollama".`)
		case slices.Contains(seen, id), current != nil && current.at.variable == "" && entry.at.variable == "":
			l.failAt(entry.at, key, "the provider "+id+" is defined twice", "Merge the two, or change one id.")
		case current == nil || current.at.variable == "":
			providers.set(entry, id)
		}
		seen = append(seen, id)
	}
}

func (l *loader) addLocalProviderVariables(root *node) {
	entry := l.override("providers.local", localProviderField(), nil)
	if entry == nil {
		return
	}
	id := cmp.Or(entry.take("id").textOrEmpty(), entry.get("type").textOrEmpty(), "ollama")
	l.warn(entry.at, "providers."+id, "the MONO_AGENT_LOCAL_PROVIDER_ variables are an old spelling", "Use providers.<id>, or MONO_AGENT_PROVIDERS_JSON.")
	if root.get("providers", id) == nil {
		root.set(entry, "providers", id)
		return
	}
	for _, m := range entry.members {
		root.set(m.value, "providers", id, m.name)
	}
}
