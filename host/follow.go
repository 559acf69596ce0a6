package host

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/store"
)

// errStreamClosed reports that the caller has left its loop over a stream.
var errStreamClosed = errors.New("the caller closed the stream")

// follower streams the events of one call of a Conversation, on the caller's goroutine.
type follower struct {
	*promptSubscriber
	yield func(event.Event) bool
	text  transcript.TextStream
}

func (c *Conversation) newFollower(yield func(event.Event) bool) *follower {
	return &follower{promptSubscriber: c.newPromptSubscriber(), yield: yield}
}

// followRun returns the outcome of runID, or of the run that executes its plan.
func (f *follower) followRun(ctx context.Context, runID string) (event.Run, error) {
	runs := f.host.agent
	f.subscribeWithPlanRun(runID)
	if err := f.streamOrCancel(ctx, runID); err != nil {
		run, _ := runs.Run(ctx, runID)
		return run, err
	}
	if planRun, err := runs.Run(ctx, client.RunAfter(runID)); err == nil {
		return f.followRun(ctx, planRun.ID)
	}
	// Wait returns once the run has left its queue, so that the caller's next request finds the conversation free.
	run, err := runs.Wait(context.WithoutCancel(ctx), runID)
	switch {
	case err != nil:
		return run, f.host.translateClosedError(err)
	case run.Status != event.Succeeded:
		return run, &RunError{run}
	}
	return run, nil
}

// streamOrCancel cancels runID if streamEvents fails or a callback panics, because the run would block the conversation.
func (f *follower) streamOrCancel(ctx context.Context, runID string) (err error) {
	err = errStreamClosed
	defer func() {
		if err != nil && !errors.Is(err, channel.ErrStopping) {
			cancelCtx := context.WithoutCancel(ctx)
			_, _ = f.host.agent.Cancel(cancelCtx, client.RunAfter(runID)) // exists only after a plan
			_, _ = f.host.agent.Cancel(cancelCtx, runID)                  // err takes precedence
		}
	}()
	return f.streamEvents(ctx, runID)
}

// streamEvents yields the events of runID and resolves prompts until the run has finished.
func (f *follower) streamEvents(ctx context.Context, runID string) error {
	f.host.agent.Continue(runID)
	subscription := f.host.events.Subscribe(f.host.ledger.Reader, store.EventFilter{RunID: runID})
	defer subscription.Close()
	for lastSeq := int64(0); ctx.Err() == nil; {
		// A prompt interrupts the wait, and is resolved once the events before it have been yielded.
		waitCtx, cancelWait := f.withCancelOnPrompt(ctx)
		events, err := subscription.Next(waitCtx)
		cancelWait()
		if err != nil && (errors.Is(err, io.EOF) || f.host.isClosed.Load()) {
			return fmt.Errorf("%w; run %s continues when it starts again", channel.ErrStopping, runID)
		} else if err != nil && !errors.Is(err, context.Cause(waitCtx)) {
			return err
		}
		for _, recorded := range events {
			if lastSeq = max(lastSeq, recorded.Seq); !f.yieldEvent(recorded) {
				return errStreamClosed
			}
			if _, isLast := recorded.Fact.(event.Finished); isLast {
				return nil
			}
		}
		if err := f.resolveNextPrompt(ctx, runID, lastSeq); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// yieldEvent yields recorded. Deltas can be dropped and some models send none, so it first yields the missing text of a reply.
func (f *follower) yieldEvent(recorded event.Event) bool {
	switch fact := recorded.Fact.(type) {
	case event.Delta:
		if fact.Offset != f.text.Len() {
			return true
		}
		f.text.Append(fact.Offset, fact.Text)
	case event.ModelFailed, event.Finished:
		f.text.Reset()
	case event.ModelReplied:
		chunk := f.text.Complete(fact.Message.Text)
		missingDelta := event.Event{RunID: recorded.RunID, ConversationID: recorded.ConversationID, At: recorded.At, Fact: event.Delta{Text: chunk.Text, Offset: chunk.Offset}}
		if chunk.Text != "" && !f.yield(missingDelta) {
			return false
		}
	}
	return f.yield(recorded)
}
