package audience

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
)

// reservedPrefixes start the conversation ids that the host and its front ends generate. A caller that created such
// a conversation first would read whatever the owner later wrote in it.
var reservedPrefixes = []string{
	"tui-", "tui:", "ask:", "web:", "acp:", "program:", "fork:", "cron:", "memory:", "goal:", "webhook:", "openai-api:", "a2a:",
}

// callerAccess describes which conversations the callers of one listener may name.
type callerAccess struct {
	// ownPrefix starts the ids that the channel generates.
	ownPrefix string
	// configKey is the key that holds allowedPatterns.
	configKey       string
	allowedPatterns []string
}

func (r Resolver) getCallerAccess(channelName string) (access callerAccess, isCaller bool) {
	switch channelName {
	case "webhook":
		return callerAccess{"webhook:", "webhook.allowedConversations", r.Config.Webhook.AllowedConversations}, true
	case "openaiApi":
		return callerAccess{"openai-api:", "openaiApi.allowedConversations", r.Config.OpenAIAPI.AllowedConversations}, true
	case "a2a":
		access = callerAccess{ownPrefix: "a2a:", configKey: "config.allowedConversations of the A2A entry in channels.plugins"}
		for _, plugin := range r.Config.Channels.Plugins {
			if plugin.A2A != nil && plugin.A2A.Enabled {
				access.allowedPatterns = append(access.allowedPatterns, plugin.A2A.AllowedConversations...)
			}
		}
		return access, true
	}
	return access, false
}

// checkCaller returns channel.ErrForbidden unless the caller's channel created req.ConversationID, may create it, or
// has it in its allowedConversations. current is "" for a new conversation.
func (r Resolver) checkCaller(req event.Request, access callerAccess, current event.Audience) error {
	conversationID := req.ConversationID
	matchesPattern := func(pattern string) bool {
		prefix, isWildcard := strings.CutSuffix(pattern, "*")
		return conversationID == pattern || isWildcard && strings.HasPrefix(conversationID, prefix)
	}
	switch {
	case event.CallerAudience(req.Channel).CanRead(current), slices.ContainsFunc(access.allowedPatterns, matchesPattern):
		return nil
	case current == "" && (strings.HasPrefix(conversationID, access.ownPrefix) || !r.isReserved(conversationID)):
		return nil
	}
	return fmt.Errorf("%w: conversation %q does not belong to the %s channel; use another id, or have the owner add it to %s",
		channel.ErrForbidden, conversationID, req.Channel, access.configKey)
}

// isReserved reports whether the host or its config may use conversationID although it has no run yet.
func (r Resolver) isReserved(conversationID string) bool {
	for _, job := range r.Config.CronJobs() {
		if job.ConversationID == conversationID {
			return true
		}
	}
	for _, route := range r.Config.Continuations.NamedRoutes {
		if route.ConversationID == conversationID {
			return true
		}
	}
	return slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(conversationID, prefix) })
}
