// Package guard keeps protected paths as they are where mounts cannot: a mount needs a file that exists, and
// cannot hold a link in place. It notes what is there before a command, and afterwards sets aside what is new.
package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/mono-agent/mono-agent/host/internal/workspace/globlimit"
)

// AnyDepth stands for any number of folders.
const AnyDepth = "**"

// maxAnyDepthCount bounds the backtracking of Pattern.match, which is exponential in that count.
const maxAnyDepthCount = 4

// Pattern is an absolute path, name by name. It covers what it matches and everything below.
type Pattern []Name

// Name is one step of a Pattern.
type Name struct {
	Text string
	Glob bool
}

// Literal is the pattern for one path, whatever characters it holds.
func Literal(path string) Pattern {
	var pattern Pattern
	for _, text := range split(path) {
		pattern = append(pattern, Name{Text: text})
	}
	return pattern
}

// Parse reads a glob, which starts from the folder base.
func Parse(base, glob string) (Pattern, error) {
	if err := globlimit.Check(glob); err != nil {
		return nil, fmt.Errorf("%q %w", glob, err)
	}
	if strings.Count(glob, AnyDepth) > maxAnyDepthCount {
		return nil, fmt.Errorf("%q has more than %d %s wildcards; remove some", glob, maxAnyDepthCount, AnyDepth)
	}
	pattern := Literal(base)
	for _, text := range split(filepath.Clean(glob)) {
		switch {
		case !doublestar.ValidatePattern(text):
			return nil, fmt.Errorf("%q is not a valid glob; close each [ and { before the next /", glob)
		case text == "..":
			pattern = pattern[:max(len(pattern)-1, 0)]
		default:
			pattern = append(pattern, Name{Text: text, Glob: strings.ContainsAny(text, `*?[{\`)})
		}
	}
	for len(pattern) > 0 && pattern[len(pattern)-1].anyDepth() {
		pattern = pattern[:len(pattern)-1]
	}
	return pattern, nil
}

func split(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

// Within reports whether a clean path is a tree or lies in it.
func Within(path, tree string) bool {
	rest, ok := strings.CutPrefix(path, tree)
	return ok && (rest == "" || rest[0] == '/' || tree == "/")
}

// Depth returns the length of the most specific tree that holds a path, or 0.
func Depth(path string, trees ...string) (depth int) {
	for _, tree := range trees {
		if Within(path, tree) {
			depth = max(depth, len(tree))
		}
	}
	return depth
}

// Covers reports whether the path or a folder above it matches.
func (p Pattern) Covers(path string) bool { return p.match(split(path), false) }

// Claims is Covers for what is not a folder. It adds the folders that the pattern names on its way: a file
// or link called .git would lead to a .git/config somewhere else.
func (p Pattern) Claims(path string) bool { return p.match(split(path), true) }

func (p Pattern) match(names []string, onTheWay bool) bool {
	switch {
	case len(p) == 0:
		return true
	case len(names) == 0:
		return false
	case p[0].anyDepth():
		return p[1:].match(names, onTheWay) || p.match(names[1:], onTheWay)
	case !p[0].matches(names[0]):
		return false
	}
	return onTheWay && len(names) == 1 && !p[0].Glob || p[1:].match(names[1:], onTheWay)
}

func (n Name) anyDepth() bool { return n.Glob && n.Text == AnyDepth }

// matches ignores case, as some file systems do.
func (n Name) matches(name string) bool {
	if n.Glob {
		return doublestar.MatchUnvalidated(n.Text, name) || doublestar.MatchUnvalidated(fold(n.Text), fold(name))
	}
	return n.Text == name || fold(n.Text) == fold(name)
}

func fold(name string) string { return cases.Fold().String(norm.NFC.String(name)) }
