package skillinstall

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mono-agent/mono-agent/skills/managed"
)

// ServerResult is the outcome for the manual's MCP server. Status is installed, updated, current, skipped, kept or failed.
type ServerResult struct {
	Assistant string `json:"assistant"`
	Status    string `json:"status"`
	Reason    string `json:"reason,omitempty"`
}

// installWithServer changes both skill and the MCP entry of assistant, or neither.
func installWithServer(ctx context.Context, skill managed.Copy, assistant, claudeConfigPath string, options Options) Result {
	server := &ServerResult{Assistant: assistant, Status: "skipped"}
	install := func() Result {
		result := installSkill(skill, options)
		result.DocsMCP = server
		return result
	}
	assistantPath, err := exec.LookPath(assistant)
	if err != nil {
		server.Reason = "it is not on PATH"
		return install()
	}
	if skill.State() == managed.Edited && !options.Force {
		server.Reason = "the skill was kept"
		return install()
	}
	companion := managed.Companion{Assistant: assistantPath, Environ: options.Environ, ClaudeConfig: claudeConfigPath}
	var previousState managed.State
	var undo func() error
	if companion.Program, err = findStableExecutable(); err == nil {
		previousState, undo, err = companion.Pair(ctx)
	}
	if err != nil {
		if server.Status = "failed"; errors.Is(err, managed.ErrEdited) {
			server.Status = "kept"
			err = fmt.Errorf("%s has another MCP server named %s, which is never replaced; remove it with `%[1]s mcp remove %[2]s`", assistant, managed.CompanionName)
		}
		return Result{
			Name: skill.Name, Path: skill.Dir(), Status: string(skill.State()), DocsMCP: server,
			Problem: fmt.Sprintf("was left as it is for %s: %v. Add --no-docs-mcp to install only the skill", assistant, err),
		}
	}
	server.Status = map[managed.State]string{managed.Missing: "installed", managed.Stale: "updated", managed.Current: "current"}[previousState]
	result := install()
	if result.Problem != "" && previousState != managed.Current {
		server.Status, server.Reason = "skipped", "the skill could not be installed"
		if err := undo(); err != nil {
			server.Status, server.Reason = "failed", "the entry could not be restored: "+err.Error()
		}
	}
	return result
}

// findStableExecutable prefers this program's entry on PATH, which is often a symlink that survives an upgrade.
func findStableExecutable() (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	if pathEntry, err := exec.LookPath("mono-agent"); err == nil && filepath.IsAbs(pathEntry) {
		executableInfo, _ := os.Stat(executable) // SameFile is false for a nil FileInfo
		if entryInfo, _ := os.Stat(pathEntry); os.SameFile(executableInfo, entryInfo) {
			return pathEntry, nil
		}
	}
	return executable, nil
}
