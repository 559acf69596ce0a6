package selfconfig

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/manual"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/selfconfig/role"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/internal/turn"
)

const briefing = `You are helping your owner configure you. This is the SELF-CONFIG conversation, and it is for nothing else.
Find out what they want, then call ProposeAgentConfiguration with the smallest change that does it. The owner approves or rejects
each proposal on a card, so do not ask for consent first. Say that something has changed only when the tool's result says so.

You can propose: the Role (as "role", the whole new text); agent.name; runtime.effort, maxTurns and session.*;
context.selectedSkills and skillDisclosure; memory.maxBytes and recallTool.enabled; and, only to make them tighter,
tools.allowedTools and disallowedTools, permissions.mode, allow, ask and deny, and budget.*.
Everything else (models, channels, MCP, sandbox, paths, anything looser) is refused. Propose it anyway if the owner asks for it:
the refusal offers them the guided setup for that part.

Look a key or a feature up with SearchManual and ReadManual before you propose or explain it. Do not guess.
A patch applies to the file below. To set a key in a block that the file lacks, add the block with the key in it.
Never ask for a secret or repeat one. Secrets go in .env, or through "mono-agent configure" and "mono-agent auth login".`

// Kit is the system prompt and the only tools of the SELF-CONFIG conversation.
func (e *Editor) Kit(box *toolset.Toolbox) turn.Toolset {
	cfg := box.Config
	parts := []string{briefing}
	if edit, err := config.OpenEdit(cfg.Options()); err == nil {
		parts = append(parts, "The config file, with secrets hidden:\n"+edit.Text())
	}
	parts = append(parts, "Effective values:\n"+effectiveValues(cfg), "Your Role now:\n"+role.Of([]byte(box.Sources.Persona.Identity)))
	kit := turn.Toolset{}
	for _, offered := range box.Tools().Tools {
		if name := offered.Spec().Name; name == "ReadSkill" || name == "MemoryRecall" {
			kit.Tools = append(kit.Tools, offered)
		}
	}
	kit.System = strings.TrimSpace(strings.Join(append(parts, box.Sources.Skills.Prompt()), "\n\n"))
	kit.Tools = append(append(kit.Tools, manual.Tools()...), e)
	return kit
}

// effectiveValues lists what the file does not show: overrides, and the defaults of the keys that can be proposed.
func effectiveValues(cfg *config.Config) string {
	var lines strings.Builder
	for _, setting := range cfg.Settings() {
		if _, canPropose := proposable[setting.Key]; canPropose || setting.Source == config.SourceEnv {
			value, _ := json.Marshal(setting.Value) // it was read from JSON
			fmt.Fprintf(&lines, "%s = %s (%s)\n", setting.Key, value, setting.Source)
		}
	}
	return lines.String()
}
