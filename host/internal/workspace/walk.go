package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
)

// Entry is a readable file or folder met on a walk.
type Entry struct {
	// Name is the path from the top of the walk.
	Name string
	// Resolved is the path to open. For a link it is the target.
	Resolved string
	IsDir    bool
}

// Walk visits what may be read below the folder top, in name order. It lists links that lead somewhere
// readable, but does not enter linked folders. visit may return fs.SkipDir for a folder, or fs.SkipAll.
func (w *Workspace) Walk(ctx context.Context, top string, visit func(Entry) error) error {
	p, err := w.find(top)
	if err != nil {
		return err
	}
	rules := w.reader(p)
	if err := rules.check(top, p); err != nil {
		return err
	}
	if err := rules.walk(ctx, p, "", visit); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

func (r reader) walk(ctx context.Context, dir place, prefix string, visit func(Entry) error) error {
	names, err := nofollow.List(dir.path())
	if err != nil && prefix == "" { // One locked folder further down does not fail the whole search.
		return err
	}
	for _, base := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		child, name := dir.child(base), path.Join(prefix, base)
		target, ok := r.follow(child)
		if !ok {
			continue
		}
		err := visit(Entry{Name: name, Resolved: target.path(), IsDir: target.is(fs.ModeDir)})
		if err == nil && child.is(fs.ModeDir) {
			err = r.walk(ctx, child, name, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// follow returns the readable file or folder that a directory entry stands for.
func (r reader) follow(p place) (place, bool) {
	if p.is(fs.ModeSymlink) {
		if r.hidden(p.path()) {
			return place{}, false
		}
		var err error
		if p, err = locate(p.path()); err != nil {
			return place{}, false
		}
	}
	return p, (p.is(regular) || p.is(fs.ModeDir)) && r.check("", p) == nil
}
