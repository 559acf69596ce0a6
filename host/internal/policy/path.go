package policy

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/mono-agent/mono-agent/host/internal/workspace/globlimit"
)

const globCharacters = `*?[]{}\`

// file is a path in a call: as given, as spelled from the root, and as it is once links are followed.
type file struct{ given, spelled, resolved string }

func (p *Policy) locate(given string) (*file, error) {
	resolved, err := p.paths.Resolve(given)
	return &file{given, p.spell(given), resolved}, err
}

// spell makes a path absolute without following its links.
func (p *Policy) spell(given string) string {
	start := ""
	switch {
	case path.IsAbs(given):
		return path.Clean(given)
	case startsAtHome(given):
		start, given = "~", given[1:]
	}
	start, _ = p.paths.Resolve(start) // Where there is no home folder, nothing under ~ can be opened.
	return path.Join(start, given)
}

func startsAtHome(name string) bool { return strings.HasPrefix(name+"/", "~/") }

func checkPathPattern(pattern string) error {
	_, wild := doublestar.SplitPattern(pattern + "/*")
	switch {
	case !doublestar.ValidatePattern(pattern):
		return errors.New(`is not a valid path pattern; close each [ and {, or escape it with \`)
	case strings.HasPrefix(pattern, "!"):
		return errors.New("cannot be negated; put the exception in permissions.ask or permissions.deny")
	case strings.HasPrefix(pattern, "$"), strings.HasPrefix(pattern, "~") && !startsAtHome(pattern):
		return errors.New("starts with something that is not expanded; start with ~/ for the home folder, or ./ for a name in the workspace")
	case strings.Contains("/"+wild, "/../"):
		return errors.New("has .. after a wildcard, which no path can match; remove it")
	}
	return globlimit.Check(pattern)
}

// tree is the paths below top that match a glob.
type tree struct{ top, glob string }

// trees returns what a pattern stands for, with tops not yet absolute. A name with no slash is at any depth.
func trees(pattern string, withContents bool) []tree {
	if pattern != "/" {
		pattern = strings.TrimSuffix(pattern, "/")
	}
	anyDepth := !strings.Contains(pattern, "/") && !slices.Contains([]string{"~", ".", ".."}, pattern)
	if withContents {
		pattern += "/**"
	}
	top, glob := doublestar.SplitPattern(pattern)
	if anyDepth {
		return []tree{{top, glob}, {".", "**/" + pattern}}
	}
	return []tree{{top, glob}}
}

func (t tree) holds(name string) bool {
	rest, ok := below(t.top, name)
	if rest == "" {
		return ok && strings.Trim(t.glob, "*/") == "" && strings.HasPrefix(t.glob, "**")
	}
	return ok && doublestar.MatchUnvalidated(t.glob, rest)
}

// below returns the part of a clean path that follows top, if top leads to it.
func below(top, name string) (string, bool) {
	rest, ok := strings.CutPrefix(name+"/", strings.TrimSuffix(top, "/")+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

// region is what a path pattern covers now.
type region struct {
	trees  []tree
	folded bool
}

func (r region) holds(name string) bool {
	if r.folded {
		name = fold(name)
	}
	return slices.ContainsFunc(r.trees, func(t tree) bool { return t.holds(name) })
}

func (r region) holdsFile(f *file) bool { return r.holds(f.spelled) || r.holds(f.resolved) }

// guarded reads the pattern of a deny or ask rule widely: in any case, on both sides of a link, and with a
// leading slash also as the workspace, which is what Claude Code means by it.
func (p *Policy) guarded(pattern string) region {
	all := trees(pattern, true)
	if path.IsAbs(pattern) && !strings.HasPrefix(pattern, "//") {
		all = append(all, trees("."+pattern, true)...)
	}
	wide := region{folded: true}
	for _, t := range all {
		spelled := p.spell(t.top)
		wide.trees = append(wide.trees, tree{fold(spelled), fold(t.glob)})
		if resolved, err := p.paths.Resolve(t.top); err == nil && resolved != spelled {
			wide.trees = append(wide.trees, tree{fold(resolved), fold(t.glob)})
		}
	}
	return wide
}

// granted reads the pattern of an allow rule narrowly. It follows no link inside the workspace, where the
// agent could have planted one.
func (p *Policy) granted(pattern string) region {
	var narrow region
	namesFolder := !strings.Contains(pattern[strings.LastIndex(pattern, "/")+1:], "*")
	for _, t := range trees(pattern, namesFolder) {
		top := p.spell(t.top)
		if _, inside := below(p.spell(""), top); !inside {
			var err error
			if top, err = p.paths.Resolve(top); err != nil {
				continue
			}
		}
		narrow.trees = append(narrow.trees, tree{top, t.glob})
	}
	return narrow
}

// fold gives one spelling to names that some file system would take for one file.
func fold(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(name)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}

func (p *Policy) inGitFolder(f *file) bool {
	return p.guarded("./.git").holdsFile(f) || namesGitFolder(f.spelled) || namesGitFolder(f.resolved)
}

func namesGitFolder(name string) bool { return strings.Contains("/"+fold(name)+"/", "/.git/") }

// Hidden is for workspace.Options.Hidden. A search leaves out what Read deny rules cover, and what Read ask
// rules cover too, unless it starts there and so was asked about.
func (p *Policy) Hidden(top string) func(path string) bool {
	hidden := region{folded: true}
	for i, rule := range slices.Concat(p.deny, p.ask) {
		if rule.tool != "Read" || rule.path == "" {
			continue
		}
		if covered := p.guarded(rule.path); i < len(p.deny) || !covered.holds(top) {
			hidden.trees = append(hidden.trees, covered.trees...)
		}
	}
	return hidden.holds
}

// readGuard returns everything that a Read rule denies or asks about.
func (p *Policy) readGuard() region {
	guard := region{folded: true}
	for _, rule := range slices.Concat(p.deny, p.ask) {
		switch {
		case rule.tool != "Read":
		case rule.wholeTool():
			guard.trees = append(guard.trees, tree{"/", "**"})
		default:
			guard.trees = append(guard.trees, p.guarded(rule.path).trees...)
		}
	}
	return guard
}
