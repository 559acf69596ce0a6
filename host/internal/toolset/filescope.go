package toolset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/sandbox"
	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// maxMountedRunCount bounds the mounts of a sandboxed command: it sees the files of this many of its
	// conversation's runs, and the logs of this many tasks.
	maxMountedRunCount = 100
	jobLogSuffix       = ".log"
)

// GetWorkspace returns the workspace without the saved output, attachments, eval cases and memory files that reader
// cannot read. A ledger error denies access.
func (t *Toolbox) GetWorkspace(reader event.Audience) *workspace.Workspace {
	if reader.CanRead(event.OwnerAudience) {
		return t.Workspace
	}
	allowsAudienceOf := func(getAudience func(name string) (event.Audience, error)) func(string) bool {
		return func(name string) bool {
			audience, err := getAudience(name)
			return err == nil && reader.CanRead(audience)
		}
	}
	saved := artifact.Of(t.Config)
	allowsRun, allowsTask := allowsAudienceOf(t.Ledger.GetRunAudience), allowsAudienceOf(t.Ledger.GetTaskAudience)
	partitions := []workspace.Partition{
		{Directory: string(saved), Allows: func(name string) bool { return name == filepath.Base(saved.GetJobsDirectory()) || allowsRun(name) }},
		{Directory: saved.GetJobsDirectory(), Allows: func(name string) bool { return allowsTask(strings.TrimSuffix(name, jobLogSuffix)) }},
		{Directory: saved.Attachments(), Allows: allowsAudienceOf(t.Ledger.GetAttachmentAudience)},
		{Directory: t.Config.Resolve(eval.Folder), Allows: func(string) bool { return false }},
	}
	if t.Config.Memory != nil {
		isNotMemoryFile := func(name string) bool { return !isRootMemoryFile(name) }
		partitions = append(partitions, workspace.Partition{Directory: t.Config.Resolve(t.Config.Memory.Path), Allows: isNotMemoryFile})
	}
	return t.Workspace.Restrict(partitions...)
}

// isRootMemoryFile reports whether a file at the top of memory.path holds entries. memoryPaths does not cover these
// files when that directory contains the workspace.
func isRootMemoryFile(name string) bool {
	name = strings.ToLower(name)
	_, err := time.Parse(time.DateOnly+".md", name)
	return err == nil || name == "index.md"
}

// GetPolicy returns the policy under which a command counts as read-only only if reader can read the files it names.
func (t *Toolbox) GetPolicy(reader event.Audience) *policy.Policy {
	return t.Policy.WithPaths(t.GetWorkspace(reader))
}

// GetFileScope returns the workspace and the command wrapper for the audience of call.
func (t *Toolbox) GetFileScope(call tool.Call) (*workspace.Workspace, process.Wrapper) {
	reader := call.Request.Audience
	if reader.CanRead(event.OwnerAudience) {
		return t.Workspace, t.Sandbox.Wrap
	}
	return t.GetWorkspace(reader), t.Sandbox.WrapRestricted(func() (sandbox.Restriction, error) { return t.buildRestriction(call) })
}

// buildRestriction hides from a command what GetWorkspace does, and opens the existing files of its conversation.
func (t *Toolbox) buildRestriction(call tool.Call) (sandbox.Restriction, error) {
	saved := artifact.Of(t.Config)
	restriction := sandbox.Restriction{Hidden: []string{string(saved), saved.Attachments(), t.Config.Resolve(eval.Folder)}}
	// A directory that appeared after the command started would not be masked.
	for _, directory := range []string{string(saved), saved.Attachments()} {
		if err := os.MkdirAll(directory, 0o700); err != nil {
			return restriction, err
		}
	}
	if t.Config.Memory != nil {
		root := t.Config.Resolve(t.Config.Memory.Path)
		entries, _ := os.ReadDir(root) // It does not exist before the first entry is saved.
		for _, entry := range entries {
			if isRootMemoryFile(entry.Name()) {
				restriction.Hidden = append(restriction.Hidden, filepath.Join(root, entry.Name()))
			}
		}
	}
	paths, err := t.listConversationPaths(call, saved)
	restriction.Open = slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
	return restriction, err
}

// listConversationPaths returns where the files of call's conversation that its audience can read would be.
func (t *Toolbox) listConversationPaths(call tool.Call, saved artifact.Folder) (paths []string, _ error) {
	reader := call.Request.Audience
	runs, err := t.Ledger.ListRunFiles(call.ConversationID, maxMountedRunCount)
	if err != nil {
		return nil, err
	}
	if call.RunID != "" {
		paths = append(paths, saved.RunDir(call.RunID))
	}
	for _, run := range runs {
		if !reader.CanRead(run.Audience) {
			continue
		}
		paths = append(paths, saved.RunDir(run.RunID))
		if run.AttachmentDirectory != "" {
			paths = append(paths, filepath.Join(saved.Attachments(), run.AttachmentDirectory))
		}
	}
	tasks, err := t.Ledger.Tasks(store.TaskFilter{ConversationID: call.ConversationID, Limit: maxMountedRunCount})
	for _, task := range tasks {
		if audience, err := t.Ledger.GetTaskAudience(task.ID); err == nil && reader.CanRead(audience) {
			paths = append(paths, filepath.Join(saved.GetJobsDirectory(), task.ID+jobLogSuffix))
		}
	}
	return paths, err
}
