package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/store"
)

// programChannel is the channel of the runs that a Conversation starts.
const programChannel = "program"

// Conversation is a history that the agent's turns add to, one at a time. It is safe for concurrent use once its fields are set.
//
// Ending the context of a call cancels its run. If the host stops first, the error matches [channel.ErrStopping],
// and the next host in the same directory continues the run: see [Conversation.Resume].
type Conversation struct {
	// Approve decides a call that needs approval. The reason for a rejection is sent to the model.
	Approve func(ctx context.Context, request event.ApprovalAsked) (choice event.Choice, reason string)
	// Answer returns the chosen labels, or free text, for each question of a form. Nil declines it.
	//
	// Both are called on the goroutine that is waiting for the run. Their context ends if the prompt expires
	// or is answered elsewhere. With neither set, prompts go to an attached `mono-agent tui`, or else are refused.
	Answer func(ctx context.Context, form event.Form) [][]string

	host *Host
	id   string
}

// RunError is a run that ended with no answer. Its Status and FailureKind say why.
type RunError struct{ Run event.Run }

func (e *RunError) Error() string { return fmt.Sprintf("run %s: %s", e.Run.Status, e.Run.Error) }

// Query answers one message in a conversation of its own.
func (h *Host) Query(ctx context.Context, text string) (string, error) {
	return h.Conversation("").Ask(ctx, text)
}

// Conversation returns the conversation with an id, with whatever history it has in this directory. An empty id makes a new one.
func (h *Host) Conversation(id string) *Conversation {
	return &Conversation{host: h, id: cmp.Or(id, programChannel+":"+uuid.New().String())}
}

// ID names the conversation to [Host.Conversation] and to `mono-agent ask --conversation`.
func (c *Conversation) ID() string { return c.id }

// Ask sends a message and returns the answer. A run that fails is a [*RunError].
func (c *Conversation) Ask(ctx context.Context, text string) (string, error) {
	run, err := c.Send(ctx, event.Request{Text: text})
	return run.Text, err
}

// Send is Ask for a request with images, a schema, another model and so on. It sets the request's ConversationID and Channel.
// With a DedupeKey it is safe to repeat, also after a crash: it then returns the first run.
// If the agent's plan is approved, the run that is returned is the one that carries it out.
func (c *Conversation) Send(ctx context.Context, req event.Request) (event.Run, error) {
	return c.submitAndFollow(ctx, req, func(event.Event) bool { return true })
}

// Stream is Send that yields the run's events as they happen. The text of each reply arrives in full as [event.Delta] chunks,
// and starts again after an [event.ModelFailed] or at an Offset of 0. The answer is in [event.Finished].
// An error is the last item. Leaving the loop early cancels the run.
func (c *Conversation) Stream(ctx context.Context, req event.Request) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		_, err := c.submitAndFollow(ctx, req, func(recorded event.Event) bool { return yield(recorded, nil) })
		if err != nil && !errors.Is(err, errStreamClosed) {
			yield(event.Event{}, err)
		}
	}
}

func (c *Conversation) submitAndFollow(ctx context.Context, req event.Request, yield func(event.Event) bool) (event.Run, error) {
	if ctx.Err() != nil {
		return event.Run{}, context.Cause(ctx)
	}
	req.ID, req.ConversationID, req.Channel = cmp.Or(req.ID, uuid.New().String()), c.id, programChannel
	f := c.newFollower(yield)
	defer f.unsubscribeAll()
	// A run can need an approval the moment that it starts.
	f.subscribeWithPlanRun(req.ID)
	run, err := c.host.agent.Submit(ctx, req)
	if err != nil {
		return event.Run{}, c.host.translateClosedError(err)
	}
	if run.BaseConversationID != c.id {
		return event.Run{}, fmt.Errorf("%w: the conversation %s has used this DedupeKey; give each request its own", channel.ErrInvalid, run.BaseConversationID)
	}
	return f.followRun(ctx, run.ID)
}

// Resume returns the conversation's last run. If an earlier host left that unfinished, it waits for it and answers its prompts.
// The error matches [channel.ErrNotFound] if there has been no run.
func (c *Conversation) Resume(ctx context.Context) (event.Run, error) {
	last, err := c.getLastRun()
	if err != nil {
		return event.Run{}, err
	}
	f := c.newFollower(func(event.Event) bool { return true })
	defer f.unsubscribeAll()
	return f.followRun(ctx, last.ID)
}

// History returns the messages that the next turn would follow. A part that has been compacted is its summary.
func (c *Conversation) History() ([]event.Message, error) {
	events, err := c.host.ledger.History(c.host.agent.GetHistoryID(c.id))
	if err != nil {
		return nil, c.host.translateClosedError(err)
	}
	var history prompt.History
	history.Add(events...)
	return history.Messages(), nil
}

// Fork returns a new conversation with a copy of this one's history, and its Approve and Answer. No model or tool is called.
// The error matches [channel.ErrNotFound] if there has been no run.
func (c *Conversation) Fork() (*Conversation, error) {
	last, err := c.getLastRun()
	if err != nil {
		return nil, err
	}
	messages, err := c.History()
	if err != nil {
		return nil, err
	}
	copied, err := c.host.agent.Fork(last.ID, messages)
	if err != nil {
		return nil, err
	}
	return &Conversation{Approve: c.Approve, Answer: c.Answer, host: c.host, id: copied.BaseConversationID}, nil
}

func (c *Conversation) getLastRun() (event.Run, error) {
	runs, err := c.host.ledger.Runs(store.RunFilter{ConversationID: c.id, Limit: 1})
	switch {
	case err != nil:
		return event.Run{}, c.host.translateClosedError(err)
	case len(runs) == 0:
		return event.Run{}, fmt.Errorf("%w: the conversation %s has had no run", channel.ErrNotFound, c.id)
	}
	return runs[0], nil
}

// translateClosedError returns channel.ErrStopping in place of err if the ledger was closed during the call.
func (h *Host) translateClosedError(err error) error {
	if h.isClosed.Load() && !errors.Is(err, channel.ErrStopping) {
		return channel.ErrStopping
	}
	return err
}
