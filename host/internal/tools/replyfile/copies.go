package replyfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
)

const maxTotalBytes = 256 << 20

// admission outlives a reload, during which two sets of tools share one folder.
var admission sync.Mutex

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// keep names a copy after its content, so that a call which runs again after a crash takes no more room.
func (p publisher) keep(runID string, file event.File, data []byte) (path string, err error) {
	admission.Lock()
	defer admission.Unlock()
	dir := filepath.Join(p.Saved.Replies(), runID)
	path = filepath.Join(dir, file.SHA256)
	if _, err := os.Lstat(path); err != nil && !p.makeRoom(file.Size) {
		return "", fmt.Errorf("the file cannot be sent: files that are still to be delivered fill the %d MiB kept for them; tell the owner", maxTotalBytes>>20)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := nofollow.Replace(path, data); err != nil {
		return "", err
	}
	return path, os.Chmod(path, 0o600)
}

// makeRoom deletes copies that nobody is waiting for, oldest first. It counts from the disk, so a restart loses nothing.
func (p publisher) makeRoom(size int64) bool {
	root := p.Saved.Replies()
	excess := artifact.Size(root) + size - maxTotalBytes
	entries, _ := os.ReadDir(root) // Where there is no folder, there is room.
	var spent []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); excess > 0 && err == nil && !p.awaited(entry.Name()) {
			spent = append(spent, info)
		}
	}
	slices.SortFunc(spent, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, run := range spent {
		dir := filepath.Join(root, run.Name())
		if freed := artifact.Size(dir); excess > 0 && os.RemoveAll(dir) == nil {
			excess -= freed
		}
	}
	return excess <= 0
}

// Load returns the bytes of a published file. Its errors are permanent, and fit to show in a chat.
func Load(file event.File) ([]byte, error) {
	copied, err := nofollow.Open(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the kept copy of %s has been deleted", file.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the kept copy of %s: %w", file.Name, err)
	}
	defer copied.Close()
	data, err := io.ReadAll(io.LimitReader(copied, file.Size+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the kept copy of %s: %w", file.Name, err)
	}
	if checksum(data) != file.SHA256 {
		return nil, fmt.Errorf("the kept copy of %s has changed since it was published", file.Name)
	}
	return data, nil
}
