package config

import (
	"fmt"
	"maps"
	"slices"
)

// checkFeatures applies the rules that span keys in the remaining blocks.
func (l *loader) checkFeatures() {
	c := l.cfg
	if !c.IsSet("artifacts.memoryRetention.dryRun") {
		c.Artifacts.MemoryRetention.DryRun = c.Artifacts.Retention.DryRun
	}
	if c.Sandbox != nil && c.Sandbox.Fallback == "unsafe-host-process" && !c.Sandbox.UnsafeAllowHostProcess {
		l.fail("sandbox.fallback", "this would run commands unconfined", `Confirm it with "unsafeAllowHostProcess": true, or use "fail-closed".`)
	}
	if c.ProcessJobs.UnsafeAllowUnprotectedState && (c.Sandbox == nil || c.Sandbox.Mode == "native") {
		l.fail("processJobs.unsafeAllowUnprotectedState", "this applies only with the sandbox turned off", `Remove it, or set sandbox.mode to "off".`)
	}
	if c.Monitors.Enabled && !c.ProcessJobs.Enabled {
		l.fail("monitors.enabled", "monitors run as process jobs, which are off", "Set processJobs.enabled to true.")
	}
	l.checkHooks()
	l.checkCron()
	l.checkChats()
	l.checkPlugins()
	l.checkOwners()
	l.checkContinuations()
}

// unique reports each entry of a list that repeats an earlier entry's name.
func unique[T any](l *loader, list, key string, entries []T, name func(T) string) {
	first := map[string]int{}
	for i, entry := range entries {
		if at, taken := first[name(entry)]; taken && name(entry) != "" {
			l.fail(indexed(list, i)+"."+key, fmt.Sprintf("%s has the same %s", indexed(list, at), key), "Change one of them.")
			continue
		}
		first[name(entry)] = i
	}
}

func (l *loader) checkChats() {
	slack, commands := l.cfg.Slack, l.cfg.Telegram.Commands
	checkAction := func(key string, action SlackAction) {
		if action.ThreadReply && action.AckText == "" {
			l.fail(key+".threadReply", "there is no message to reply under", "Add ackText.")
		}
	}
	for i, shortcut := range slack.Shortcuts {
		checkAction(indexed("slack.shortcuts", i), shortcut.SlackAction)
	}
	for i, button := range slack.HomeTab.Buttons {
		checkAction(indexed("slack.homeTab.buttons", i), button.SlackAction)
	}
	unique(l, "slack.shortcuts", "callbackId", slack.Shortcuts, func(s SlackShortcut) string { return s.CallbackID })
	unique(l, "slack.homeTab.buttons", "actionId", slack.HomeTab.Buttons, func(b SlackButton) string { return b.ActionID })
	unique(l, "telegram.commands", "command", commands, func(c TelegramCommand) string { return c.Command })
	for i, c := range commands {
		if slices.Contains([]string{"start", "help", "cancel", "new", "model", "effort"}, c.Command) {
			l.fail(indexed("telegram.commands", i)+".command", "/"+c.Command+" is built in", "Choose another name.")
		}
	}
}

func (l *loader) checkContinuations() {
	block := l.cfg.Continuations
	unique(l, "continuations.detachedServices", "name", block.DetachedServices, func(s DetachedService) string { return s.Name })
	for _, name := range slices.Sorted(maps.Keys(block.NamedRoutes)) {
		key, route := "continuations.namedRoutes."+name+".conversationId", block.NamedRoutes[name]
		switch {
		case route.Mode == "silent" && route.ConversationID != "":
			l.fail(key, "a silent route has no conversation", "Remove this key.")
		case route.Mode != "silent" && route.Mode != "" && route.ConversationID == "":
			l.fail(key, "this route needs a conversation", `Add one, such as "telegram:123".`)
		}
	}
}
