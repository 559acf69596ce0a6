package health

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
)

const (
	// maxNoticesPerKind within noticeWindow keeps a flapping route or channel from flooding the owner's chat.
	maxNoticesPerKind = 10
	noticeWindow      = 24 * time.Hour

	directSendTimeout = 10 * time.Second
)

// notifyOwners notifies each owner chat that has had no notice of current's episode. A failed attempt is repeated by the next check.
// saveErr is not nil if the episode could not be stored.
func (m *Monitor) notifyOwners(ctx context.Context, current problem, saveErr error) {
	cfg := m.Config()
	text := fmt.Sprintf("%s is degraded: %s\n\n%s", cfg.DisplayName(), current.Cause, current.Fix)
	for _, chat := range cfg.ListOwnerChats() {
		since, isDue := m.isNoticeDue(current, chat)
		if !isDue {
			continue
		}
		destination := cfg.NotifyDestination(chat)
		err := saveErr
		if err == nil {
			_, err = m.Enqueue(ctx, event.Request{
				ConversationID: event.HealthConversationID, Channel: event.HealthChannel, Source: cmp.Or(current.quotedRunID, current.Kind),
				Text: "Health notice for " + chat, DeliverTo: destination,
				DedupeKey: computeDigest(current.key, since.Format(time.RFC3339Nano), chat),
			}, event.Finished{Text: text})
		}
		isStorageProblem := current.Kind == client.ProblemDisk || current.Kind == client.ProblemDatabase
		if err != nil && isStorageProblem && !errors.Is(err, channel.ErrStopping) {
			err = m.sendDirectly(ctx, destination, text)
		}
		if err == nil {
			m.markNotified(current, chat)
		}
	}
}

// isNoticeDue also returns the start time of current's episode.
func (m *Monitor) isNoticeDue(current problem, chat string) (time.Time, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := m.state.Episodes[current.key]
	recent := slices.DeleteFunc(m.state.NoticeTimes[current.Kind], func(at time.Time) bool { return m.Now().Sub(at).Abs() > noticeWindow })
	if recent != nil {
		m.state.NoticeTimes[current.Kind] = recent
	}
	isThrottled := len(entry.NotifiedChats) == 0 && len(recent) >= maxNoticesPerKind
	return entry.Since, !isThrottled && chat != current.excludedChat && !slices.Contains(entry.NotifiedChats, chat)
}

func (m *Monitor) markNotified(current problem, chat string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := m.state.Episodes[current.key]
	if len(entry.NotifiedChats) == 0 {
		m.state.NoticeTimes[current.Kind] = append(m.state.NoticeTimes[current.Kind], m.Now().UTC())
	}
	entry.NotifiedChats = append(entry.NotifiedChats, chat)
	m.state.Episodes[current.key] = entry
	m.isDirty = true
}

// sendDirectly bypasses the outbox, which cannot be written.
func (m *Monitor) sendDirectly(ctx context.Context, destination *event.Destination, text string) error {
	sender, err := m.Sender(destination.Channel)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, directSendTimeout)
	defer cancel()
	for _, part := range sender.Split(text) {
		if err := sender.Send(ctx, channel.Part{ConversationID: destination.ConversationID, Text: part, Whole: text, Notification: true}); err != nil {
			return err
		}
	}
	return nil
}

// computeDigest returns 64 bits of the SHA-256 of values, in hexadecimal.
func computeDigest(values ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(values, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}
