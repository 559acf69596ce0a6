package config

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

// markdownFile is a webhook endpoint or a cron job in a file of its own.
type markdownFile struct {
	path, stem, body string
	fields           []textutil.Field
}

// markdownPaths lists the Markdown files of the folder that a key names.
func (l *loader) markdownPaths(key, folder string, limit int) []string {
	dir := l.cfg.Resolve(folder)
	if !isDir(dir) {
		if l.cfg.IsSet(key) {
			l.warn(l.originOf(key), key, "there is no such folder", "Create it, or remove this key.")
		}
		return nil
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		l.unreadable(dir, err)
	}
	// Editors and macOS leave hidden companions, such as .#a.md and ._a.md.
	files = slices.DeleteFunc(files, func(f fs.DirEntry) bool {
		return f.Name()[0] == '.' || !strings.EqualFold(filepath.Ext(f.Name()), ".md")
	})
	if len(files) > limit {
		l.report(Problem{File: dir, Message: fmt.Sprintf("the folder has %d Markdown files", len(files)), Fix: fmt.Sprintf("Keep at most %d.", limit)})
		return nil
	}
	var paths []string
	for _, file := range files {
		paths = append(paths, filepath.Join(dir, file.Name()))
	}
	return paths
}

// readMarkdown reports a file with no front matter as bare, unless it is a README. example is a line for its front matter.
func (l *loader) readMarkdown(path, bare string, example func(stem string) string) (markdownFile, bool) {
	file := markdownFile{path: path, stem: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
	text, err := textutil.Read(path, maxFileBytes)
	if err != nil {
		l.unreadable(path, err)
		return file, false
	}
	file.fields, file.body, err = textutil.FrontMatter(text)
	if bad, ok := errors.AsType[*textutil.LineError](err); ok {
		l.report(Problem{File: path, Line: bad.Line, Message: bad.Message})
	} else if len(file.fields) == 0 && !strings.EqualFold(file.stem, "README") {
		l.report(Problem{File: path, Line: 1, Message: bare, Fix: `Start it with three lines: "---", "` + example(file.stem) + `" and "---".`})
	}
	return file, len(file.fields) > 0
}

// fromFrontMatter only warns of unknown keys, since note-taking programs add their own.
func (l *loader) fromFrontMatter(key string, f *field, file markdownFile) *node {
	n := &node{at: origin{file: file.path, line: 1}, kind: kindObject}
	for _, given := range file.fields {
		at := origin{file: file.path, line: given.Line}
		switch child := findField(f.fields, given.Key); {
		case child == nil:
			l.warn(at, join(key, given.Key), "unknown key, so it is ignored", didYouMean(given.Key, f.currentKeys()))
		case given.Value != "":
			n.set(fromText(child, given.Value, at), given.Key)
		}
	}
	return n
}
