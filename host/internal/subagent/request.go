package subagent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const maxPromptBytes = 256 << 10

var (
	// parentsOwn are about the conversation with a person, which a child does not have.
	parentsOwn = []string{agentTool, "AskUser", "PublishReplyFile", "SetConversationTitle", "Monitor", "MonitorStop", "Jobs", "JobStop", "Plan", "Todo", "ToolSearch"}
	// readers is what a child gets by default.
	readers = []string{"Read", "Glob", "Grep", "WebFetch", "WebSearch", "MemoryRecall"}
)

// job is what a model asks of one child.
type job struct {
	Prompt       string   `json:"prompt,omitempty" jsonschema:"The whole task. The child sees nothing else of this conversation."`
	Name         string   `json:"name,omitempty" jsonschema:"Which agent. Default: general."`
	Description  string   `json:"description,omitempty" jsonschema:"The task in a few words, for the user."`
	SystemPrompt string   `json:"systemPrompt,omitempty" jsonschema:"Defines a new agent for this task."`
	Tools        []string `json:"tools,omitempty" jsonschema:"The only tools that it gets."`
	Effort       string   `json:"effort,omitempty"`
	// Type is what models trained on Claude Code write for Name.
	Type string `json:"subagent_type,omitempty" arg:"hidden"`
}

func (a *Agent) allowsInline() bool {
	enabled := a.Config.Subagents.Inline.Enabled
	return enabled == nil || *enabled
}

// request gives the child no tool that the call's own run lacks. The turn adds its parent's mode, grants and identity.
func (a *Agent) request(call tool.Call, asked job) (event.Request, error) {
	switch {
	case strings.TrimSpace(asked.Prompt) == "":
		return event.Request{}, errors.New("prompt is required")
	case len(asked.Prompt) > maxPromptBytes || len(asked.SystemPrompt) > maxInstructionBytes:
		return event.Request{}, fmt.Errorf("prompt can have %d KiB and systemPrompt %d KiB; name files instead of quoting them", maxPromptBytes>>10, maxInstructionBytes>>10)
	case asked.Effort != "" && !config.ValidEffort(asked.Effort):
		return event.Request{}, fmt.Errorf("effort has to be one of %s", strings.Join(config.Efforts, ", "))
	}
	agent, err := a.choose(asked)
	if err != nil {
		return event.Request{}, err
	}
	names, err := a.toolsOf(agent, asked.Tools, call.Tools)
	parent, limits := call.Request, a.Config.Subagents
	return event.Request{
		Channel: event.Subagent, Source: agent.Name, Text: asked.Prompt, Group: parent.Group, Tools: names, Mode: cmp.Or(agent.mode, parent.Mode),
		Model: cmp.Or(agent.Model, parent.Model), Effort: cmp.Or(agent.Effort, asked.Effort, parent.Effort), MaxRunMs: int64(cmp.Or(agent.TimeoutMs, limits.TimeoutMs)),
		Parent: &event.Parent{RunID: call.RunID, CallID: call.ID, Instructions: a.Redact(agent.Prompt), MaxSteps: cmp.Or(agent.MaxTurns, limits.MaxTurns)},
	}, err
}

func (a *Agent) choose(asked job) (definition, error) {
	name := cmp.Or(asked.Name, asked.Type)
	if asked.SystemPrompt == "" {
		return a.Roster().find(name)
	}
	name = cmp.Or(name, "inline")
	named, err := a.Roster().find(name)
	switch {
	case !a.allowsInline():
		return definition{}, errors.New("subagents.inline.enabled is off; leave systemPrompt out, and name an agent")
	case err == nil && !named.open: // it would pass for the owner's agent on an approval card
		return definition{}, fmt.Errorf("%s has instructions of its own; leave systemPrompt out, or choose a new name", name)
	}
	return definition{open: true, Name: name, Prompt: asked.SystemPrompt}, checkName(name)
}

// toolsOf returns a list that is never nil.
func (a *Agent) toolsOf(agent definition, wanted []string, parents []tool.Tool) ([]string, error) {
	allowed := agent.AllowedTools
	if allowed == nil {
		allowed = readers
	}
	if ceiling := a.Config.Subagents.Inline.AllowedTools; agent.open && a.allowsInline() && a.Config.IsSet("subagents.inline.allowedTools") {
		if allowed = ceiling; len(wanted) == 0 {
			allowed = slices.DeleteFunc(slices.Clone(readers), func(name string) bool { return !slices.Contains(ceiling, name) && !slices.Contains(ceiling, "*") })
		}
	}
	available := slices.DeleteFunc(slices.Clone(parents), func(one tool.Tool) bool {
		served, external := one.(interface{ Server() string })
		given := lists(allowed, one) || (external && slices.Contains(agent.MCPServers, served.Server()))
		return !given || lists(agent.DisallowedTools, one) || slices.Contains(parentsOwn, one.Spec().Name)
	})
	names, all := []string{}, []string{}
	for _, one := range available {
		if all = append(all, one.Spec().Name); len(wanted) == 0 || lists(wanted, one) {
			names = append(names, one.Spec().Name)
		}
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(available, func(one tool.Tool) bool { return lists([]string{name}, one) }) {
			return nil, fmt.Errorf("%s cannot have the tool %q; it can have: %s", agent.Name, textutil.Head(name, maxNameBytes), cmp.Or(strings.Join(all, ", "), "none"))
		}
	}
	return names, nil
}

func lists(names []string, one tool.Tool) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == "*" || name == one.Spec().Name || slices.Contains(executor.GetAliases(one), name)
	})
}
