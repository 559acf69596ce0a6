package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Ask records request with secrets redacted, and waits for its answers. If there are none, Answers.Reason gives the cause.
func (b *Broker) Ask(ctx context.Context, run event.Run, request event.FormAsked) (event.Answers, error) {
	request.ID = uuid.New().String()
	request.Channel = run.Channel
	formJSON, err := json.Marshal(request.Form)
	if err != nil {
		return event.Answers{}, err
	}
	request.Form = event.Form{}
	if err := json.Unmarshal(b.redactor.JSON(formJSON), &request.Form); err != nil {
		return event.Answers{}, err
	}
	p, rejectionReason, err := b.openForm(run, request)
	if p == nil {
		return event.Answers{Reason: rejectionReason}, err
	}
	onTimeout := event.FormSettled{ID: p.id, Reason: "timeout"}
	onCancel := event.FormSettled{ID: p.id, Reason: "cancelled"}
	answer, err := b.waitForAnswer(ctx, p, request.ExpiresAt, onTimeout, onCancel)
	response, _ := answer.(event.FormSettled)
	return response.Answers, err
}

func (b *Broker) openForm(run event.Run, request event.FormAsked) (_ *prompt, rejectionReason string, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.hasSubscriber(run) {
		return nil, "unsupported_channel", nil
	}
	for _, p := range b.pending {
		// An app's call is concurrent with the conversation's turn, so its approval does not block a form.
		approval, _ := p.request.Fact.(event.ApprovalAsked)
		if p.request.ConversationID == run.BaseConversationID && approval.Channel != event.AppChannel {
			return nil, "already_pending", nil
		}
	}
	recorded, err := b.recordFact(run.ID, request)
	if err != nil {
		return nil, "", err
	}
	return b.openPrompt(recorded), "", nil
}

// Answer resolves a pending form. If response.Answered is false, it declines the form.
func (b *Broker) Answer(response event.FormSettled) error {
	response.By = textutil.Head(response.By, maxResponderBytes)
	return b.resolvePrompt(response.ID, func(fact event.Fact) (event.Fact, error) {
		request, ok := fact.(event.FormAsked)
		answers := response.Answers.Answers
		switch {
		case !ok:
			return nil, errNotPending
		case !response.Answered:
			response.Answers = event.Answers{Reason: "cancelled"}
			return response, nil
		case len(answers) != len(request.Form.Questions):
			return nil, fmt.Errorf("%w: the form has %d questions, and %d were answered", channel.ErrInvalid, len(request.Form.Questions), len(answers))
		case slices.ContainsFunc(answers, func(parts []string) bool { return len(strings.Join(parts, " ")) > maxAnswerBytes }):
			return nil, fmt.Errorf("%w: an answer exceeds the limit of %d bytes", channel.ErrInvalid, maxAnswerBytes)
		}
		redacted := make([][]string, len(answers))
		for index, parts := range answers {
			for _, part := range parts {
				redacted[index] = append(redacted[index], b.redactor.Text(part))
			}
		}
		response.Answers = event.Answers{Answered: true, Answers: redacted}
		return response, nil
	})
}
