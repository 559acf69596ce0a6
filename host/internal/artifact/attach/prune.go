package attach

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
)

const (
	maxTotalBytes = 2 << 30
	// spared is how long a file stays whatever the total, since its run may not have ended.
	spared = 24 * time.Hour
)

// Prune deletes the files that are older than artifacts.retention.maxAgeDays, if the config sets it, and the oldest of more than 2 GiB.
func Prune(cfg *config.Config, now time.Time) error {
	keep, dir := cfg.Artifacts.Retention, artifact.Of(cfg).Attachments()
	if keep.DryRun {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	errs, total := []error{err}, int64(0)
	for _, folder := range folders {
		path, age := filepath.Join(dir, folder.Name()), now.Sub(folder.ModTime())
		total += artifact.Size(path)
		abandonedDraft := !folder.IsDir()
		expired := cfg.IsSet("artifacts.retention.maxAgeDays") && age > time.Duration(keep.MaxAgeDays)*24*time.Hour
		if expired || age > spared && (total > maxTotalBytes || abandonedDraft) {
			errs = append(errs, os.RemoveAll(path))
		}
	}
	return errors.Join(errs...)
}
