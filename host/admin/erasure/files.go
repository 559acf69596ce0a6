package erasure

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/mcp/apps"
	"github.com/mono-agent/mono-agent/host/internal/task/job"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/store"
)

// removeFiles deletes the saved outputs, reply files, checkpoints, app pages, job logs and attachments that intent lists.
func removeFiles(cfg *config.Config, intent deletionIntent) error {
	var attachmentErr error
	for _, directory := range intent.AttachmentDirectories {
		attachmentErr = errors.Join(attachmentErr, os.RemoveAll(filepath.Join(artifact.Of(cfg).Attachments(), directory)))
	}
	return errors.Join(
		artifact.Of(cfg).Remove(intent.RunIDs),
		apps.Remove(cfg.StateDir(), intent.RunIDs),
		job.RemoveOutputs(cfg, intent.TaskIDs),
		attachmentErr,
	)
}

// listRemainingCopies returns the paths of the ledger files that store.Salvage kept, which no erasure changes.
func listRemainingCopies(cfg *config.Config) (paths []string) {
	directory := filepath.Join(cfg.StateDir(), store.DamagedDirectory)
	entries, err := os.ReadDir(directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []string{directory}
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(directory, entry.Name()))
	}
	return paths
}

// FormatCopyWarning returns the warning for the RemainingCopies of a result, which must not be empty.
func FormatCopyWarning(paths []string) string {
	return "A damaged ledger kept by `runs salvage` may still hold the text. To erase it, delete " + strings.Join(paths, " and ")
}

// redactSavedOutputs applies redact to the tool results that were too long for the history of the runs in runIDs.
func redactSavedOutputs(cfg *config.Config, runIDs []string, redact func(string) string) error {
	var errs []error
	for _, runID := range runIDs {
		directory := artifact.Of(cfg).RunDir(runID)
		entries, err := os.ReadDir(directory)
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
			return !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".txt"
		})
		for _, entry := range entries {
			errs = append(errs, redactFile(filepath.Join(directory, entry.Name()), redact))
		}
	}
	return errors.Join(errs...)
}

func redactFile(path string, redact func(string) string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if redacted := redact(string(content)); redacted != string(content) {
		return nofollow.Replace(path, []byte(redacted))
	}
	return nil
}

func eraseLogLines(cfg *config.Config, match func(line string) bool) error {
	agentService, err := service.For(cfg.Options())
	if err != nil {
		return err
	}
	return agentService.EraseLogLines(match)
}
