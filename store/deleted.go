package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrUnlinked refuses a new run after the ledger's files were deleted or moved, since a crash would lose it.
var ErrUnlinked = errors.New("the ledger was deleted or moved while the agent was running; restart the agent and send the request again")

// fileIdentities maps paths to the files that they named when the ledger was opened.
type fileIdentities map[string]fs.FileInfo

func statFiles(paths ...string) fileIdentities {
	files := fileIdentities{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			files[path] = info
		}
	}
	return files
}

// areLinked reports whether every path still names its file. A stat error other than ErrNotExist proves nothing.
func (files fileIdentities) areLinked() bool {
	for path, original := range files {
		current, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(current, original) {
			return false
		}
	}
	return true
}

// InPlace is false once the state directory, its lock, the database or its WAL has been deleted or moved.
func (l *Ledger) InPlace() bool { return l.lock.inPlace() && l.writer.files.areLinked() }

// RestoreDeleted writes the open database back to disk if it was deleted, and returns the path that it wrote.
// It writes nothing if the state directory was moved or its parent is gone. If the directory has another
// ledger or host by now, it writes a file beside that ledger. Call it after the last write.
func (l *Ledger) RestoreDeleted() (restoredPath string, err error) {
	path := l.writer.path
	database := fileIdentities{path: l.writer.files[path]}
	if database.areLinked() || !l.parentDirectory.areLinked() || l.lock.isMoved() {
		return "", nil
	}
	if err := os.Mkdir(l.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	restoredPath = filepath.Join(l.dir, "agent-restored-"+time.Now().UTC().Format("20060102T150405.000Z")+".db")
	if err := vacuumInto(l.writer, restoredPath); err != nil {
		return "", fmt.Errorf("restore the deleted ledger: %w", err)
	}
	if !l.lock.inPlace() {
		lock, err := lockFolder(l.dir, l.writer.options.Holder)
		if err != nil {
			return restoredPath, nil // another host has the directory, so the copy keeps its own name
		}
		defer lock.release() //nolint:errcheck // the kernel releases it at exit
	}
	if _, err := os.Lstat(path); err == nil {
		return restoredPath, nil
	}
	if err := errors.Join(os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")); err != nil {
		return restoredPath, err
	}
	return path, os.Rename(restoredPath, path)
}

// vacuumInto uses the writer's connection, which stays open; a new one could not reach a deleted file.
func vacuumInto(w *writer, targetPath string) error {
	targetPath, err := filepath.Abs(targetPath)
	if err != nil {
		return err
	}
	if err := ensurePrivateFile(targetPath); err != nil {
		return err
	}
	if _, err := w.db.Exec(`VACUUM INTO ?`, targetPath); err != nil {
		return errors.Join(explain(err, targetPath), os.Remove(targetPath))
	}
	return nil
}

// isMoved reports whether the lock file still exists under another path.
func (l *folderLock) isMoved() bool {
	info, err := l.file.Stat()
	return !l.inPlace() && err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0
}
