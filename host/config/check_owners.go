package config

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil/lazyregexp"
)

var (
	telegramUserIDPattern     = lazyregexp.New(`^[1-9][0-9]*$`)
	slackDirectMessagePattern = lazyregexp.New(`^D[A-Z0-9]+$`)
)

// checkOwners requires each entry of agent.owners to be the conversation id of a private chat.
func (l *loader) checkOwners() {
	for i, owner := range l.cfg.Agent.Owners {
		key := indexed("agent.owners", i)
		channelName, chatID, _ := strings.Cut(owner, ":")
		switch {
		case channelName == "" || chatID == "" || strings.ContainsAny(owner, " #"):
			l.fail(key, "this is not a chat id", `Write CHANNEL:CHAT, such as "telegram:42".`)
		case channelName == "telegram":
			if !telegramUserIDPattern().MatchString(chatID) {
				l.fail(key, "this is not a private Telegram chat", `Use your own positive chat id, such as "telegram:42". A group cannot be an owner.`)
			}
		case channelName == "slack":
			if !slackDirectMessagePattern().MatchString(chatID) {
				l.fail(key, "this is not a Slack direct message", `Use the channel id of your DM with the agent, such as "slack:D024BE91L".`)
			}
		case slices.Contains(reservedChannelNames, channelName):
			l.fail(key, channelName+" has no private chats", "Name a chat on Telegram, Slack or a channel plugin.")
		case !l.cfg.inCode && !slices.ContainsFunc(l.cfg.Channels.Plugins, func(plugin Plugin) bool { return plugin.ID == channelName }):
			l.warn(l.originOf(key), key, "no configured channel has this name", "Use telegram, slack or the id of an entry in channels.plugins.")
		}
	}
}
