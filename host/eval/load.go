package eval

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxFileBytes = 8 << 20
	maxCases     = 1000
)

// ErrNoMatch is what Load's error matches when a pattern selects no case.
var ErrNoMatch = errors.New("no case matches")

// InvalidError lists everything that is wrong with the case files.
type InvalidError struct {
	Problems []config.Problem
}

func (e *InvalidError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return fmt.Sprintf("the cases have %d problems:\n  %s", len(lines), strings.Join(lines, "\n  "))
}

// Load reads the cases of an agent's folder, in the order of their names. A pattern is a name, a subfolder, a file or a glob,
// and none selects them all. strays are the files that might be taken for cases and are not.
func Load(dir string, patterns ...string) (cases []Case, strays []string, err error) {
	root := filepath.Join(dir, Folder)
	files, strays, err := list(root)
	if err == nil && len(patterns) > 0 {
		files, err = choose(root, files, patterns)
	}
	if err != nil {
		return nil, strays, err
	}
	if len(files) > maxCases {
		return nil, strays, fmt.Errorf("%s has %d cases and the limit for one run is %d; name a subfolder or a glob", root, len(files), maxCases)
	}
	var problems []config.Problem
	for _, file := range files {
		one, found := read(filepath.Join(root, file))
		one.Name = nameOf(file)
		cases, problems = append(cases, one), append(problems, found...)
	}
	if len(problems) > 0 {
		return nil, strays, &InvalidError{problems}
	}
	return cases, strays, nil
}

func nameOf(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }

func list(root string) (files, strays []string, _ error) {
	err := fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		switch ext := strings.ToLower(path.Ext(file)); {
		case err != nil, file == ".":
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "."), entry.IsDir(), ext == ".md", strings.HasSuffix(file, "~"):
		case ext == ".json", ext == ".jsonc":
			files = append(files, file)
		default:
			strays = append(strays, path.Join(Folder, file))
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("read the cases in %s: %w", root, err)
	}
	return files, strays, nil
}

func choose(root string, files, patterns []string) ([]string, error) {
	chosen := map[string]bool{}
	for _, pattern := range patterns {
		selected := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !selects(root, pattern, file) })
		if len(selected) == 0 {
			return nil, fmt.Errorf("%w %q; `mono-agent eval --list` names them", ErrNoMatch, pattern)
		}
		for _, file := range selected {
			chosen[file] = true
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return !chosen[file] }), nil
}

// selects also takes a path as a shell completes it.
func selects(root, pattern, file string) bool {
	pattern = path.Clean(pattern)
	typed, _ := filepath.Abs(pattern) // with no working folder it is empty, and equals no path
	names := []string{nameOf(file)}
	for part := file; part != "."; part = path.Dir(part) {
		names = append(names, part)
	}
	return typed == root || slices.ContainsFunc(names, func(name string) bool {
		matches, _ := path.Match(pattern, name) // what is no glob may still be a name
		return matches || pattern == name || pattern == path.Join(Folder, name) || typed == filepath.Join(root, name)
	})
}

func read(file string) (Case, []config.Problem) {
	text, err := textutil.Read(file, maxFileBytes)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return Case{}, []config.Problem{{File: file, Message: unreadable.Err.Error()}}
	}
	return parse(file, text)
}
