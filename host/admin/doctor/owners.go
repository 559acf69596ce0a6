package doctor

import (
	"slices"
	"strings"
)

// suggestOwners adds a hint to section when private chats are allowed and agent.owners is not set.
func (e examination) suggestOwners(section *Section) {
	cfg := e.cfg
	if cfg.IsSet("agent.owners") {
		return
	}
	example := ""
	isTelegramUser := func(chatID string) bool { return !strings.HasPrefix(chatID, "-") }
	isSlackDM := func(channelID string) bool { return strings.HasPrefix(channelID, "D") }
	if i := slices.IndexFunc(cfg.Telegram.AllowedChatIDs, isTelegramUser); cfg.Telegram.Enabled && i >= 0 {
		example = "telegram:" + cfg.Telegram.AllowedChatIDs[i]
	} else if i := slices.IndexFunc(cfg.Slack.AllowedChannelIDs, isSlackDM); cfg.Slack.Enabled && i >= 0 {
		example = "slack:" + cfg.Slack.AllowedChannelIDs[i]
	} else if cfg.Telegram.Enabled && cfg.Telegram.AllowAllChats {
		example = "telegram:YOUR_CHAT_ID"
	} else if cfg.Slack.Enabled && cfg.Slack.AllowAllChannels {
		example = "slack:YOUR_DM_ID"
	}
	if example != "" {
		section.add(OK, `agent.owners is not set, so no chat recalls what you say in the terminal. For a chat of your own, add "agent": {"owners": [%q]}`, example)
	}
}
