package config

import (
	"slices"
	"strings"
)

// ListOwnerChats returns the chats that get notices meant for the owner: agent.owners, or else the only private chat
// that Telegram and Slack allow between them. It never returns a group.
func (c *Config) ListOwnerChats() []string {
	if len(c.Agent.Owners) > 0 {
		return c.Agent.Owners
	}
	privateChats := slices.DeleteFunc(c.allowedChats(), func(chat string) bool {
		return strings.HasPrefix(chat, "telegram:-") || strings.HasPrefix(chat, "slack:") && !strings.HasPrefix(chat, "slack:D")
	})
	if len(privateChats) != 1 {
		return nil
	}
	return privateChats
}
