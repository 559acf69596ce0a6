package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/skillinstall"
	"github.com/mono-agent/mono-agent/skills/managed"
)

type installSkillFlags struct {
	target                                   string
	force, project, check, update, noDocsMCP bool
}

func (a *app) installSkillCommand() *cobra.Command {
	var f installSkillFlags
	command := &cobra.Command{
		Use:   "install-skill",
		Short: "Install or update the skills that ship with mono-agent",
		Long: `Install mono-agent-composer, which teaches Claude Code and Codex to build agents,
and give them the manual as the MCP server mono-agent-docs.
With --project, check or update this agent's mono-agent-configure and mono-agent-memory instead.
A copy that has been edited is never overwritten.`,
		Example: `  mono-agent install-skill --target claude
  mono-agent install-skill --project --check
  mono-agent install-skill --project --update`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.installSkill(command.Context(), f) },
	}
	choiceFlag(command, &f.target, "target", "the assistant to install for (default both)", "claude", "codex", "both")
	flags := command.Flags()
	flags.BoolVar(&f.force, "force", false, "move an edited copy to a backup, and install a fresh one")
	flags.BoolVar(&f.project, "project", false, "work on this agent's skills; needs --check or --update")
	flags.BoolVar(&f.check, "check", false, "change nothing, and exit with 1 unless every skill is current")
	flags.BoolVar(&f.update, "update", false, "install the skills that are missing or stale")
	flags.BoolVar(&f.noDocsMCP, "no-docs-mcp", false, "install only the skill, without the manual's MCP server")
	return a.jsonFlag(command)
}

func (f installSkillFlags) validate() error {
	switch {
	case f.project && f.check == f.update:
		return misuse("--project takes either --check or --update")
	case f.project && f.target != "":
		return misuse("--target is for Claude Code and Codex; leave it out with --project")
	case !f.project && (f.check || f.update):
		return misuse("--check and --update are for an agent's skills; add --project")
	case f.check && f.force:
		return misuse("--check changes nothing; use --force with --update")
	}
	return nil
}

func (a *app) installSkill(ctx context.Context, f installSkillFlags) error {
	if err := f.validate(); err != nil {
		return err
	}
	options := skillinstall.Options{
		Force: f.force, CheckOnly: f.check, Assistant: f.target, NoDocsMCP: f.noDocsMCP,
		Home: a.home(), ClaudeConfigDir: a.getEnv("CLAUDE_CONFIG_DIR"), Environ: a.environ,
	}
	if !f.project {
		results, err := skillinstall.InstallForAssistants(ctx, options)
		if err != nil {
			return err
		}
		return a.showSkills(results, f.check)
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	for _, name := range managed.ForAgents() {
		if !slices.Contains(cfg.Context.SelectedSkills, name) {
			a.err.warning("the agent does not use " + name + " until it is in context.selectedSkills")
		}
	}
	return a.showSkills(skillinstall.InstallForAgent(cfg, options), f.check)
}

func (a *app) showSkills(outcomes []skillinstall.Result, checking bool) error {
	var messages []string
	for _, outcome := range outcomes {
		if outcome.Problem != "" {
			messages = append(messages, outcome.Name+" "+outcome.Problem)
		}
	}
	problems := strings.Join(slices.Compact(messages), "\n")
	failed := &failure{Code: "skill-not-installed", Message: problems, exitCode: 1}
	if checking {
		failed.Code = "skill-drift"
	}
	switch {
	case a.json && problems == "":
		a.out.json(map[string]any{"ok": true, "skills": outcomes})
		return nil
	case a.json:
		a.out.json(map[string]any{"ok": false, "skills": outcomes, "error": failed})
		return errShown
	}
	for _, outcome := range outcomes {
		a.out.field(outcome.Status, outcome.Path)
		if outcome.Backup != "" {
			a.out.field("backup", outcome.Backup)
		}
		if pairing := outcome.DocsMCP; pairing != nil {
			a.out.field(pairing.Status, strings.TrimSuffix(fmt.Sprintf("the MCP server %s for %s: %s", managed.CompanionName, pairing.Assistant, pairing.Reason), ": "))
		}
	}
	if problems != "" {
		return failed
	}
	return nil
}
