package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
)

// promptSubscriber passes approvals and forms to a Conversation's Approve and Answer.
type promptSubscriber struct {
	*Conversation
	// unsubscribeByRunID is used only on the caller's goroutine.
	unsubscribeByRunID map[string]func()

	mu      sync.Mutex
	pending []event.Event
	// cancelWait ends the wait for events. cancelPrompt ends the callback for activePromptID.
	cancelWait, cancelPrompt context.CancelFunc
	activePromptID           string
}

// retainRecoveredPrompts keeps the prompts of the program's unfinished runs pending, because it cannot subscribe before Start returns.
func (h *Host) retainRecoveredPrompts(ctx context.Context) {
	for _, req := range h.agent.Unfinished(ctx, programChannel) {
		h.broker.Subscribe(req.ID, func(event.Event) {})
		runIDs, _ := h.recoveredRunIDs.LoadOrStore(req.ConversationID, []string(nil))
		h.recoveredRunIDs.Store(req.ConversationID, append(runIDs.([]string), req.ID))
	}
}

// newPromptSubscriber subscribes to the conversation's recovered runs, because every new run is queued behind them.
func (c *Conversation) newPromptSubscriber() *promptSubscriber {
	s := &promptSubscriber{Conversation: c, unsubscribeByRunID: map[string]func(){}, cancelWait: func() {}}
	if runIDs, ok := c.host.recoveredRunIDs.LoadAndDelete(c.id); ok {
		for _, runID := range runIDs.([]string) {
			s.subscribeRun(runID)
		}
	}
	return s
}

// subscribeWithPlanRun subscribes to runID and to the run that would execute its plan, if the Conversation has a callback.
func (s *promptSubscriber) subscribeWithPlanRun(runID string) {
	if s.Approve != nil || s.Answer != nil {
		s.subscribeRun(runID)
		s.subscribeRun(client.RunAfter(runID))
	}
}

func (s *promptSubscriber) subscribeRun(runID string) {
	if s.unsubscribeByRunID[runID] != nil {
		return
	}
	pending, unsubscribe := s.host.broker.Subscribe(runID, s.handleEvent)
	s.unsubscribeByRunID[runID] = unsubscribe
	for _, prompt := range pending {
		s.handleEvent(prompt)
	}
}

func (s *promptSubscriber) unsubscribeAll() {
	for _, unsubscribe := range s.unsubscribeByRunID {
		unsubscribe()
	}
}

func (s *promptSubscriber) handleEvent(recorded event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	promptID, isOpened := approval.GetPromptID(recorded.Fact)
	if isOpened {
		s.pending = append(s.pending, recorded)
		s.cancelWait()
		return
	}
	s.pending = slices.DeleteFunc(s.pending, func(prompt event.Event) bool {
		pendingID, _ := approval.GetPromptID(prompt.Fact)
		return pendingID == promptID
	})
	if promptID == s.activePromptID && s.cancelPrompt != nil {
		s.cancelPrompt()
	}
}

// withCancelOnPrompt returns a context that ends as soon as a prompt is pending.
func (s *promptSubscriber) withCancelOnPrompt(ctx context.Context) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx, s.cancelWait = context.WithCancel(ctx); len(s.pending) > 0 {
		s.cancelWait()
	}
	return ctx, s.cancelWait
}

// resolveNextPrompt resolves the oldest pending prompt, unless it belongs to streamedRunID and comes after lastSeq.
func (s *promptSubscriber) resolveNextPrompt(ctx context.Context, streamedRunID string, lastSeq int64) error {
	s.mu.Lock()
	if len(s.pending) == 0 || (s.pending[0].RunID == streamedRunID && s.pending[0].Seq > lastSeq) || ctx.Err() != nil {
		s.mu.Unlock()
		return nil
	}
	prompt := s.pending[0]
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.pending, s.cancelPrompt = s.pending[1:], cancel
	s.activePromptID, _ = approval.GetPromptID(prompt.Fact)
	s.mu.Unlock()

	var err error
	switch request := prompt.Fact.(type) {
	case event.ApprovalAsked:
		err = s.resolveApproval(ctx, request)
	case event.FormAsked:
		err = s.resolveForm(ctx, request)
	}
	if errors.Is(err, channel.ErrNotFound) { // another subscriber resolved it first
		return nil
	}
	return err
}

func (s *promptSubscriber) resolveApproval(ctx context.Context, request event.ApprovalAsked) error {
	verdict := event.ApprovalSettled{ID: request.ID, By: programChannel, Choice: event.Reject, Reason: "nobody here can approve calls"}
	if s.Approve != nil {
		verdict.Choice, verdict.Reason = s.Approve(ctx, request)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the verdict on a cancelled prompt is discarded
	}
	if verdict.Choice.Allows() && len(request.Grants) == 0 { // there is no rule to persist
		verdict.Choice = event.AllowOnce
	}
	if err := s.host.broker.Decide(verdict); err != nil {
		return fmt.Errorf("Approve: %w", err)
	}
	return nil
}

func (s *promptSubscriber) resolveForm(ctx context.Context, request event.FormAsked) error {
	var answers [][]string
	if s.Answer != nil {
		answers = s.Answer(ctx, request.Form)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the answers to a cancelled prompt are discarded
	}
	result := event.FormSettled{ID: request.ID, By: programChannel, Answers: event.Answers{Answered: answers != nil, Answers: answers}}
	if err := s.host.broker.Answer(result); err != nil {
		return fmt.Errorf("Answer: %w", err)
	}
	return nil
}
