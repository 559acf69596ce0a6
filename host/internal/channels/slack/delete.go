package slack

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
)

// DeleteThreadOpening removes the message text from the note of the thread with conversationID, if there is one.
// The rest of the note stays, so the agent still answers in that thread.
func DeleteThreadOpening(notes channel.Notes, conversationID string) error {
	location, isSlack := strings.CutPrefix(conversationID, Name+":")
	if !isSlack {
		return nil
	}
	var note thread
	if _, err := notes.Note(threadPrefix+location, &note); err != nil || note.Opening == "" {
		return err
	}
	note.Opening = ""
	return notes.SetNote(threadPrefix+location, note)
}
