package a2a

import (
	"context"
	"iter"
	"strings"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a/legacy"
	"github.com/mono-agent/mono-agent/host/transcript"
)

func (t *tasks) SendStreamingMessage(ctx context.Context, sent *protocol.SendMessageRequest) iter.Seq2[protocol.Event, error] {
	return t.stream(ctx, func() (event.Run, error) { return t.accept(ctx, sent) })
}

func (t *tasks) SubscribeToTask(ctx context.Context, asked *protocol.SubscribeToTaskRequest) iter.Seq2[protocol.Event, error] {
	return t.stream(ctx, func() (event.Run, error) {
		run, err := t.find(ctx, asked.ID)
		if err == nil && run.Status.Ended() && versionOf(ctx) != legacy.Version { // 0.3 has no such rule
			err = fault(protocol.ErrUnsupportedOperation, "the task has ended; read it with GetTask")
		}
		return run, err
	})
}

// stream yields a task as it stands, and then its updates until it ends.
func (t *tasks) stream(ctx context.Context, open func() (event.Run, error)) iter.Seq2[protocol.Event, error] {
	return func(yield func(protocol.Event, error) bool) {
		run, err := open()
		if err != nil {
			yield(nil, err)
			return
		}
		task, err := t.describe(ctx, run, nil)
		if err != nil || run.Status.Ended() {
			yield(task, err)
			return
		}
		n := narrator{task: task, text: transcript.TextStream{Trim: strings.TrimSpace}}
		for one, err := range t.agent.Watch(ctx, run.ID) {
			if err != nil {
				yield(nil, faultOf(err))
				return
			}
			for _, update := range n.tell(one) {
				if !yield(update, nil) {
					return
				}
			}
		}
	}
}

// narrator turns a run's events into a task's updates. The model's text streams into one artifact, and each reply replaces the last.
type narrator struct {
	task *protocol.Task
	text transcript.TextStream
}

func (n *narrator) tell(one event.Event) []protocol.Event {
	switch fact := one.Fact.(type) {
	case event.Accepted: // The task goes out only now, so that no delta passes while the caller reads it.
		return []protocol.Event{n.task}
	case event.Started:
		return n.working("")
	case event.Delta:
		if chunk := n.text.Append(fact.Offset, fact.Text); chunk.Text != "" {
			return []protocol.Event{n.newArtifactUpdate(chunk)}
		}
	case event.ModelReplied, event.ModelFailed:
		n.text.Retry()
	case event.ToolStarted:
		return n.working("Running " + fact.Name + "…")
	case event.ApprovalAsked, event.FormAsked:
		return n.working("Waiting for the agent's owner…")
	case event.Finished:
		run := event.Run{ID: one.RunID, Status: fact.Status, Error: fact.Error, Files: fact.Files, CompletedAt: one.At}
		end := &protocol.TaskStatusUpdateEvent{TaskID: n.task.ID, ContextID: n.task.ContextID, Status: statusOf(n.task, run)}
		if fact.Status != event.Succeeded {
			return []protocol.Event{end}
		}
		chunk := n.text.Complete(fact.Text)
		if chunk.Offset+len(chunk.Text) != len(fact.Text) { // the artifact must equal fact.Text, whitespace included
			chunk = transcript.Chunk{Text: fact.Text}
		}
		last := n.newArtifactUpdate(chunk)
		last.LastChunk = true
		return []protocol.Event{last, end}
	}
	return nil
}

// newArtifactUpdate appends chunk to the artifact, or replaces the artifact if chunk.Offset is 0.
func (n *narrator) newArtifactUpdate(chunk transcript.Chunk) *protocol.TaskArtifactUpdateEvent {
	return &protocol.TaskArtifactUpdateEvent{TaskID: n.task.ID, ContextID: n.task.ContextID, Artifact: answer(chunk.Text), Append: chunk.Offset > 0}
}

func (n *narrator) working(note string) []protocol.Event {
	var message *protocol.Message
	if note != "" {
		message = protocol.NewMessageForTask(protocol.MessageRoleAgent, n.task, protocol.NewTextPart(note))
	}
	return []protocol.Event{protocol.NewStatusUpdateEvent(n.task, protocol.TaskStateWorking, message)}
}
