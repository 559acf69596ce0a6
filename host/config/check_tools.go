package config

import (
	"fmt"
	"slices"
)

// toolNames serves only to spot misspellings. Other names are allowed, since MCP servers bring their own.
var toolNames = []string{
	"Read", "Write", "Edit", "Glob", "Grep", "Bash", "Exec", "NodeRepl", "WebFetch", "WebSearch", "Agent",
	"ReadSkill", "MemoryRecall", "Remember", "Forget", "RunHistory", "SessionHistory", "PublishReplyFile", "AskUser",
	"SlackSendMessage", "TelegramSendMessage", "TelegramSendFile", "SetConversationTitle", "Monitor", "MonitorStop",
	"Advisor", "Plan", "Todo", "Jobs", "JobStop", "AskAgent",
}

// IsBuiltinTool reports whether a name is that of one of the agent's own tools, switched on or not.
func IsBuiltinTool(name string) bool { return slices.Contains(toolNames, name) }

func modernToolName(name string) string {
	switch name {
	case "read_skill", "run_history", "session_history", "memory_recall", "slack_send_message", "telegram_send_message", "ask_user":
		return nearest(name, toolNames)
	case "telegram_send_document", "telegram_send_photo":
		return "TelegramSendFile"
	case "telegram_ask", "TelegramAskButtons":
		return "AskUser"
	}
	return name
}

func (l *loader) checkTools() {
	tools, subagents := &l.cfg.Tools, &l.cfg.Subagents
	l.checkToolLists("tools", &tools.AllowedTools, &tools.DisallowedTools)
	l.checkToolLists("subagents.inline", &subagents.Inline.AllowedTools, new([]string))
	for i := range subagents.Definitions {
		key, child := indexed("subagents.definitions", i), &subagents.Definitions[i]
		l.checkToolLists(key, &child.AllowedTools, &child.DisallowedTools)
		if slices.Contains(child.AllowedTools, "*") {
			l.fail(key+".allowedTools", `a subagent cannot be given "*"`, "List its tools by name.")
		}
		if (child.Prompt == "") == (child.PromptPath == "") {
			l.fail(key+".prompt", "a subagent needs exactly one of prompt and promptPath", "Write one of them.")
		}
	}
	unique(l, "subagents.definitions", "name", subagents.Definitions, func(s Subagent) string { return s.Name })
	for i, plugin := range l.cfg.Channels.Plugins {
		if plugin.A2A != nil {
			unique(l, indexed("channels.plugins", i)+".config.remoteAgents", "name", plugin.A2A.RemoteAgents, func(r RemoteAgent) string { return r.Name })
		}
	}
}

// checkToolLists compares names as written: two old names may have become one tool, and that is no mistake.
func (l *loader) checkToolLists(block string, allowed, denied *[]string) {
	for i, name := range *denied {
		if name != "" && l.cfg.IsSet(block+".allowedTools") && slices.Contains(*allowed, name) {
			l.fail(indexed(block+".disallowedTools", i), fmt.Sprintf("%q is both allowed and disallowed", name), "Remove it from one of the lists.")
		}
	}
	*allowed = l.modernTools(block+".allowedTools", *allowed)
	*denied = l.modernTools(block+".disallowedTools", *denied)
}

func (l *loader) modernTools(list string, names []string) []string {
	modern := slices.Clone(names)[:0]
	for i, name := range names {
		key, current := indexed(list, i), modernToolName(name)
		switch {
		case slices.Contains(names[:i], name):
			l.fail(key, fmt.Sprintf("%q is listed twice", name), "Remove one.")
		case current != name:
			l.warn(l.originOf(key), key, fmt.Sprintf("%q is an old spelling", name), fmt.Sprintf("Write %q.", current))
		case name != "*" && !slices.Contains(toolNames, name):
			if near := nearest(name, toolNames); near != "" {
				l.warn(l.originOf(key), key, fmt.Sprintf("no built-in tool is called %q", name), fmt.Sprintf("Did you mean %q?", near))
			}
		}
		if !slices.Contains(modern, current) {
			modern = append(modern, current)
		}
	}
	return modern
}
