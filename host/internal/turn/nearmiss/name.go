// Package nearmiss resolves a tool call whose tool name, argument names or argument types have exactly one plausible reading.
// A call with no reading, or with several, is returned unchanged, so that the tool reports the error.
package nearmiss

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// maxNameBytes bounds the names that are compared.
	maxNameBytes = 256
	// minTypoLength is the shortest name in which a typing error is corrected.
	minTypoLength = 4
)

// toolSynonyms lists the normalized names that other hosts give to each built-in tool.
var toolSynonyms = map[string][]string{
	"Read":      {"readfile", "fileread", "readtextfile", "viewfile", "openfile", "view", "cat"},
	"Write":     {"writefile", "filewrite", "writetofile", "createfile", "savefile"},
	"Edit":      {"editfile", "fileedit", "strreplace", "replaceinfile"},
	"Glob":      {"globfiles", "globsearch", "findfiles"},
	"Grep":      {"grepsearch", "grepfiles", "ripgrep", "rg"},
	"Bash":      {"shell", "sh", "terminal", "runcommand", "runshellcommand", "executecommand", "executebash", "runbash", "shellcommand"},
	"WebFetch":  {"fetch", "fetchurl", "fetchwebpage", "fetchweb"},
	"WebSearch": {"searchweb", "internetsearch"},
	"AskUser":   {"askuserquestion"},
	"Todo":      {"todowrite", "writetodos"},
}

// namespacePrefixes are what chat templates put before a tool's name.
var namespacePrefixes = []string{"functions.", "functions:", "function.", "tools.", "tool.", "default_api.", "default_api:"}

// Tool is a callable tool's name, and the other names that identify it.
type Tool struct {
	Name    string
	Aliases []string
}

// ResolveToolName returns the index in tools of the one tool that name denotes, or -1.
func ResolveToolName(name string, tools []Tool) int {
	if len(name) > maxNameBytes {
		return -1
	}
	stripped := stripTemplateSyntax(name)
	normalized := normalizeName(stripped)
	return findUnique(tools,
		func(tool Tool) bool { return tool.Name == name },
		func(tool Tool) bool { return tool.Name == stripped },
		func(tool Tool) bool { return normalizeName(tool.Name) == normalized },
		func(tool Tool) bool { return slices.Contains(getNormalizedMCPNames(tool), normalized) },
		func(tool Tool) bool { return slices.Contains(toolSynonyms[tool.Name], normalized) },
		func(tool Tool) bool { return normalizeName(tool.Name)+"tool" == normalized },
		func(tool Tool) bool { return isTypo(normalized, normalizeName(tool.Name)) },
	)
}

// getNormalizedMCPNames returns the forms of mcp__server__tool: in full, without the prefix, and without the server.
func getNormalizedMCPNames(tool Tool) []string {
	var names []string
	for _, alias := range tool.Aliases {
		if parts := strings.SplitN(alias, "__", 3); len(parts) == 3 {
			names = append(names, normalizeName(alias), normalizeName(parts[1]+parts[2]), normalizeName(parts[2]))
		}
	}
	return names
}

// findUnique applies the first predicate that matches any candidate. It returns the index of the match, or -1 unless there is exactly one.
func findUnique[T any](candidates []T, predicates ...func(T) bool) int {
	for _, predicate := range predicates {
		index := slices.IndexFunc(candidates, predicate)
		if index < 0 {
			continue
		}
		if slices.ContainsFunc(candidates[index+1:], predicate) {
			return -1
		}
		return index
	}
	return -1
}

// stripTemplateSyntax reduces "functions.Read:0" and "Read<|channel|>commentary" to "Read".
func stripTemplateSyntax(name string) string {
	name = strings.TrimSpace(name)
	for _, prefix := range namespacePrefixes {
		name = strings.TrimPrefix(name, prefix)
	}
	name, _, _ = strings.Cut(name, "<")
	if base, callIndex, found := strings.Cut(name, ":"); found && strings.Trim(callIndex, "0123456789") == "" {
		return base
	}
	return name
}

// normalizeName keeps the letters and digits of name, in lower case.
func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// isTypo reports whether actual differs from expected by one inserted letter, one omitted letter or two transposed letters.
// A substituted letter, a different first letter or a digit usually makes another name: get and set, lock and block, v1 and v12.
func isTypo(actual, expected string) bool {
	longer, shorter := actual, expected
	if len(longer) < len(shorter) {
		longer, shorter = shorter, longer
	}
	index := 0
	for index < len(shorter) && shorter[index] == longer[index] {
		index++
	}
	switch {
	case longer == shorter+"s":
		return index > 0
	case len(shorter) < minTypoLength || index == 0 || index == len(longer) || unicode.IsDigit(rune(longer[index])):
		return false
	case len(longer) > len(shorter):
		return longer[index+1:] == shorter[index:]
	}
	return index+1 < len(longer) && longer[index] == shorter[index+1] && longer[index+1] == shorter[index] && longer[index+2:] == shorter[index+2:]
}
