package confighistory

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
)

// ErrChanged refuses a change whose files are no longer as they were when it was made.
var ErrChanged = errors.New("the config or the identity has changed since this change was proposed, so nothing was applied")

// Change takes the pair from one state to another. Both name the same identity file.
type Change struct {
	Before, After Pair
	By, Note      string
}

// reached marks each point at which a crash has to be survivable. Tests kill the process there.
var reached = func(string) {}

func (h *History) journal() string { return filepath.Join(h.dir, "applying") }

func (h *History) lock() (*flock.Flock, error) {
	return flock.New(filepath.Join(h.dir, "lock"), flock.SetPermissions(0o600)), os.MkdirAll(h.dir, 0o700)
}

// ifUnlocked does nothing while a change is being applied. It first undoes one that was cut short.
func (h *History) ifUnlocked(do func() error) error {
	lock, err := h.lock()
	if err != nil {
		return err
	}
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer lock.Close()
	if err := h.undo(); err != nil {
		return err
	}
	return do()
}

// Recover restores the old pair if a crash cut a change short. Call it before reading the config.
func (h *History) Recover() error {
	if missing(h.journal()) {
		return nil
	}
	return h.ifUnlocked(func() error { return nil })
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Apply writes both files and calls prove. If that fails, or the process dies first, both are restored.
func (h *History) Apply(ctx context.Context, change Change, prove func() error) (Version, error) {
	lock, err := h.lock()
	if err != nil {
		return Version{}, err
	}
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return Version{}, err
	}
	defer lock.Close()
	if err := h.begin(change); err != nil {
		return Version{}, err
	}
	if err := h.carryOut(change, prove); err != nil {
		if undoErr := h.undo(); undoErr != nil {
			return Version{}, fmt.Errorf("%w\nThe old files could not be restored (%w); the next command tries again", err, undoErr)
		}
		return Version{}, fmt.Errorf("%w\nThe change was rolled back, and the old config and identity are in place", err)
	}
	// The change is in force now, so a version that cannot be written is left for the next Notice to find.
	version, _ := h.keep(change.After, change.By, change.Note)
	reached("recorded")
	if err := os.Remove(h.journal()); err != nil {
		return version, err
	}
	reached("committed")
	return version, syncFolder(h.dir)
}

func (h *History) begin(change Change) error {
	if err := errors.Join(h.undo(), h.notice(ByHand, "")); err != nil {
		return err
	}
	now, err := h.Read(change.Before.IdentityPath)
	if err != nil {
		return err
	}
	if !now.equal(change.Before) {
		return ErrChanged
	}
	reached("checked")
	return save(h.journal(), change)
}

func (h *History) carryOut(change Change, prove func() error) error {
	for _, file := range h.files(change) {
		reached("writing " + filepath.Base(file.path))
		if !bytes.Equal(file.before, file.after) {
			if err := writeFile(file.path, file.after); err != nil {
				return err
			}
		}
	}
	reached("written")
	if err := prove(); err != nil {
		return err
	}
	reached("proven")
	return nil
}

type fileChange struct {
	path          string
	before, after []byte
}

func (h *History) files(change Change) []fileChange {
	return []fileChange{
		{h.place.Path, change.Before.Config, change.After.Config},
		{h.place.Resolve(change.After.IdentityPath), change.Before.Identity, change.After.Identity},
	}
}

// undo restores the files of the journalled change, if there is one. A file that someone has edited since is theirs, and stays.
func (h *History) undo() error {
	data, err := os.ReadFile(h.journal())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var change Change
	if err == nil {
		err = json.Unmarshal(data, &change)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w; check the config and the identity, and then delete that file", h.journal(), err)
	}
	for _, file := range h.files(change) {
		reached("restoring " + filepath.Base(file.path))
		now, err := readFile(file.path)
		if err == nil && bytes.Equal(now, file.after) && !bytes.Equal(now, file.before) {
			err = writeFile(file.path, file.before)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(h.notice("recovery", "an unfinished change was undone"), os.Remove(h.journal()))
}

// writeFile goes through a symbolic link, and keeps the file's mode. Nil removes the file.
func writeFile(path string, content []byte) error {
	if content == nil {
		return os.Remove(path)
	}
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		target, err = filepath.EvalSymlinks(filepath.Dir(path))
		target = filepath.Join(target, filepath.Base(path))
	}
	if err == nil {
		err = nofollow.Replace(target, content)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// Rollback makes an earlier version the current one, as a new version. Zero is the one before the latest,
// or the latest itself when the config has been deleted.
func (h *History) Rollback(ctx context.Context, number int, prove func() error) (Version, error) {
	if err := h.Notice(ByHand); err != nil {
		return Version{}, err
	}
	if number == 0 {
		if number = h.latest().Number; !missing(h.place.Path) {
			number--
		}
		if number < 1 {
			return Version{}, errors.New("there is no earlier version to go back to")
		}
	}
	target, err := h.load(number)
	if err != nil {
		return Version{}, err
	}
	now, err := h.Read(target.IdentityPath)
	if err != nil {
		return Version{}, err
	}
	if now.equal(target.Pair) {
		return Version{}, fmt.Errorf("the config and the identity are already as in version %d", number)
	}
	return h.Apply(ctx, Change{now, target.Pair, "rollback", fmt.Sprint("back to version ", number)}, prove)
}
