package managed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxCopyBytes = 4 << 20

// State is how a copy compares with this release's skill.
type State string

// The four states.
const (
	Missing State = "missing"
	Current State = "current"
	// Stale is a copy that another release wrote and nobody has changed.
	Stale State = "stale"
	// Edited is anything else, a copy of unknown origin included.
	Edited State = "edited"
)

// ErrEdited refuses to replace somebody's work.
var ErrEdited = errors.New("it has been edited, or was not installed by this program")

// Copy is a place for a managed skill.
type Copy struct {
	// Root is the folder of skills, which need not exist.
	Root, Name string
	// Backups is where Install moves an edited copy. It is outside Root, so that the copy no longer loads.
	Backups string
}

// Dir is the skill's folder.
func (c Copy) Dir() string { return filepath.Join(c.Root, c.Name) }

func (c Copy) file() string { return filepath.Join(c.Dir(), "SKILL.md") }

// State does not count a change of encoding or line ends as an edit.
func (c Copy) State() State {
	text, err := textutil.Read(c.file(), maxCopyBytes)
	switch {
	case err != nil && !exists(c.file()) && (!exists(c.Dir()) || isFolder(c.Dir())):
		return Missing
	case text == Text(c.Name):
		return Current
	case isIntact(text):
		return Stale
	}
	return Edited
}

// exists counts a broken link.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Install makes the copy current. An edited one is ErrEdited, unless force lets its folder be moved to backup.
func (c Copy) Install(force bool) (backup string, err error) {
	switch state := c.State(); {
	case state == Current:
		return "", nil
	case state == Edited && !force:
		return "", ErrEdited
	case state == Edited:
		if backup, err = c.moveAway(); err != nil {
			return "", fmt.Errorf("back it up: %w; move the folder away yourself", err)
		}
	}
	if err := os.MkdirAll(c.Dir(), 0o755); err != nil {
		return backup, err
	}
	path := c.file()
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return backup, renameio.WriteFile(path, []byte(Text(c.Name)), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

func (c Copy) moveAway() (string, error) {
	if err := os.MkdirAll(c.Backups, 0o700); err != nil {
		return "", err
	}
	parent, err := os.MkdirTemp(c.Backups, time.Now().Format("2006-01-02-"))
	if err != nil {
		return "", err
	}
	backup := filepath.Join(parent, c.Name)
	if err := os.Rename(c.Dir(), backup); err != nil {
		return "", errors.Join(err, os.Remove(parent))
	}
	return backup, nil
}
