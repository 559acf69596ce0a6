package job

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/store"
)

const outputSuffix = ".log"

// outputDir lies among the saved tool output, which file tools may read.
func outputDir(cfg *config.Config) string { return artifact.Of(cfg).GetJobsDirectory() }

func outputPath(cfg *config.Config, id string) string {
	return filepath.Join(outputDir(cfg), id+outputSuffix)
}

// RemoveOutputs deletes the output files of the jobs and monitors among taskIDs.
func RemoveOutputs(cfg *config.Config, taskIDs []string) error {
	var errs []error
	for _, taskID := range taskIDs {
		errs = append(errs, os.RemoveAll(outputPath(cfg, taskID)))
	}
	return errors.Join(errs...)
}

// pruneTasks deletes the ended tasks that exceed retention, and then the oldest output files beyond artifactMaxBytes.
func (m *Manager) pruneTasks() error {
	cfg := m.GetConfig()
	if !cfg.ProcessJobs.Enabled {
		return nil
	}
	retention, directory := cfg.ProcessJobs.Retention, outputDir(cfg)
	// Files are listed before rows, so a file without a row cannot belong to a new task.
	names, err := nofollow.List(directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var retainedTasks []store.Task
	for _, kind := range kinds {
		if _, err := m.Ledger.PruneTasks(kind, millis(retention.MaxAgeMs), retention.MaxRecords); err != nil {
			return err
		}
		tasks, err := m.Ledger.Tasks(store.TaskFilter{Kind: kind})
		if err != nil {
			return err
		}
		retainedTasks = append(retainedTasks, tasks...)
	}
	slices.SortFunc(retainedTasks, func(a, b store.Task) int { return b.EndedAt.Compare(a.EndedAt) })
	isRetained, remainingBytes := map[string]bool{}, int64(retention.ArtifactMaxBytes)
	for _, stored := range retainedTasks {
		name := stored.ID + outputSuffix
		if info, err := os.Lstat(filepath.Join(directory, name)); err == nil && !stored.EndedAt.IsZero() {
			remainingBytes -= info.Size()
		}
		isRetained[name] = remainingBytes >= 0 || stored.EndedAt.IsZero()
	}
	var errs []error
	for _, name := range names {
		if strings.HasSuffix(name, outputSuffix) && !isRetained[name] {
			errs = append(errs, os.Remove(filepath.Join(directory, name)))
		}
	}
	return errors.Join(errs...)
}
