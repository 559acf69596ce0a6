package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	// grace is how long a call that is cut short waits to learn its task's id, and then for the task to be cancelled.
	grace = 5 * time.Second
	// maxNoteBytes is how much of a growing answer is shown as progress.
	maxNoteBytes = 200
)

// exchange is one message to an agent. It is sent once, whatever goes wrong: from then on the task is only read.
type exchange struct {
	*link
	reply
	progress func(note string)
}

// run returns an error if the task did not settle. The error says what became of the task.
func (x *exchange) run(ctx context.Context, message *protocol.Message) error {
	x.TaskID = message.TaskID
	err := x.send(ctx, message)
	if x.TaskID != "" && !x.settled() && !isFinal(err) && (err == nil || x.state != "") {
		err = x.poll(ctx)
	}
	switch {
	case x.settled():
		return nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil:
		err = errors.New("it ended its response without an answer")
	}
	if x.TaskID == "" || (x.state == "" && ctx.Err() == nil) {
		if isRefusal(err) {
			return errors.New(explain(err))
		}
		return fmt.Errorf("%s. It may have received the message, so do not send it again unless a repeat is harmless", explain(err))
	}
	return fmt.Errorf("%s. %s", explain(err), x.cancel(ctx))
}

// send outlives ctx until the agent has named the task, since one with no id could not be cancelled.
func (x *exchange) send(ctx context.Context, message *protocol.Message) error {
	line, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	named := make(chan struct{})
	name := sync.OnceFunc(func() { close(named) })
	defer name()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-named:
		case <-time.After(grace):
		}
		hangUp()
	})()

	sent := &protocol.SendMessageRequest{Tenant: x.via.Tenant, Message: message}
	if !x.card.Capabilities.Streaming {
		sent.Config = &protocol.SendMessageConfig{ReturnImmediately: true}
		result, err := x.SendMessage(line, nil, sent)
		if err == nil {
			x.take(result)
			x.doubtOldState(message, result)
		}
		return err
	}
	for update, err := range x.SendStreamingMessage(line, nil, sent) {
		if err != nil {
			return err
		}
		x.take(update)
		if x.doubtOldState(message, update); x.settled() {
			break
		}
		name()
		x.report(update)
	}
	return nil
}

// doubtOldState allows for an agent that is given an answer and first returns the task as it was, still waiting for one.
func (x *exchange) doubtOldState(message *protocol.Message, update protocol.Event) {
	if _, whole := update.(*protocol.Task); whole && message.TaskID != "" && x.waits() {
		x.state = protocol.TaskStateWorking
	}
}

var pollPolicy = retry.Policy{InitialDelay: 100 * time.Millisecond, MaxDelay: 2 * time.Second}

// poll follows a task that has no stream, or whose stream broke. It waits for an agent that is restarting.
func (x *exchange) poll(ctx context.Context) error {
	for delays := pollPolicy.NewBackOff(); !x.settled(); {
		if !retry.Sleep(ctx, delays.NextBackOff()) {
			return context.Cause(ctx)
		}
		task, err := x.GetTask(ctx, nil, &protocol.GetTaskRequest{Tenant: x.via.Tenant, ID: x.TaskID})
		if err == nil {
			x.take(task)
			x.report(task)
		} else if isFinal(err) {
			return err
		}
	}
	return nil
}

func (x *exchange) cancel(ctx context.Context) (outcome string) {
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer done()
	task, err := x.CancelTask(ctx, nil, &protocol.CancelTaskRequest{Tenant: x.via.Tenant, ID: x.TaskID})
	switch {
	case err != nil:
		return "Its task could not be cancelled (" + explain(err) + "), and may have been done or still be running"
	case task.Status.State != protocol.TaskStateCanceled:
		return "It was asked to cancel its task, which may have been done or still be running"
	}
	return "Its task was cancelled, and may have been done in part"
}

func (x *exchange) report(update protocol.Event) {
	note := x.note
	if grown, ok := update.(*protocol.TaskArtifactUpdateEvent); ok && grown.Artifact != nil {
		text := x.artifacts[grown.Artifact.ID]
		note = strings.ToValidUTF8(string(text[max(0, len(text)-maxNoteBytes):]), "")
	}
	if note != "" && x.progress != nil {
		x.progress(note)
	}
}

// isRefusal reports whether the agent turned a request down, as opposed to failing at it or not being reached.
func isRefusal(err error) bool {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status < http.StatusInternalServerError
	}
	_, answered := errors.AsType[*protocol.Error](err)
	return answered && !errors.Is(err, protocol.ErrInternalError) && !errors.Is(err, protocol.ErrServerError)
}

// isFinal reports whether asking again would end the same way.
func isFinal(err error) bool {
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusTooManyRequests {
		return false
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return isRefusal(err) || tooLarge || errors.Is(err, bufio.ErrTooLong)
}
