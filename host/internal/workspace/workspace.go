// Package workspace decides which paths the file tools may touch.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxPathBytes             = 4096
	regular      fs.FileMode = 0
)

// Options holds absolute paths, each a file or a tree. None has to exist yet.
type Options struct {
	// Dir is where relative paths start. It stays usable inside a Secret or ReadOnly tree.
	Dir string
	// ReadableRoots and WritableRoots each default to Dir. A root listed as writable is readable too.
	ReadableRoots, WritableRoots []string
	// Secret paths are neither readable nor writable, and walks skip them.
	Secret []string
	// ReadOnly paths are not writable.
	ReadOnly []string
	// Open paths are readable, even inside a Secret tree or outside the roots.
	Open []string
	// Hidden, if set, returns a test for the paths that permission rules keep from a read or a walk that
	// starts at the resolved path top.
	Hidden func(top string) func(path string) bool
	// Permit, if set, can refuse a resolved path that all of the above allow. It is the sandbox's say.
	Permit func(path string, write bool) error
}

// Workspace is safe for concurrent use.
type Workspace struct {
	dir                      string
	readable, writable, open []string
	secret, readOnly         []string
	hidden                   func(top string) func(path string) bool
	permit                   func(path string, write bool) error
	partitions               []Partition
}

// New fixes where Dir, the roots and the Open paths lead, so that a link planted later cannot widen them.
func New(options Options) (*Workspace, error) {
	dir := []string{options.Dir}
	granted := slices.Concat(dir, options.ReadableRoots, options.WritableRoots, options.Open)
	for _, path := range slices.Concat(granted, options.Secret, options.ReadOnly) {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("workspace path %q is not absolute", path)
		}
	}
	leadsTo := map[string]string{}
	for _, path := range granted {
		p, err := locate(path)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s: %w", path, err)
		}
		if path == options.Dir && p.exists() && !p.is(fs.ModeDir) {
			return nil, fmt.Errorf("the workspace %s is not a folder; change runtime.workspace", path)
		}
		leadsTo[path] = p.path()
	}
	pin := func(paths, fallback []string) (pinned []string) {
		if len(paths) == 0 {
			paths = fallback
		}
		for _, path := range paths {
			pinned = append(pinned, leadsTo[path])
		}
		return pinned
	}
	if options.Permit == nil {
		options.Permit = func(string, bool) error { return nil }
	}
	return &Workspace{
		dir:      leadsTo[options.Dir],
		readable: slices.Concat(pin(options.ReadableRoots, dir), pin(options.WritableRoots, nil)),
		writable: pin(options.WritableRoots, dir),
		open:     pin(options.Open, nil),
		secret:   slices.Clone(options.Secret),
		readOnly: slices.Clone(options.ReadOnly),
		hidden:   options.Hidden,
		permit:   options.Permit,
	}, nil
}

// Resolve returns where a path written by a model leads: absolute, and with no link in it.
// The empty path is the workspace. Resolve grants nothing.
func (w *Workspace) Resolve(path string) (string, error) {
	p, err := w.find(path)
	if err != nil {
		return "", err
	}
	return p.path(), nil
}

// Readable resolves a path, or says why it may not be read. Open the result, with nofollow.
func (w *Workspace) Readable(path string) (string, error) {
	p, err := w.find(path)
	if err != nil {
		return "", err
	}
	if err := w.reader(p).check(path, p); err != nil {
		return "", err
	}
	return p.path(), nil
}

// Writable resolves a path, or says why it may not be written. Write to the result, with nofollow.
func (w *Workspace) Writable(path string) (string, error) {
	p, err := w.find(path)
	if err != nil {
		return "", err
	}
	dir := grants(w.dir)
	switch {
	case protect(w.secret, dir).covers(p):
		return "", secretError(path)
	case protect(w.readOnly, dir).covers(p):
		return "", fmt.Errorf("%s is protected: it is part of the agent's own configuration, which file tools cannot change; ask the owner", path)
	case p.depthAmong(grants(w.writable...), identical) == outside:
		return "", outsideError(path, p, "writable", w.writable)
	}
	if err := w.newPartitionCheck()(path, p); err != nil {
		return "", err
	}
	if err := w.permit(p.path(), true); err != nil {
		return "", err
	}
	return p.path(), nil
}

// Exists reports whether a path leads to anything. It grants nothing.
func (w *Workspace) Exists(path string) bool {
	p, err := w.find(path)
	return err == nil && p.exists()
}

// Shorten returns a resolved path relative to the workspace if it lies inside, and otherwise whole.
func (w *Workspace) Shorten(resolved string) string {
	if relative, ok := strings.CutPrefix(resolved, w.dir+"/"); ok && !strings.HasPrefix(relative, "~/") {
		return relative
	}
	return resolved
}

func (w *Workspace) find(path string) (place, error) {
	absolute, err := w.absolute(path)
	if err != nil {
		return place{}, err
	}
	p, err := locate(absolute)
	if err != nil {
		return place{}, fmt.Errorf("cannot follow %s: %w", path, err)
	}
	return p, nil
}

func (w *Workspace) absolute(path string) (string, error) {
	switch {
	case len(path) > maxPathBytes:
		return "", fmt.Errorf("the path is longer than the limit of %d bytes", maxPathBytes)
	case strings.ContainsRune(path, 0):
		return "", errors.New("the path holds a NUL character; remove it")
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~ (%w); give an absolute path", err)
		}
		return home + path[1:], nil
	case !filepath.IsAbs(path):
		return w.dir + "/" + path, nil // Join would cancel "link/.." without following the link.
	}
	return path, nil
}

// grants locates pinned paths, leaving out any that has since been replaced by a link.
func grants(pinned ...string) []place {
	var trees []place
	for _, path := range pinned {
		if tree, err := locate(path); err == nil && tree.path() == path {
			trees = append(trees, tree)
		}
	}
	return trees
}

// reader holds the rules for reading as they are on disk now, so that a walk locates them once.
type reader struct {
	secrets *protection
	allowed []place
	roots   []string
	hidden  func(path string) bool
	permit  func(path string, write bool) error

	checkPartitions func(path string, target place) error
}

func (w *Workspace) reader(top place) reader {
	open := grants(w.open...)
	hidden := func(string) bool { return false }
	if w.hidden != nil {
		hidden = w.hidden(top.path())
	}
	return reader{
		secrets: protect(w.secret, slices.Concat(grants(w.dir), open)),
		allowed: slices.Concat(grants(w.readable...), open),
		roots:   w.readable,
		hidden:  hidden,
		permit:  w.permit,

		checkPartitions: w.newPartitionCheck(),
	}
}

func (r reader) check(path string, p place) error {
	if r.secrets.covers(p) {
		return secretError(path)
	}
	if p.depthAmong(r.allowed, identical) == outside {
		return outsideError(path, p, "readable", r.roots)
	}
	if err := r.checkPartitions(path, p); err != nil {
		return err
	}
	if r.hidden(p.path()) {
		return fmt.Errorf("%s may not be read: a Read rule in permissions covers it; ask the owner", path)
	}
	return r.permit(p.path(), false)
}

func secretError(path string) error {
	return fmt.Errorf("%s is protected: file tools cannot reach the agent's secrets or state", path)
}

func outsideError(path string, p place, access string, roots []string) error {
	subject := p.path()
	if path != "" && path != subject {
		subject = fmt.Sprintf("%s leads to %s, which", path, subject)
	}
	return fmt.Errorf("%s is outside the %s roots (%s); use a path inside them, or ask the owner to add it to tools.filesystem.%sRoots",
		subject, access, strings.Join(roots, ", "), access)
}
