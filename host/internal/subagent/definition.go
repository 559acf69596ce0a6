// Package subagent holds the tools with which a model gets help from another: Agent and Advisor.
package subagent

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// Dir is the folder of Markdown definitions, beside the config.
	Dir = "agents"

	general = "general"

	maxDefinitions      = 100
	maxInstructionBytes = 64 << 10
	maxNameBytes        = 100
	maxDescriptionBytes = 300
)

// definition has its Prompt filled in. With nil AllowedTools it gets the tools that only read.
type definition struct {
	config.Subagent
	// mode is a permission mode that applies on top of the parent's.
	mode string
	// open lets a call choose tools from subagents.inline.allowedTools.
	open bool
	// origin is empty for a built-in agent.
	origin string
}

func builtin() Roster {
	return Roster{
		{open: true,
			Name: general, Description: "Any self-contained task.",
			Prompt: "Carry out the task, and check your result."},
		{
			Name: "explore", Description: "Finds things in files or on the web, and changes nothing.",
			Prompt: "Find what the task asks for. Search broadly, then read what matters. Give each finding with its path and line, or its URL, and say what you did not find."},
		{
			Name: "plan", Description: "Studies a change and returns the steps, and changes nothing.",
			Prompt: "Read what the task touches, then write a plan: numbered steps, the files that each changes, the risks, and how to check the result. Do not carry it out."},
	}
}

// Roster is the agents that can be named.
type Roster []definition

// Load returns the built-in agents and subagents.definitions, which replace built-in ones of the same name.
// The error joins every invalid definition.
func Load(cfg *config.Config) (Roster, error) {
	roster := builtin()
	var problems []error
	for i, listed := range cfg.Subagents.Definitions {
		agent, err := fromConfig(cfg, listed, fmt.Sprintf("subagents.definitions[%d]", i))
		if err == nil {
			err = roster.add(agent)
		}
		problems = append(problems, err)
	}
	return roster, errors.Join(problems...)
}

func fromConfig(cfg *config.Config, listed config.Subagent, key string) (_ definition, err error) {
	if listed.PromptPath != "" {
		if listed.Prompt, err = textutil.Read(cfg.Resolve(listed.PromptPath), maxInstructionBytes); err != nil {
			return definition{}, fmt.Errorf("%s.promptPath: %w", key, err)
		}
	}
	if len(listed.Prompt) > maxInstructionBytes {
		return definition{}, fmt.Errorf("%s.prompt: it is over the limit of %d KiB; shorten it", key, maxInstructionBytes>>10)
	}
	if err := checkName(listed.Name); err != nil {
		return definition{}, fmt.Errorf("%s.name: %w", key, err)
	}
	if listed.AllowedTools == nil && cfg.IsSet(key+".allowedTools") {
		listed.AllowedTools = []string{}
	}
	return definition{Subagent: listed, origin: key}, nil
}

func (r *Roster) add(one definition) error {
	switch at := r.index(one.Name); {
	case at < 0 && len(*r) >= maxDefinitions:
		return fmt.Errorf("%s: there can be %d agents; remove some", one.origin, maxDefinitions)
	case at < 0:
		*r = append(*r, one)
	case (*r)[at].origin == "":
		(*r)[at] = one
	default:
		return fmt.Errorf("%s: the name %s is taken by %s; rename one", one.origin, one.Name, (*r)[at].origin)
	}
	return nil
}

func (r Roster) index(name string) int {
	return slices.IndexFunc(r, func(one definition) bool { return strings.EqualFold(one.Name, name) })
}

func (r Roster) find(name string) (definition, error) {
	at := r.index(name)
	if at < 0 && (name == "" || name == "general-purpose") {
		at = r.index(general)
	}
	if at >= 0 {
		return r[at], nil
	}
	names := make([]string, len(r))
	for i, one := range r {
		names[i] = one.Name
	}
	return definition{}, fmt.Errorf("there is no agent named %q; the agents are %s", textutil.Head(name, maxNameBytes), strings.Join(names, ", "))
}

func checkName(name string) error {
	if strings.TrimSpace(name) == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return fmt.Errorf("an agent's name is one line of at most %d bytes", maxNameBytes)
	}
	return nil
}

func oneLine(text string) string {
	return textutil.Head(textutil.CollapseSpace(text), maxDescriptionBytes)
}
