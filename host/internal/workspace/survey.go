package workspace

import (
	"io/fs"

	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
)

// Sighting is something that a program would meet in a folder.
type Sighting struct {
	// Path is absolute, and may end in a link.
	Path string
	// IsDir is false for a link to a folder.
	IsDir bool
	// Readable is false for whatever Walk leaves out.
	Readable bool
}

// Survey shows everything directly inside a folder, guarded or not, and enters the folders for which visit
// returns true. A path that is no folder holds nothing. Survey is for judging commands: what it finds is
// not for the model's eyes.
func (w *Workspace) Survey(top string, visit func(Sighting) (enter bool)) error {
	p, err := w.find(top)
	if err != nil || !p.is(fs.ModeDir) {
		return err
	}
	return w.reader(p).survey(p, visit)
}

func (r reader) survey(dir place, visit func(Sighting) bool) error {
	names, err := nofollow.List(dir.path())
	if err != nil {
		return err
	}
	for _, base := range names {
		child := dir.child(base)
		_, readable := r.follow(child)
		seen := Sighting{Path: child.path(), IsDir: child.is(fs.ModeDir), Readable: readable}
		if visit(seen) && seen.IsDir {
			if err := r.survey(child, visit); err != nil {
				return err
			}
		}
	}
	return nil
}
