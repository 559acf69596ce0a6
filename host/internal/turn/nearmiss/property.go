package nearmiss

import (
	"slices"
	"strings"
)

// propertySynonyms groups normalized argument names that mean the same. No group mixes units, such as timeout and timeoutms.
var propertySynonyms = [][]string{
	{"path", "filepath", "file", "filename", "targetfile", "absolutepath"},
	{"path", "directory", "dir", "folder", "dirpath", "directorypath"},
	{"workdir", "cwd", "workingdirectory", "workingdir", "directory", "dir"},
	{"command", "cmd", "commandline", "shellcommand", "script"},
	{"content", "text", "body", "filecontent", "filetext", "message"},
	{"oldstring", "oldstr", "oldtext", "old"},
	{"newstring", "newstr", "newtext", "new", "replacement"},
	{"query", "q", "search", "searchquery", "searchterm", "keywords"},
	{"pattern", "regex", "regexp", "glob", "globpattern", "searchpattern", "query"},
	{"url", "uri", "link", "href"},
	{"args", "arguments", "argv"},
	{"caseinsensitive", "ignorecase", "i"},
	{"glob", "include"},
}

// resolvePropertyName returns the index in candidates of the one property that name denotes, or -1.
func resolvePropertyName(name string, candidates []string) int {
	if len(name) > maxNameBytes {
		return -1
	}
	normalized := normalizeName(name)
	return findUnique(candidates,
		func(candidate string) bool { return normalizeName(candidate) == normalized },
		func(candidate string) bool { return isTypo(normalized, normalizeName(candidate)) },
		func(candidate string) bool { return areSynonyms(normalized, normalizeName(candidate)) },
		func(candidate string) bool {
			return strings.TrimSuffix(normalized, "name") == strings.TrimSuffix(normalizeName(candidate), "name")
		},
	)
}

func areSynonyms(first, second string) bool {
	return slices.ContainsFunc(propertySynonyms, func(group []string) bool {
		return slices.Contains(group, first) && slices.Contains(group, second)
	})
}
