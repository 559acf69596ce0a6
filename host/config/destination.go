package config

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/event"
)

// NotifyDestination returns the chat that conversationID names. With none named, it is the only chat
// that Telegram and Slack allow between them, or nil.
func (c *Config) NotifyDestination(conversationID string) *event.Destination {
	if conversationID == "" {
		chats := c.allowedChats()
		if len(chats) != 1 {
			return nil
		}
		conversationID = chats[0]
	}
	name, _, _ := strings.Cut(conversationID, ":")
	return &event.Destination{Channel: name, ConversationID: conversationID, Notification: true}
}

// maxWebID keeps a conversation's id within what a request can carry.
const maxWebID = 200

// CheckWebDestination says why an id of the web channel cannot be posted to.
func CheckWebDestination(conversationID string) error {
	id, prefixed := strings.CutPrefix(conversationID, event.WebChannel+":")
	if !prefixed || id == "" || len(id) > maxWebID || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("it names no conversation of the web console; write web:new, or web: and an id of at most %d bytes", maxWebID)
	}
	return nil
}

func (c *Config) allowedChats() (chats []string) {
	add := func(name string, enabled bool, ids []string) {
		for _, id := range ids {
			if enabled {
				chats = append(chats, name+":"+id)
			}
		}
	}
	add("telegram", c.Telegram.Enabled, c.Telegram.AllowedChatIDs)
	add("slack", c.Slack.Enabled, c.Slack.AllowedChannelIDs)
	return chats
}
