// Package chat is what all chat channels share: commands, splitting, progress, questions and approvals.
// A channel turns its service's updates into a Message or a Press, and shows Cards.
package chat

import (
	"context"
	"log/slog"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
)

// Surroundings is what the host gives a chat channel.
type Surroundings struct {
	// Config returns the config in force. The host replaces a channel when that channel's own block changes.
	Config func() *config.Config
	Log    *slog.Logger
	Redact func(string) string
	Now    func() time.Time
	Goals  Goals
	// Deleter handles /delete.
	Deleter Deleter
}

// Message is something that an allowed person sent.
type Message struct {
	ConversationID string
	// Key is the same each time that the service delivers this message, and no other message of the channel has it.
	Key string
	// ID is the service's id of the message within its conversation, for replies and reactions. It may be empty.
	ID    string
	From  event.Person
	Group bool
	// Text starts with /name for a command. A mention of the bot before it is already gone.
	Text       string
	Background string
	Images     []event.Image
	// Attached says that Background tells of a file. Such a message goes to the model, and is never the typed answer to a question.
	Attached bool
	// Scope is a conversation that contains this one, whose model and effort apply where this one has chosen none.
	Scope string
}

// Press is a press of a Card's button.
type Press struct {
	ConversationID string
	// Ref is the Card's, and Data the Button's.
	Ref, Data string
	From      event.Person
}

// Card is a message that the host shows and later changes: progress, a question or an approval.
type Card struct {
	// Text and Code are plain text, which the transport escapes. Code follows Text, in a fixed-width font.
	// Together they have at most MaxCardUnits.
	Text, Code string
	// Buttons is a list of rows.
	Buttons [][]Button
	// Silent asks for no notification sound.
	Silent bool
	// Progress marks the card that lists a run's calls, which is deleted when the run ends.
	Progress bool
}

// MaxCardUnits is the most UTF-16 units in a Card, which every service takes in one message.
const MaxCardUnits = 2800

// Button is one choice on a Card.
type Button struct {
	// Label has at most 75 characters, and Data at most 64 bytes.
	Label, Data string
}

// Transport shows Cards. A refusal by the service is a *channel.SendError.
type Transport interface {
	Post(ctx context.Context, conversationID string, card Card) (ref string, err error)
	Edit(ctx context.Context, conversationID, ref string, card Card) error
	Delete(ctx context.Context, conversationID, ref string) error
}

// Stage is how far a message has come.
type Stage string

// The stages that a Reactor is told.
const (
	Working Stage = "working"
	Done    Stage = "done"
	Error   Stage = "error"
)

// Reactor is a Transport that can mark a person's message.
type Reactor interface {
	React(ctx context.Context, conversationID, messageID string, stage Stage) error
}

// Typist is a Transport that can show, for a few seconds, that the agent is writing.
type Typist interface {
	Typing(ctx context.Context, conversationID string) error
}

// Directory is a Transport that can tell, with no I/O, a chat with one person from a group. A run that nobody sent,
// such as a cron job, can put its approvals and questions only to a private chat. Without this, no chat counts as one.
type Directory interface {
	IsPrivate(conversationID string) bool
}

// RepeatNotice goes before a part that may have arrived already.
const RepeatNotice = "(Possible repeat: the first try may have arrived.)"
