// Package approval brokers prompts, which are approval requests and forms, between runs and subscribers.
// Any matching subscriber can answer a prompt, and the first answer wins.
package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// maxAnswerBytes limits a rejection reason, and each answer in a form.
	maxAnswerBytes = 8 << 10
	// maxResponderBytes limits the By field of an answer.
	maxResponderBytes = 100
)

// ErrNoSubscriber means that no subscriber could answer a prompt.
var ErrNoSubscriber = errors.New("no subscriber can answer the prompt")

var errNotPending = fmt.Errorf("%w: this request has already been answered, or has expired", channel.ErrNotFound)

// Broker is safe for concurrent use. It commits facts under its lock, so the ledger has them in the order they took effect.
type Broker struct {
	ledger   *store.Ledger
	redactor secret.Redactor
	now      func() time.Time
	// runLocks maps a run ID to a channel that is closed on unlock.
	runLocks sync.Map

	mu          sync.Mutex
	pending     map[string]*prompt
	subscribers map[*subscriber]struct{}
}

type prompt struct {
	id string
	// request holds the recorded ApprovalAsked or FormAsked.
	request         event.Event
	deliveryChannel string
	answer          chan event.Fact
}

type subscriber struct {
	// runID and deliveryChannel are filters. An empty filter matches every run.
	runID, deliveryChannel string
	notify                 func(event.Event)
}

func (s *subscriber) matches(runID, deliveryChannel string) bool {
	return (s.runID == "" || s.runID == runID) && (s.deliveryChannel == "" || s.deliveryChannel == deliveryChannel)
}

// NewBroker returns a Broker with no pending prompts.
func NewBroker(ledger *store.Ledger, redactor secret.Redactor, now func() time.Time) *Broker {
	return &Broker{ledger: ledger, redactor: redactor, now: now, pending: map[string]*prompt{}, subscribers: map[*subscriber]struct{}{}}
}

// Subscribe registers a subscriber for runID, or for all runs if runID is empty, and returns the pending prompts, oldest first.
// Until unsubscribe is called, notify receives each later prompt and answer. notify must not block.
func (b *Broker) Subscribe(runID string, notify func(event.Event)) (pending []event.Event, unsubscribe func()) {
	return b.addSubscriber(&subscriber{runID: runID, notify: notify})
}

// SubscribeChannel is Subscribe for the runs whose outcome is delivered to channelName.
func (b *Broker) SubscribeChannel(channelName string, notify func(event.Event)) (pending []event.Event, unsubscribe func()) {
	return b.addSubscriber(&subscriber{deliveryChannel: channelName, notify: notify})
}

func (b *Broker) addSubscriber(s *subscriber) (pending []event.Event, unsubscribe func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers[s] = struct{}{}
	for _, p := range b.pending {
		if s.matches(p.request.RunID, p.deliveryChannel) {
			pending = append(pending, p.request)
		}
	}
	slices.SortFunc(pending, func(x, y event.Event) int { return cmp.Compare(x.Seq, y.Seq) })
	return pending, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.subscribers, s)
	}
}

// CountPending returns the number of unanswered prompts.
func (b *Broker) CountPending() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.pending)
}

// LockRun serializes the prompts of the subagents of runID, because a subscriber to one run displays one prompt at a time.
func (b *Broker) LockRun(ctx context.Context, runID string) (unlock func(), _ error) {
	unlocked := make(chan struct{})
	for ctx.Err() == nil {
		holder, isLocked := b.runLocks.LoadOrStore(runID, unlocked)
		if !isLocked {
			return func() {
				b.runLocks.Delete(runID)
				close(unlocked)
			}, nil
		}
		select {
		case <-holder.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// hasSubscriber requires b.mu. It is always true for a run from an interactive front end, which can reconnect.
func (b *Broker) hasSubscriber(run event.Run) bool {
	deliveryChannel := b.getDeliveryChannel(run.ID)
	for s := range b.subscribers {
		if s.matches(run.ID, deliveryChannel) {
			return true
		}
	}
	return slices.Contains([]string{"tui", event.ACPChannel, event.WebChannel, event.SelfConfig}, run.Channel)
}

// getDeliveryChannel returns the channel that receives the outcome of runID, or "" if there is none.
func (b *Broker) getDeliveryChannel(runID string) string {
	req, err := b.ledger.Request(runID)
	if err != nil || req.DeliverTo == nil {
		return ""
	}
	return req.DeliverTo.Channel
}

// recordFact requires b.mu.
func (b *Broker) recordFact(runID string, fact event.Fact) (event.Event, error) {
	events, err := b.ledger.Append(store.Entry{RunID: runID, Facts: []event.Fact{fact}})
	if err != nil {
		return event.Event{}, fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	return events[0], nil
}

// notifySubscribers requires b.mu.
func (b *Broker) notifySubscribers(p *prompt, update event.Event) {
	for s := range b.subscribers {
		if s.matches(update.RunID, p.deliveryChannel) {
			s.notify(update)
		}
	}
}

// openPrompt requires b.mu.
func (b *Broker) openPrompt(request event.Event) *prompt {
	id, _ := GetPromptID(request.Fact)
	p := &prompt{id, request, b.getDeliveryChannel(request.RunID), make(chan event.Fact, 1)}
	b.pending[id] = p
	b.notifySubscribers(p, request)
	return p
}

// resolvePrompt records and publishes the answer that buildAnswer returns for the pending prompt id.
func (b *Broker) resolvePrompt(id string, buildAnswer func(request event.Fact) (event.Fact, error)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.pending[id]
	if p == nil {
		return errNotPending
	}
	answer, err := buildAnswer(p.request.Fact)
	if err != nil {
		return err
	}
	recorded, err := b.recordFact(p.request.RunID, answer)
	if err != nil {
		return err
	}
	delete(b.pending, id)
	b.notifySubscribers(p, recorded)
	p.answer <- answer
	return nil
}

// waitForAnswer returns the answer to p, which is onTimeout at expiresAt. When ctx ends, it publishes onCancel without
// recording it: a suspended run reopens its prompt, and a finished run records its own outcome.
func (b *Broker) waitForAnswer(ctx context.Context, p *prompt, expiresAt time.Time, onTimeout, onCancel event.Fact) (event.Fact, error) {
	// The second bound applies if the clock was set back after the request.
	timeout := min(expiresAt.Sub(b.now()), expiresAt.Sub(p.request.At))
	var err error
	select {
	case answer := <-p.answer:
		return answer, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(timeout):
		err = b.resolvePrompt(p.id, func(event.Fact) (event.Fact, error) { return onTimeout, nil })
		if err == nil || errors.Is(err, errNotPending) {
			return <-p.answer, nil
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending[p.id] != nil {
		delete(b.pending, p.id)
		b.notifySubscribers(p, event.Event{RunID: p.request.RunID, ConversationID: p.request.ConversationID, At: b.now().UTC(), Fact: onCancel})
	}
	return nil, err
}

// GetPromptID returns the ID of the prompt that fact opens or resolves, or "" for any other fact.
func GetPromptID(fact event.Fact) (id string, isRequest bool) {
	switch fact := fact.(type) {
	case event.ApprovalAsked:
		return fact.ID, true
	case event.FormAsked:
		return fact.ID, true
	case event.ApprovalSettled:
		return fact.ID, false
	case event.FormSettled:
		return fact.ID, false
	}
	return "", false
}
