package process

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// inherited names what any program needs to find its tools, its files and its locale. Proxy settings and
// agent sockets are left out: they carry credentials.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "LANG", "LANGUAGE", "LC_*",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
	"SSL_CERT_FILE", "SSL_CERT_DIR",
}

// Environment keeps the entries of environ that a child may see: a fixed list of harmless ones, and those
// named in pass. A name that ends in * is a prefix.
func Environment(environ, pass []string) []string {
	allowed := slices.Concat(inherited, pass)
	kept := []string{}
	for _, entry := range environ {
		name, _, ok := strings.Cut(entry, "=")
		if ok && IsNamed(allowed, name) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// WithVariables returns environ with a request's variables. Its PATH goes in front of the one that is there.
func WithVariables(environ []string, variables map[string]string) []string {
	environ = slices.Clone(environ)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		environ = slices.DeleteFunc(environ, func(entry string) bool {
			old, replaced := strings.CutPrefix(entry, name+"=")
			if replaced && name == "PATH" {
				value = strings.Join(append(filepath.SplitList(value), filepath.SplitList(old)...), ":")
			}
			return replaced
		})
		environ = append(environ, name+"="+value)
	}
	return environ
}

// IsNamed reports whether a list of names and prefixes, as Environment takes it, has a variable.
func IsNamed(list []string, name string) bool {
	return slices.ContainsFunc(list, func(pattern string) bool { return nameMatches(pattern, name) })
}

func nameMatches(pattern, name string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
		return strings.HasPrefix(name, prefix)
	}
	return name == pattern
}
