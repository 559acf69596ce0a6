package config

import "strings"

func (l *loader) checkHooks() {
	h := l.cfg.Hooks
	l.checkHookGroups("hooks.PreToolUse", h.PreToolUse)
	l.checkHookGroups("hooks.PostToolUse", h.PostToolUse)
	l.checkHookGroups("hooks.UserPromptSubmit", h.UserPromptSubmit)
	l.checkHookGroups("hooks.Stop", h.Stop)
	l.checkHookGroups("hooks.PreCompact", h.PreCompact)
	l.checkHookGroups("hooks.PostCompact", h.PostCompact)
	l.checkHookGroups("hooks.SubagentStart", h.SubagentStart)
	l.checkHookGroups("hooks.SubagentStop", h.SubagentStop)
}

func (l *loader) checkHookGroups(event string, groups []HookGroup) {
	for i, group := range groups {
		for j, hook := range group.Hooks {
			l.checkHook(indexed(indexed(event, i)+".hooks", j), hook)
		}
	}
}

func (l *loader) checkHook(key string, hook Hook) {
	needed, runs := map[string]string{"command": "command", "http": "url", "prompt": "prompt"}[hook.Type]
	switch {
	case hook.Type == "":
	case !runs && strings.HasPrefix(key, "hooks.PreToolUse"):
		l.warn(l.originOf(key), key, "a hook of type "+hook.Type+" is never run, so it blocks every call that it matches", "Use a command, http or prompt hook.")
	case !runs:
		l.warn(l.originOf(key), key, "a hook of type "+hook.Type+" is never run", "Use a command, http or prompt hook.")
	case !l.cfg.IsSet(key + "." + needed):
		l.fail(key+"."+needed, "a hook of type "+hook.Type+" needs this key", "Add it.")
	}
	if allowed := key + ".allowedEnvVars"; hook.Type != "http" && l.cfg.IsSet(allowed) {
		l.warn(l.originOf(allowed), allowed, "this key has no effect outside an http hook", "Give commands their variables with tools.env.pass.")
	}
}
