package event

import "strings"

// Audience identifies who a conversation, a file or a memory entry belongs to. It is "owner", "shared", or one of
// "user:PERSON", "group:CHAT" and "caller:CHANNEL", such as user:telegram:42, group:slack:C024 and caller:webhook.
type Audience string

// The audiences that have no identifier.
const (
	// OwnerAudience is the owner's front ends and the private chats in agent.owners.
	OwnerAudience Audience = "owner"
	// SharedAudience marks data that every audience may read. No conversation has it.
	SharedAudience Audience = "shared"
)

// UserAudience returns the audience of the private chats of the person with personID.
func UserAudience(personID string) Audience { return Audience("user:" + personID) }

// GroupAudience returns the audience of the group chat that conversationID is in. All its threads have the same one.
func GroupAudience(conversationID string) Audience {
	return Audience("group:" + GetChatID(conversationID))
}

// CallerAudience returns the audience of whoever holds the key of channel.
func CallerAudience(channel string) Audience { return Audience("caller:" + channel) }

// CanRead reports whether a run with audience a may read data that belongs to dataAudience. It is the only access
// decision for history, memory and files. An empty a reads only shared data, and only the owner reads data whose
// audience is empty or malformed.
func (a Audience) CanRead(dataAudience Audience) bool {
	return a == OwnerAudience || dataAudience == SharedAudience || (a != "" && a == dataAudience)
}

// IsGroup reports whether a is the audience of a group chat.
func (a Audience) IsGroup() bool { return strings.HasPrefix(string(a), "group:") }

// GetChatID returns conversationID without its Telegram topic or Slack thread.
func GetChatID(conversationID string) string {
	channel, rest, _ := strings.Cut(conversationID, ":")
	if chat, _, hasThread := strings.Cut(rest, ":"); hasThread && (channel == "telegram" || channel == "slack") {
		return channel + ":" + chat
	}
	return conversationID
}
