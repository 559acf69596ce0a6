package health

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

// A post is stalled after stallAttemptCount failed sends (about a minute of backoff), or after one if it is older than stallAge.
const (
	stallAttemptCount = 8
	stallAge          = 2 * time.Minute
)

// RecordSendError records why the last send to conversationID failed. It does not block.
func (m *Monitor) RecordSendError(conversationID string, err error) {
	m.mu.Lock()
	m.sendErrors[conversationID] = textutil.Head(m.Redactor.Text(err.Error()), maxCauseBytes)
	m.mu.Unlock()
	m.RequestCheck()
}

// checkOutbox reports one problem for all stalled destinations, since they usually share a cause.
func (m *Monitor) checkOutbox() []problem {
	posts, err := m.Ledger.NextPosts()
	if err != nil { // checkDatabase reports it
		return nil
	}
	pendingChats := map[string]bool{}
	for _, post := range posts {
		pendingChats[post.ConversationID] = true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.sendErrors, func(chat, _ string) bool { return !pendingChats[chat] })
	stalled := slices.DeleteFunc(posts, func(post store.Post) bool {
		return post.Attempts == 0 || post.Attempts < stallAttemptCount && m.Now().Sub(post.CreatedAt) < stallAge
	})
	if len(stalled) == 0 {
		return nil
	}
	oldest := stalled[0]
	cause := fmt.Sprintf("messages for %s have waited in the outbox since %s", oldest.ConversationID, oldest.CreatedAt.Local().Format("2006-01-02 15:04 MST"))
	if len(stalled) > 1 {
		cause += fmt.Sprintf(" (%d chats are affected)", len(stalled))
	}
	if sendError := m.sendErrors[oldest.ConversationID]; sendError != "" {
		cause += ": " + sendError
	}
	// A notice to the stalled chat itself could arrive only after the stall has ended.
	return []problem{{key: client.ProblemOutbox, excludedChat: oldest.ConversationID,
		Kind: client.ProblemOutbox, Summary: "outbox stalled", Cause: cause,
		Fix: fmt.Sprintf("Check the network and the settings of the %s channel. Each message is retried for a day.", oldest.Channel)}}
}
