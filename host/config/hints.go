package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
)

func (l *loader) unknownKey(parent string, f *field, m member) {
	if len(l.problems) > maxProblems {
		return
	}
	keys := f.currentKeys()
	near, home := nearest(m.name, keys), homeOf(parent, m.name)
	fix := didYouMean(m.name, keys)
	switch {
	case strings.IndexAny(m.name, "/#") == 0, slices.Equal(words(m.name), []string{"comment"}):
		fix = "Write a comment as // and its text, outside any quotes."
	case home != "" && !slices.Equal(words(near), words(m.name)):
		fix = "Did you mean " + home + "? Each part before a dot is an object of its own."
		l.excused[home] = true
	case near != "":
		// A misspelled key is not also a missing one.
		l.excused[join(parent, near)] = true
	}
	l.report(m.value.at.problem(join(parent, m.name), "unknown key", fix))
}

// homeOf finds where a key that is at the wrong level belongs: the least deep place, preferring one below parent.
func homeOf(parent, name string) string {
	var home string
	rank := func(key string) int {
		if strings.HasPrefix(key, parent+".") {
			return strings.Count(key, ".")
		}
		return strings.Count(key, ".") + jsonc.MaxDepth
	}
	var elsewhere int
	rootField().each("", func(key string, f *field) {
		if !f.stored || strings.Contains(key, "[") || key != name && !strings.HasSuffix(key, "."+name) {
			return
		}
		elsewhere++
		if home == "" || rank(key) < rank(home) {
			home = key
		}
	})
	// A name that many blocks have, such as "enabled", says nothing about which was meant.
	if elsewhere > 1 && parent != "" && rank(home) > jsonc.MaxDepth {
		return ""
	}
	return home
}

func wrongKind(f *field, n *node) mistake {
	m := mistake{message: fmt.Sprintf("expected %v but found %v", f.kind, n.kind)}
	isReadable := n.kind == kindString && f.isPlain() && fromText(f, n.text, n.at).kind == f.kind
	switch {
	case n.kind == kindNull && !f.is("required"):
		m.fix = "Give it a value, or remove it to use the default."
	case isReadable && f.kind == kindNumber:
		m.fix = "Remove the quotes."
	case f.kind == kindNumber:
		m.fix = "Write digits only, without quotes, units or separators."
	case f.kind == kindBool:
		m.fix = "Write true or false, without quotes."
	case f.kind == kindList:
		m.fix = "Put the entries in [ ], even if there is only one."
	case f.kind == kindObject && f.fields != nil:
		m.fix = fmt.Sprintf(`Write an object, such as {"%s": …}.`, f.currentKeys()[0])
	case f.kind == kindObject:
		m.fix = `Write an object: {"name": …}.`
	default:
		m.fix = "Write one value in double quotes."
	}
	return m
}
