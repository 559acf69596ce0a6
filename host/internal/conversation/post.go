package conversation

import (
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/store"
)

// selectDelivery returns Delivered for an answer with no destination, since the caller can read it from this commit on.
func selectDelivery(req event.Request, end event.Finished) event.Delivery {
	destination := req.DeliverTo
	switch {
	case end.Status == event.Cancelled, req.Parent != nil:
		return event.DeliveryQuiet
	case end.Status != event.Succeeded:
		return event.DeliveryFailed
	case strings.TrimSpace(end.Text) == "" && len(end.Files) == 0:
		return event.DeliveryQuiet
	case req.MayBeQuiet() && prompt.IsQuiet(end.Text):
		return event.DeliveryQuiet
	case destination == nil:
		return event.Delivered
	case !destination.PostsAnswer():
		return event.DeliveryQuiet
	}
	return event.DeliveryPending
}

// buildFinalEntry returns the entry that ends the run of req, with a post for the answer or the failure notice.
func (m *Manager) buildFinalEntry(req event.Request, facts []event.Fact, end event.Finished) store.Entry {
	entry := store.Entry{RunID: req.ID, Facts: append(facts, end)}
	destination := req.DeliverTo
	if destination == nil || destination.Channel == "" || end.Delivery == event.DeliveryQuiet {
		return entry
	}
	post := &store.Post{
		Channel: destination.Channel, ConversationID: destination.ConversationID, Text: end.Text,
		Files: end.Files, ReplyTo: destination.ReplyTo, Notification: destination.Notification,
	}
	if end.Status != event.Succeeded {
		if destination.Failures != nil && destination.Failures.CooldownMs > 0 {
			key := "notice/" + req.Channel + "/" + req.Source + "/" + string(end.FailureKind)
			var lastNoticeTime time.Time
			if _, err := m.Ledger.Note(key, &lastNoticeTime); err == nil && m.Now().Sub(lastNoticeTime).Abs().Milliseconds() < destination.Failures.CooldownMs {
				return entry
			}
			entry.Notes = map[string]any{key: m.Now()}
		}
		post.Text = formatFailureNotice(req, end)
	}
	entry.Post = post
	return entry
}

func formatFailureNotice(req event.Request, end event.Finished) string {
	if !req.DeliverTo.Notification {
		return strings.TrimSpace(end.IntermediateText + "\n\nI could not finish this request: " + end.Error)
	}
	return "A run of " + strings.TrimSpace(req.Channel+" "+req.Source) + " did not finish: " + end.Error
}
