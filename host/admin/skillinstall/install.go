// Package skillinstall installs and checks the skills that ship with mono-agent, for coding assistants or for an agent.
package skillinstall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/skills/managed"
)

const backupDirectoryName = "skill-backups"

// Options apply to every skill of one installation.
type Options struct {
	// Force moves an edited copy to a backup and replaces it.
	Force bool
	// CheckOnly changes nothing.
	CheckOnly bool
	// Assistant is "claude" or "codex". Any other value selects both.
	Assistant string
	// NoDocsMCP leaves the assistant's MCP servers unchanged.
	NoDocsMCP bool
	// Home and ClaudeConfigDir are $HOME and $CLAUDE_CONFIG_DIR. Environ is the environment of the assistant's CLI.
	Home, ClaudeConfigDir string
	Environ               []string
}

// Result is the outcome for one copy of a skill. Status is its managed.State, or installed, updated, replaced or failed.
type Result struct {
	Name    string        `json:"name"`
	Path    string        `json:"path"`
	Status  string        `json:"status"`
	Backup  string        `json:"backup,omitempty"`
	DocsMCP *ServerResult `json:"docsMcp,omitempty"`
	// Problem is a predicate for Name that gives the cause and the fix of a failure.
	Problem string `json:"-"`
}

// InstallForAgent installs the skills of managed.ForAgents in the skills directory of cfg.
func InstallForAgent(cfg *config.Config, options Options) (results []Result) {
	root := cfg.Resolve(cmp.Or(cfg.Context.SkillsRoot, "skills"))
	for _, name := range managed.ForAgents() {
		results = append(results, installSkill(managed.Copy{Root: root, Name: name, Backups: filepath.Join(cfg.StateDir(), backupDirectoryName)}, options))
	}
	return results
}

// InstallForAssistants installs managed.Composer and the manual's MCP server for options.Assistant.
func InstallForAssistants(ctx context.Context, options Options) (results []Result, _ error) {
	if !filepath.IsAbs(options.Home) {
		return nil, errors.New("HOME is not set to a folder; set it, so that the assistants' skills can be found")
	}
	install := func(assistant, directory, claudeConfigPath string) {
		skill := managed.Copy{Root: filepath.Join(directory, "skills"), Name: managed.Composer, Backups: filepath.Join(directory, backupDirectoryName)}
		if options.NoDocsMCP {
			results = append(results, installSkill(skill, options))
		} else {
			results = append(results, installWithServer(ctx, skill, assistant, claudeConfigPath, options))
		}
	}
	if options.Assistant != "codex" {
		directory := cmp.Or(options.ClaudeConfigDir, filepath.Join(options.Home, ".claude"))
		install("claude", directory, filepath.Join(cmp.Or(options.ClaudeConfigDir, options.Home), ".claude.json"))
	}
	if options.Assistant != "claude" {
		install("codex", filepath.Join(options.Home, ".agents"), "")
	}
	return results, nil
}

func installSkill(skill managed.Copy, options Options) Result {
	state := skill.State()
	result := Result{Name: skill.Name, Path: skill.Dir(), Status: string(state)}
	var err error
	if !options.CheckOnly {
		result.Backup, err = skill.Install(options.Force)
	}
	switch {
	case state == managed.Current:
	case options.CheckOnly && state == managed.Edited:
		result.Problem = "has been edited, or was not installed by this program; --project --update --force backs it up and replaces it"
	case options.CheckOnly:
		result.Problem = fmt.Sprintf("is %s; run `mono-agent install-skill --project --update`", state)
	case errors.Is(err, managed.ErrEdited):
		result.Problem = fmt.Sprintf("was kept: %v. Add --force to back it up and replace it", err)
	case err != nil:
		result.Status, result.Problem = "failed", fmt.Sprintf("could not be installed: %v", err)
	default:
		result.Status = map[managed.State]string{managed.Missing: "installed", managed.Stale: "updated", managed.Edited: "replaced"}[state]
	}
	return result
}
