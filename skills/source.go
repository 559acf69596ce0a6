package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	fileName      = "SKILL.md"
	maxFileBytes  = 4 << 20
	maxNamesShown = 20
)

// source follows one skill's file.
type source struct {
	dir, file string
	maxBytes  int
	// target is where file led at the start. A link that is turned later, perhaps by a confined command
	// towards a secret, is not followed.
	target string
	// loaded is the file as it was before the last read, or nil if that read failed.
	loaded fs.FileInfo
	skill  skill
	warned []string
}

func openSource(root, name string, maxBytes int) (*source, error) {
	if !filepath.IsLocal(name) || name == "." || strings.Contains(name, "/") {
		return nil, errors.New("a skill's name is that of its folder, with no path; correct it in context.selectedSkills")
	}
	dir, err := filepath.Abs(filepath.Join(root, name))
	if err != nil {
		return nil, err
	}
	s := &source{dir: dir, maxBytes: maxBytes}
	if s.file, err = findFile(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; create it, or take the name out of context.selectedSkills%s",
			filepath.Join(dir, fileName), available(root))
	} else if err != nil {
		return nil, fmt.Errorf("%w; a skill is a readable folder that holds a %s", err, fileName)
	}
	s.skill.Name = name
	if s.skill.folder, err = filepath.EvalSymlinks(dir); err == nil {
		s.target, err = filepath.EvalSymlinks(s.file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is a broken link (%w); repair it", s.file, err)
	}
	// A skill that was copied or linked from a plugin refers to itself as ${CLAUDE_PLUGIN_ROOT}/skills/NAME.
	if parent := filepath.Dir(s.skill.folder); filepath.Base(parent) == "skills" {
		s.skill.pluginRoot = filepath.Dir(parent)
	}
	return s, nil
}

func newBundledSource(bundled Bundled, maxBytes int) *source {
	s := &source{dir: filepath.Dir(bundled.File), file: bundled.File, target: bundled.File, maxBytes: maxBytes}
	s.skill.Name, s.skill.folder, s.skill.command = bundled.Name, s.dir, bundled.Command
	s.skill.indexed = true
	s.skill.pluginRoot = bundled.Root
	return s
}

// findFile ignores case, so that a skill written on macOS loads on Linux.
func findFile(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), fileName) })
	if at < 0 {
		return "", fs.ErrNotExist
	}
	return filepath.Join(dir, entries[at].Name()), nil
}

func available(root string) string {
	entries, _ := os.ReadDir(root) // with no root there is nothing to suggest
	var names []string
	for _, entry := range entries {
		if _, err := findFile(filepath.Join(root, entry.Name())); err == nil && len(names) < maxNamesShown {
			names = append(names, entry.Name())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (found: " + strings.Join(names, ", ") + ")"
}

func (s *source) unchanged() bool {
	now, err := os.Stat(s.file)
	return err == nil && s.loaded != nil && os.SameFile(now, s.loaded) &&
		now.Size() == s.loaded.Size() && now.ModTime().Equal(s.loaded.ModTime())
}

// load keeps the skill as it was if anything fails.
func (s *source) load() error {
	s.loaded = nil
	info, err := os.Stat(s.file)
	if err != nil {
		return fmt.Errorf("%w; restore the file", err)
	}
	if !leadsTo(s.file, s.target) {
		return fmt.Errorf("%s now leads to another file; restart the agent if that is intended", s.file)
	}
	text, err := textutil.Read(s.target, maxFileBytes)
	if err != nil {
		return err
	}
	parsed, err := parse(text, s.maxBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", s.file, err)
	}
	explicit, err := codexWantsExplicit(s.dir)
	if err != nil {
		return err
	}
	parsed.Name, parsed.folder, parsed.command = s.skill.Name, s.skill.folder, s.skill.command
	parsed.onRequest = parsed.onRequest || explicit || parsed.command
	parsed.indexed = s.skill.indexed
	parsed.pluginRoot = s.skill.pluginRoot
	parsed.body = ExpandPlaceholders(parsed.body, parsed.folder, parsed.pluginRoot)
	s.skill, s.loaded = parsed, info
	return nil
}

func leadsTo(path, target string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == target
}
