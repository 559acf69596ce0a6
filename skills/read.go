package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxBundledBytes = 256 << 10
	maxFilesShown   = 100
	maxEntriesSeen  = 2000
)

var errOutside = errors.New("it is hidden or outside the skill's folder")

// Read returns a skill's body with the names of its bundled files or, given a file, that file's text.
// Its errors are worded for a model.
func (l *Library) Read(name, file string) (string, error) {
	skills := l.current()
	name = strings.TrimPrefix(strings.TrimSpace(name), "$")
	at := slices.IndexFunc(skills, func(s skill) bool { return s.Name == name })
	if at < 0 {
		return "", unknownSkill(name, skills)
	}
	s := skills[at]
	relative := filepath.Clean(strings.TrimPrefix(file, s.folder+"/"))
	if relative != "." && !s.command && !strings.EqualFold(relative, fileName) {
		text, err := s.readFile(relative)
		if err != nil {
			return "", fmt.Errorf("cannot read %.200q: %w. Leave out file to list the skill's files", file, err)
		}
		if strings.EqualFold(filepath.Ext(relative), ".md") {
			text = ExpandPlaceholders(text, s.folder, s.pluginRoot)
		}
		return text, nil
	}
	if s.onRequest {
		return "", fmt.Errorf("only the user may start this skill, by writing $%s", name)
	}
	return l.whole(s), nil
}

func unknownSkill(name string, skills []skill) error {
	var names []string
	for _, s := range skills {
		if !s.onRequest {
			names = append(names, s.Name)
		}
	}
	return fmt.Errorf("there is no skill named %.200q. The skills are: %s", name, strings.Join(names, ", "))
}

func isHidden(path string) bool { return strings.Contains("/"+path, "/.") }

// open refuses a folder that has been swapped for a link since it was loaded.
func (s skill) open() (*os.Root, error) {
	if !leadsTo(s.folder, s.folder) {
		return nil, errors.New("the skill's folder has moved")
	}
	return os.OpenRoot(s.folder)
}

// locate returns where a path leads, from the folder.
func (s skill) locate(path string) (string, error) {
	if !filepath.IsLocal(path) || isHidden(path) {
		return "", errOutside
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(s.folder, path))
	if err != nil {
		return "", errors.New("the skill has no such file")
	}
	relative, inside := strings.CutPrefix(resolved, s.folder+"/")
	if !inside || isHidden(relative) {
		return "", errOutside
	}
	return relative, nil
}

func (s skill) readFile(path string) (string, error) {
	path, err := s.locate(path)
	if err != nil {
		return "", err
	}
	root, err := s.open()
	if err != nil {
		return "", err
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	f, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(f, maxBundledBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBundledBytes {
		return "", fmt.Errorf("it is larger than the limit of %d KiB", maxBundledBytes>>10)
	}
	return textutil.Decode(data)
}

// bundled lists the files beside SKILL.md, up to one more than is shown.
func (s skill) bundled() []string {
	if s.command {
		return nil
	}
	root, err := s.open()
	if err != nil {
		return nil
	}
	defer root.Close()
	var files []string
	seen := 0
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error { // what cannot be read is not listed
		switch seen++; {
		case seen > maxEntriesSeen || len(files) > maxFilesShown:
			return fs.SkipAll
		case path == ".":
		case entry.IsDir():
			if isHidden(path) || entry.Name() == "node_modules" || entry.Name() == "__pycache__" {
				return fs.SkipDir
			}
		case !strings.EqualFold(path, fileName):
			if _, err := s.locate(path); err == nil {
				files = append(files, path)
			}
		}
		return nil
	})
	return files
}
