package subagent

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/internal/turn"
)

const briefing = "You are a subagent: another agent gave you this task, and sees only your final message. Nobody can answer a question, so put all that you found or did in that message."

// ChildKit gives a child its own system prompt.
func ChildKit(req event.Request, kit turn.Toolset, box *toolset.Toolbox) turn.Toolset {
	kit = kit.KeepOnly(req.Tools)
	// Its tools were chosen for it, so it has no need to search for them.
	kit.Tools, kit.Deferred, kit.Variant, kit.Warnings = slices.Concat(kit.Tools, kit.Deferred), nil, kit.Variant+" child", nil
	var skills string
	if kit.Find("ReadSkill") != nil {
		skills = box.Sources.Skills.Prompt()
	}
	kit.System = prompt.Persona{Identity: req.Parent.Instructions}.System(box.Dir, briefing, skills, box.Sources.Project)
	return kit
}

// ParentKit lists the agents in the system prompt of a run that can start them.
func ParentKit(req event.Request, kit turn.Toolset) turn.Toolset {
	a, offered := kit.Find(agentTool).(*Agent)
	if !offered || (req.Tools != nil && !slices.Contains(req.Tools, agentTool)) {
		return kit
	}
	a.warnOnce.Do(func() {
		for _, text := range a.Warnings() {
			kit.Warnings = append(slices.Clip(kit.Warnings), event.Warning{Code: "subagent", Text: text})
		}
	})
	lines := []string{"Subagents, for the Agent tool. Unless tools are named here, they only read:"}
	for _, one := range a.Roster() {
		line := "- " + one.Name + ": " + oneLine(one.Description)
		if ceiling := a.Config.Subagents.Inline.AllowedTools; one.open && a.allowsInline() && len(ceiling) > 0 {
			line += " You may ask for these tools: " + strings.Join(ceiling, ", ")
		} else if names := slices.Concat(one.AllowedTools, one.MCPServers); len(names) > 0 {
			line += " Tools: " + oneLine(strings.Join(names, ", "))
		}
		lines = append(lines, line)
	}
	kit.System += "\n\n" + strings.Join(lines, "\n")
	return kit
}
