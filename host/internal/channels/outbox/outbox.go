// Package outbox posts finished answers through their channels: in order, part by part, and across restarts.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

var retryPolicy = retry.Policy{InitialDelay: 500 * time.Millisecond, MaxDelay: time.Minute}

const (
	expiry      = 24 * time.Hour
	sendTimeout = 2 * time.Minute
	stopGrace   = 2 * time.Second
	// ledgerPause keeps a ledger that cannot be written from being tried in a tight loop.
	ledgerPause = time.Second
)

// Options is what an Outbox works with.
type Options struct {
	Ledger *store.Ledger
	// Sender finds a channel that can post. Its error is a *channel.SendError.
	Sender func(name string) (channel.Sender, error)
	// GetHistoryID names the history that a conversation uses now.
	GetHistoryID func(conversation string) string
	// Owner returns the chat that hears of posts that failed elsewhere, or nil.
	Owner    func() *event.Destination
	Now      func() time.Time
	Redactor secret.Redactor
	Log      *slog.Logger
	// OnSendError gets the error of each failed send that will be retried.
	OnSendError func(conversationID string, err error)
	// Wake is signalled when a post has entered the ledger.
	Wake <-chan struct{}
}

type destination struct{ channel, conversation string }

// Run delivers until ctx ends. Each destination has its own sender, so one that is down holds up no other.
func Run(ctx context.Context, o Options) {
	var senders sync.WaitGroup
	defer senders.Wait()
	busy := map[destination]bool{}
	done := make(chan destination)
	var delayNotices sync.Map
	for {
		var next <-chan time.Time
		posts, err := o.Ledger.NextPosts()
		if err != nil {
			o.Log.Error("cannot read the outbox", "error", err)
			next = time.After(ledgerPause)
		}
		for _, post := range posts {
			if to := (destination{post.Channel, post.ConversationID}); !busy[to] {
				busy[to] = true
				senders.Go(func() {
					o.tryWhenDue(ctx, post, &delayNotices)
					select {
					case done <- to:
					case <-ctx.Done():
					}
				})
			}
		}
		select {
		case to := <-done:
			delete(busy, to)
		case <-o.Wake:
		case <-next:
		case <-ctx.Done():
			return
		}
	}
}

// tryWhenDue makes one attempt. delayNotices has the destinations that were told of the present ledger failure.
func (o Options) tryWhenDue(ctx context.Context, post store.Post, delayNotices *sync.Map) {
	// DueAt is too far ahead if the clock was set back, so the wait is at most the delay that was chosen.
	maxDelay := cmp.Or(time.Duration(post.RetryDelayMs)*time.Millisecond, retryPolicy.ComputeDelay(post.Attempts))
	if !retry.Sleep(ctx, min(post.DueAt.Sub(o.Now()), maxDelay)) {
		return
	}
	to := destination{post.Channel, post.ConversationID}
	err := o.try(ctx, post)
	// After ErrPostChanged, Run reads the redacted post again, or finds none.
	if err == nil || errors.Is(err, store.ErrPostChanged) {
		delayNotices.Delete(to)
		return
	}
	o.Log.Error("cannot record a delivery", "run", post.RunID, "error", err)
	if _, notified := delayNotices.Load(to); !notified && ctx.Err() == nil && o.notifyDelay(ctx, post, err) {
		delayNotices.Store(to, true)
	}
	retry.Sleep(ctx, ledgerPause)
}

// try sends the parts that are left. Its error is the ledger's: a failed send is recorded instead.
func (o Options) try(ctx context.Context, post store.Post) error {
	sender, err := o.Sender(post.Channel)
	if err != nil && post.Channel == event.WebChannel { // unless an embedder has a channel of that name
		return o.leave(post)
	}
	if err != nil {
		return o.postpone(post, post.InDoubt, err)
	}
	if post.Parts == nil && strings.TrimSpace(post.Text) != "" {
		post.Parts = sender.Split(post.Text)
	}
	for post.Sent < len(post.Parts)+len(post.Files) {
		if ctx.Err() != nil {
			return o.Ledger.SavePost(post)
		}
		part := nextPart(post)
		// The doubt is durable before the send, so a crash at any point marks the resend.
		post.InDoubt = true
		if err := o.Ledger.SavePost(post); err != nil {
			return err
		}
		if err := send(ctx, sender, part); err != nil {
			return o.postpone(post, part.PossibleRepeat, err)
		}
		post.Sent, post.InDoubt, post.Attempts = post.Sent+1, false, 0
	}
	end := store.PostEnd{Delivery: event.Delivered}
	if post.Notification {
		end.Notified = &event.Notified{ConversationID: post.ConversationID, History: o.GetHistoryID(post.ConversationID), Text: post.Text}
	}
	return o.Ledger.EndPost(post, end)
}

func nextPart(post store.Post) channel.Part {
	part := channel.Part{ConversationID: post.ConversationID, Whole: post.Text, PossibleRepeat: post.InDoubt, Notification: post.Notification}
	if post.Sent == 0 {
		part.ReplyTo = post.ReplyTo
	}
	if post.Sent < len(post.Parts) {
		part.Text = post.Parts[post.Sent]
	} else {
		part.File = &post.Files[post.Sent-len(post.Parts)]
	}
	return part
}

// send outlasts ctx by a moment, since a send that is cut short comes back as a possible repeat.
func send(ctx context.Context, sender channel.Sender, part channel.Part) error {
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })()
	return sender.Send(sending, part)
}

// postpone records a failed try. doubted says whether the part was in doubt before it.
func (o Options) postpone(post store.Post, doubted bool, cause error) error {
	wait := retryPolicy.ComputeDelay(post.Attempts)
	if refused, ok := errors.AsType[*channel.SendError](cause); ok {
		post.InDoubt, wait = doubted, max(wait, refused.RetryAfter)
		if refused.Permanent {
			return o.giveUp(post, cause)
		}
	}
	post.Attempts, post.DueAt = post.Attempts+1, o.Now().Add(wait)
	post.RetryDelayMs = wait.Milliseconds()
	if post.DueAt.Sub(post.CreatedAt) > expiry {
		return o.giveUp(post, fmt.Errorf("not delivered within a day: %w", cause))
	}
	defer o.OnSendError(post.ConversationID, cause)
	return o.Ledger.SavePost(post)
}

func (o Options) giveUp(post store.Post, cause error) error {
	reason := o.Redactor.Text(cause.Error())
	o.Log.Error("delivery failed", "run", post.RunID, "to", post.ConversationID, "error", reason)
	end := store.PostEnd{Delivery: event.DeliveryFailed, Error: reason}
	if owner := o.Owner(); owner != nil && owner.ConversationID != post.ConversationID {
		end.Notice = &store.Post{
			Channel: owner.Channel, ConversationID: owner.ConversationID, Aside: true, Notification: true,
			Text: fmt.Sprintf("A message for %s was not delivered: %s\n\nTo send it again: `mono-agent runs retry %s`", post.ConversationID, reason, post.RunID),
		}
	}
	return o.Ledger.EndPost(post, end)
}
