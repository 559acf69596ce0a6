package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Holder describes the process that has a folder's lock.
type Holder struct {
	PID     int       `json:"pid"`
	Command string    `json:"command"`
	Since   time.Time `json:"since"`
}

// LockedError says that another host has the folder. Holder is zero in the instant before it has named itself.
type LockedError struct {
	Holder Holder
}

func (e *LockedError) Error() string {
	if e.Holder.PID == 0 {
		return "another mono-agent process is starting in this folder; run `mono-agent status` to see it"
	}
	return fmt.Sprintf("this agent is already running: `%s` (pid %d) has held the folder since %s; stop that process first, or talk to it with `mono-agent ask` or `mono-agent tui`",
		e.Holder.Command, e.Holder.PID, e.Holder.Since.Local().Format(time.DateTime))
}

// folderLock is an flock, which the kernel drops when its process dies, so there is never a stale lock to clear.
type folderLock struct {
	file *flock.Flock
	held os.FileInfo
}

func lockFolder(dir string, holder Holder) (*folderLock, error) {
	path := filepath.Join(dir, "host.lock")
	file := flock.New(path, flock.SetPermissions(0o600))
	locked, err := file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	if !locked {
		var other LockedError
		if data, err := os.ReadFile(path); err == nil {
			_ = json.Unmarshal(data, &other.Holder) // an unreadable note leaves the holder unnamed
		}
		return nil, &other
	}
	if note, err := json.Marshal(holder); err == nil {
		_ = os.WriteFile(path, note, 0o600) // the lock holds even when a full disk refuses the note
	}
	held, _ := os.Stat(path) // without it the folder reads as lost, which it then is
	return &folderLock{file, held}, nil
}

func (l *folderLock) inPlace() bool {
	now, err := os.Stat(l.file.Path())
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || os.SameFile(now, l.held))
}

func (l *folderLock) release() error {
	if l.inPlace() {
		_ = os.Truncate(l.file.Path(), 0) // so that the next holder is never reported under this one's name
	}
	return l.file.Unlock()
}
