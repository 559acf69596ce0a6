package bundle

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/skills"
)

const (
	maxComponents  = 200
	maxEntriesSeen = 20_000
	skillFile      = "SKILL.md"
)

type component struct{ name, path string }

func (b *bundle) readSkills() error {
	found, err := b.components("skills", 2, func(path string) string {
		if !strings.EqualFold(filepath.Base(path), skillFile) {
			return ""
		}
		return filepath.Base(filepath.Dir(path))
	})
	for _, one := range found {
		b.Skills = append(b.Skills, skills.Bundled{Name: one.name, File: one.path, Root: b.root})
	}
	return err
}

func (b *bundle) readCommands() error {
	found, err := b.components("commands", 3, stem)
	for _, one := range found {
		b.Skills = append(b.Skills, skills.Bundled{Name: one.name, File: one.path, Root: b.root, Command: true})
	}
	return err
}

func (b *bundle) readAgents() error {
	found, err := b.components("agents", 3, stem)
	for _, one := range found {
		b.Agents = append(b.Agents, Agent{Name: one.name, Path: one.path, Root: b.root})
	}
	return err
}

func stem(path string) string {
	name := filepath.Base(path)
	if !strings.EqualFold(filepath.Ext(name), ".md") || strings.EqualFold(name, "README.md") {
		return ""
	}
	return name[:len(name)-len(".md")]
}

// components finds the files of one kind, down to a depth. nameOf returns "" for any other file.
func (b *bundle) components(kind string, depth int, nameOf func(path string) string) ([]component, error) {
	places, inline, err := b.places(kind, kind)
	if len(inline) > 0 {
		b.warn("the %s that its manifest spells out are left out; only paths are read there", kind)
	}
	var paths []string
	for _, place := range places {
		if paths, err = b.walk(paths, place, depth); err != nil {
			break
		}
	}
	var found []component
	for _, path := range paths {
		name := nameOf(path)
		if name == "" {
			continue
		}
		resolved, err := b.locate(path)
		one := component{b.name + ":" + name, resolved}
		switch at := slices.IndexFunc(found, func(other component) bool { return other.name == one.name }); {
		case err != nil:
			return nil, err
		case at >= 0 && found[at] == one:
		case at >= 0 || strings.ContainsAny(name, " \t\n") || strings.ToValidUTF8(name, "") != name:
			b.warn("%q is left out; give it a name of its own, with no space in it", path)
		case len(found) == maxComponents:
			return nil, fmt.Errorf("%s has more than %d %s; remove some", b.root, maxComponents, kind)
		default:
			found = append(found, one)
		}
	}
	return found, err
}

// walk adds the files under a place. It follows a link to a folder only if that stays in the bundle.
func (b *bundle) walk(paths []string, place string, depth int) ([]string, error) {
	resolved, err := b.locate(place)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(resolved)
	switch {
	case err != nil:
		return nil, err
	case len(paths) > maxEntriesSeen:
		return nil, fmt.Errorf("%s has more than %d files where skills, commands and agents belong", b.root, maxEntriesSeen)
	case !info.IsDir() || depth == 0:
		return append(paths, place), nil
	}
	entries, err := os.ReadDir(resolved)
	for _, entry := range entries {
		switch path := filepath.Join(place, entry.Name()); {
		case err != nil:
			return nil, err
		case strings.HasPrefix(entry.Name(), "."):
		case depth == 1 || (!entry.IsDir() && entry.Type()&fs.ModeSymlink == 0):
			paths = append(paths, path)
		default:
			paths, err = b.walk(paths, path, depth-1)
		}
	}
	return paths, err
}
