package a2a

import (
	"cmp"
	"context"
	"errors"
	"strings"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
)

const (
	// conversationPrefix comes before a context's id, so that a caller can name no other channel's conversation.
	conversationPrefix = Name + ":"
	answerID           = "answer"
)

// tasks implements a2asrv.RequestHandler. It keeps nothing: every answer is read from the ledger.
type tasks struct {
	unsupported
	agent channel.Runs
	// namespace is the scope of message ids.
	namespace string
}

// SendMessage leaves the task running if the caller hangs up, since the same message gets it back.
func (t *tasks) SendMessage(ctx context.Context, sent *protocol.SendMessageRequest) (protocol.SendMessageResult, error) {
	run, err := t.accept(ctx, sent)
	if err != nil {
		return nil, err
	}
	options := cmp.Or(sent.Config, &protocol.SendMessageConfig{})
	if !options.ReturnImmediately {
		// A host that is stopping returns the task as it stands, and the caller can ask for it after the restart.
		if run, err = t.agent.Wait(ctx, run.ID); err != nil && !errors.Is(err, channel.ErrStopping) {
			return nil, faultOf(err)
		}
	}
	return t.describe(ctx, run, options.HistoryLength)
}

func (t *tasks) GetTask(ctx context.Context, asked *protocol.GetTaskRequest) (*protocol.Task, error) {
	run, err := t.find(ctx, asked.ID)
	if err != nil {
		return nil, err
	}
	return t.describe(ctx, run, asked.HistoryLength)
}

func (t *tasks) CancelTask(ctx context.Context, asked *protocol.CancelTaskRequest) (*protocol.Task, error) {
	run, err := t.find(ctx, asked.ID)
	if err != nil {
		return nil, err
	}
	if run, err = t.agent.Cancel(ctx, run.ID); err != nil {
		return nil, faultOf(err)
	}
	if run.Status != event.Cancelled {
		return nil, fault(protocol.ErrTaskNotCancelable, "the task has already ended")
	}
	return t.describe(ctx, run, nil)
}

// find gives the same answer for another channel's run as for none.
func (t *tasks) find(ctx context.Context, id protocol.TaskID) (event.Run, error) {
	if err := checkVersion(ctx); err != nil {
		return event.Run{}, err
	}
	run, err := t.agent.Run(ctx, string(id))
	if err == nil && (run.Channel != Name || !strings.HasPrefix(run.BaseConversationID, conversationPrefix)) {
		err = channel.ErrNotFound
	}
	return run, faultOf(err)
}

// describe returns a run as a task, whose history is the caller's message.
func (t *tasks) describe(ctx context.Context, run event.Run, historyLength *int) (*protocol.Task, error) {
	task := &protocol.Task{ID: protocol.TaskID(run.ID), ContextID: strings.TrimPrefix(run.BaseConversationID, conversationPrefix)}
	task.Status = statusOf(task, run)
	if run.Status == event.Succeeded {
		task.Artifacts = []*protocol.Artifact{answer(run.Text)}
	}
	if historyLength != nil && *historyLength <= 0 {
		return task, nil
	}
	req, err := t.agent.Request(ctx, run.ID)
	if err != nil {
		return nil, faultOf(err)
	}
	sent := protocol.NewMessageForTask(protocol.MessageRoleUser, task, protocol.NewTextPart(req.Text))
	sent.ID, task.History = cmp.Or(req.DedupeKey, run.ID), []*protocol.Message{sent}
	return task, nil
}

func answer(text string) *protocol.Artifact {
	return &protocol.Artifact{ID: answerID, Name: answerID, Parts: protocol.ContentParts{protocol.NewTextPart(text)}}
}

func statusOf(task *protocol.Task, run event.Run) protocol.TaskStatus {
	status, note := protocol.TaskStatus{State: protocol.TaskStateFailed, Timestamp: &run.CompletedAt}, run.Error
	switch run.Status {
	case event.Queued:
		status.State, status.Timestamp = protocol.TaskStateSubmitted, &run.ReceivedAt
	case event.Running:
		status.State, status.Timestamp = protocol.TaskStateWorking, &run.StartedAt
	case event.Cancelled:
		status.State = protocol.TaskStateCanceled
	case event.Succeeded:
		status.State = protocol.TaskStateCompleted
		for _, file := range run.Files {
			note += "The file " + file.Name + " was not sent, because this agent sends only text.\n"
		}
	}
	if note != "" {
		status.Message = protocol.NewMessageForTask(protocol.MessageRoleAgent, task, protocol.NewTextPart(strings.TrimSpace(note)))
		status.Message.ID = run.ID + "-end"
	}
	return status
}
