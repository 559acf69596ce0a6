package doctor

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/subagent"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
)

// longWork describes the tools that a host adds to the toolbox.
func (e examination) longWork(section *Section, sources toolset.Sources) {
	describe := func(tool, what string) {
		if lists := e.cfg.Tools; policy.Offered(lists.AllowedTools, lists.DisallowedTools, tool, false) {
			section.add(section.Status, "%s: %s", tool, what)
		} else {
			section.warn("%s is switched on, but tools.allowedTools or tools.disallowedTools keeps it from the model", tool)
		}
	}
	if e.cfg.ProcessJobs.Enabled {
		describe("Jobs", "commands in the background, in conversations that a later turn can reach")
	}
	if e.cfg.Monitors.Enabled {
		describe("Monitor", "commands whose lines wake such a conversation")
	}
	if e.cfg.Advisor.Model != "" {
		describe("Advisor", e.cfg.Advisor.Model)
	}
	if !e.cfg.Subagents.Enabled {
		return
	}
	roster, err := subagent.Load(e.cfg)
	if err != nil {
		section.fail(err)
		return
	}
	for _, warning := range slices.Concat(roster.AddLocalFiles(e.cfg), roster.AddBundledFiles(e.cfg, sources.AgentFiles)) {
		section.warn("%s", warning)
	}
	names := make([]string, len(roster))
	for i, one := range roster {
		names[i] = one.Name
	}
	describe("Agent", strings.Join(names, ", "))
}
