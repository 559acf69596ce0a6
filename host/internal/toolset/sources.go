// Package toolset turns a config into what a turn works with: the system prompt, the tools, and the guards around them.
package toolset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/toolset/bundle"
	"github.com/mono-agent/mono-agent/host/internal/toolset/project"
	"github.com/mono-agent/mono-agent/skills"
)

// Sources is what the files that a config names hold. Reading them starts nothing.
type Sources struct {
	Persona prompt.Persona
	Skills  *skills.Library
	Servers []mcp.Server
	// AgentFiles are the definitions that bundles bring. A name is bundle:agent, and a path lies inside its bundle.
	AgentFiles []bundle.Agent
	// Project is the trusted instructions of the workspace, as a part of the system prompt.
	Project string
	// Loaded says what the workspace and the bundles bring, and Withheld what is left out and why. Both are for the owner.
	Loaded, Withheld []string
}

// ReadSources reports the trouble with every file at once.
func ReadSources(cfg *config.Config) (Sources, error) {
	sources, contextErr, serversErr := ExamineSources(cfg)
	return sources, errors.Join(contextErr, serversErr)
}

// ExamineSources tells the trouble with the owner's MCP servers apart from the rest. What it returns is usable either way.
func ExamineSources(cfg *config.Config) (s Sources, contextErr, serversErr error) {
	var personaErr, skillsErr error
	record := project.RecordOf(cfg)
	bundles, bundlesErr := bundle.Load(cfg, record.Trusts)
	s.Persona, personaErr = prompt.ReadPersona(cfg)
	settings := cfg.Context
	s.Skills, skillsErr = skills.Open(skills.Options{
		Root: skillsRoot(cfg), Selected: settings.SelectedSkills, Bundled: bundles.Skills,
		MaxBytes: settings.SkillMaxBytes, Disclosure: settings.SkillDisclosure,
	})
	if skillsErr != nil {
		s.Skills, _ = skills.Open(skills.Options{}) // with none selected, none can be at fault
	}
	s.Servers, serversErr = mcp.Load(cfg)
	for _, server := range bundles.Servers {
		if slices.ContainsFunc(s.Servers, func(other mcp.Server) bool { return other.Name == server.Name }) {
			bundles.Warnings = append(bundles.Warnings, fmt.Sprintf("a bundle's MCP server is left out: two servers are named %s; rename one", server.Name))
			continue
		}
		s.Servers = append(s.Servers, server)
	}
	s.AgentFiles, s.Loaded, s.Withheld = bundles.Agents, bundles.Summaries, bundles.Warnings
	s.addProject(cfg, record)
	return s, errors.Join(personaErr, skillsErr, bundlesErr), serversErr
}

func (s *Sources) addProject(cfg *config.Config, record project.Record) {
	section, files, warning := project.InForce(cfg, record)
	if s.Project = section; len(files) > 0 {
		s.Loaded = append(s.Loaded, "trusted instructions from "+strings.Join(files, ", "))
	}
	if warning != "" {
		s.Withheld = append(s.Withheld, warning)
	}
}

func skillsRoot(cfg *config.Config) string {
	return cfg.Resolve(cmp.Or(cfg.Context.SkillsRoot, "skills"))
}

// Secrets returns the credentials of the MCP servers.
func (s Sources) Secrets() []string {
	var secrets []string
	for _, server := range s.Servers {
		secrets = append(secrets, server.Secrets...)
	}
	return secrets
}
