// Package artifact keeps the files that belong to runs, each run's in its own folder.
package artifact

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Folder is where saved tool output goes. File tools may read it.
type Folder string

// Of returns an agent's folder.
func Of(cfg *config.Config) Folder {
	return Folder(filepath.Join(resolved(cfg.Resolve(cfg.Artifacts.Dir)), "tool-output"))
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// RunDir is the folder of one run, which may not exist yet.
func (f Folder) RunDir(runID string) string { return filepath.Join(string(f), runID) }

// GetJobsDirectory returns the directory that holds one ID.log for each background job or monitor.
func (f Folder) GetJobsDirectory() string { return filepath.Join(string(f), "jobs") }

// Attachments is where files that people sent are kept. File tools may read it.
func (f Folder) Attachments() string { return filepath.Join(filepath.Dir(string(f)), "attachments") }

// Replies holds a folder for each run that added files to its answer. No tool may read or change it.
func (f Folder) Replies() string { return filepath.Join(filepath.Dir(string(f)), "reply-files") }

// Spill saves a result that is too long to show. The name follows from the content,
// so that a repeated result reads the same to the model and to the repeat breaker.
func (f Folder) Spill(call tool.Call, whole []byte) (string, error) {
	dir := f.RunDir(call.RunID)
	sum := sha256.Sum256(whole)
	path := filepath.Join(dir, fmt.Sprintf("%x.txt", sum[:6]))
	// A command may be able to write here, and must not lead the host elsewhere with a link.
	return path, nofollow.Replace(path, whole)
}

// Remove deletes the files of runs.
func (f Folder) Remove(runIDs []string) error {
	var errs []error
	for _, id := range runIDs {
		errs = append(errs, os.RemoveAll(f.RunDir(id)), os.RemoveAll(filepath.Join(f.Replies(), id)))
	}
	return errors.Join(errs...)
}

// Size adds up the files in a tree. What cannot be examined counts as nothing.
func Size(tree string) (total int64) {
	_ = filepath.WalkDir(tree, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
