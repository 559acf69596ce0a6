package turn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// maxOverflowRetries limits the compactions that one request may cause by exceeding the context window.
const maxOverflowRetries = 3

// generateReply returns the model's next message, and the facts that record it.
func (t *turn) generateReply(ctx context.Context) (event.Message, []event.Fact, error) {
	if err := t.updatePrefix(); err != nil {
		return event.Message{}, nil, err
	}
	if err := t.compactIfNearLimit(ctx); err != nil {
		return event.Message{}, nil, err
	}
	for retryCount := 0; ; retryCount++ {
		stream := &replyStream{publish: t.journal.Publish, text: secret.Stream{Redactor: t.Redactor}, reasoning: secret.Stream{Redactor: t.Redactor}}
		supervisor := &supervisor{turn: t, stream: stream}
		req := model.Request{
			System: t.prefix.System, Tools: t.prefix.Tools, Messages: t.history.Messages(),
			Temperature: cmp.Or(t.req.Temperature, t.Runtime.Temperature),
		}
		answer, err := t.callModel(ctx, t.chain, req, stream, supervisor)
		if err == nil {
			stream.flush()
			return answer.Message, t.buildReplyFacts(ctx, answer, supervisor), nil
		}
		t.outcome.Partial = stream.publishedText.String()
		failure, ok := errors.AsType[*Failure](err)
		if !ok || failure.Kind != event.ContextLimit {
			return event.Message{}, nil, err
		}
		if retryCount == maxOverflowRetries {
			return event.Message{}, nil, t.newContextLimitError(ctx, failure.Message)
		}
		if err := t.compactAfterOverflow(ctx, failure); err != nil {
			return event.Message{}, nil, err
		}
	}
}

// callModel is the only path to a model, so every call is checked against the budget, recorded if it fails, and redacted.
func (t *turn) callModel(ctx context.Context, chain *provider.Chain, req model.Request, stream *replyStream, supervisor external.Supervisor) (provider.Answer, error) {
	if err := t.checkBudget(); err != nil {
		return provider.Answer{}, err
	}
	answer, err := chain.Generate(ctx, req, provider.Observer{
		Stream: stream.write, Supervisor: supervisor,
		Failed: func(failed event.ModelFailed) error {
			stream.reset()
			failed.Error = t.Redactor.Text(failed.Error)
			if err := t.RecordFacts(failed); err != nil || failed.Next == "" {
				return err
			}
			return t.checkBudget()
		},
	})
	if failure, ok := errors.AsType[*provider.Failure](err); ok {
		return answer, &Failure{Kind: failure.Kind(), Message: failure.Error(), Withdrawn: failure.Kind() == event.ProviderRefused}
	}
	t.resolveCalls(answer.Message.ToolCalls)
	t.redactMessage(&answer.Message)
	return answer, err
}

func (t *turn) redactMessage(message *event.Message) {
	message.Text = t.Redactor.Text(message.Text)
	message.Reasoning = t.Redactor.Text(message.Reasoning)
	for index := range message.ToolCalls {
		call := &message.ToolCalls[index]
		redacted := t.Redactor.JSON(call.Arguments)
		call.Redacted = !bytes.Equal(redacted, call.Arguments)
		call.Arguments = redacted
		call.Malformed = textutil.Head(t.Redactor.Text(call.Malformed), 4096)
	}
	if message.Native != nil {
		message.Native.Data = t.Redactor.JSON(message.Native.Data)
	}
}

func (t *turn) buildReplyFacts(ctx context.Context, answer provider.Answer, supervisor *supervisor) []event.Fact {
	reply := event.ModelReplied{Message: answer.Message, Route: answer.Route, Effort: answer.Effort, Usage: answer.Usage, Outside: answer.Outside}
	if answer.Outside { // Its usage is a sum over its own steps, so it cannot be compared with a context window.
		reply.DurationMs = supervisor.restartTimer().Milliseconds()
		reply.Prefix = supervisor.prefixKey
	} else {
		reply.DurationMs = answer.Duration.Milliseconds()
		reply.Prefix = t.prefix.key
		reply.ContextWindow = t.getWindow(ctx).Tokens
	}
	facts := []event.Fact{reply}
	for _, warning := range answer.Warnings {
		warning.Text = t.Redactor.Text(warning.Text)
		facts = append(facts, warning)
	}
	return facts
}

// replyStream publishes a reply's chunks with secrets redacted, and retains the text in case the reply is interrupted.
type replyStream struct {
	publish         func(event.Fact)
	text, reasoning secret.Stream
	publishedText   strings.Builder
}

func (s *replyStream) write(chunk event.Delta) {
	s.publishChunk(event.Delta{Text: s.text.Next(chunk.Text), Reasoning: s.reasoning.Next(chunk.Reasoning)})
}

func (s *replyStream) flush() {
	s.publishChunk(event.Delta{Text: s.text.Flush(), Reasoning: s.reasoning.Flush()})
}

func (s *replyStream) publishChunk(chunk event.Delta) {
	if chunk != (event.Delta{}) {
		chunk.Offset = s.publishedText.Len()
		s.publishedText.WriteString(chunk.Text)
		s.publish(chunk)
	}
}

func (s *replyStream) reset() {
	s.text.Flush()
	s.reasoning.Flush()
	s.publishedText.Reset()
}
