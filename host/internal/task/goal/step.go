package goal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

// runStep implements task.Kind.Step.
func (s *Service) runStep(ctx context.Context, stored store.Task) error {
	g, err := task.Decode[goal](stored)
	if err != nil {
		return s.finishGoal(g, finalResult{client.GoalFailed, err.Error()})
	}
	end, err := s.advanceGoal(ctx, g)
	if end == nil {
		return err
	}
	return s.finishGoal(g, *end)
}

// advanceGoal checks the current turn, or else starts the next. It returns a non-nil result if the goal is over.
func (s *Service) advanceGoal(ctx context.Context, g *goal) (*finalResult, error) {
	if len(g.current().Outcomes) == 0 {
		run, err := s.GetAgent().Wait(ctx, g.current().RunID)
		switch {
		case errors.Is(err, channel.ErrNotFound):
			return &finalResult{client.GoalFailed, "its last turn is no longer in the ledger"}, nil
		case err != nil:
			return nil, err
		case run.Status == event.Cancelled:
			return &finalResult{client.GoalCancelled, fmt.Sprintf("turn %d was cancelled", len(g.Turns))}, nil
		}
		return nil, s.assess(ctx, g, run)
	}
	// A crash may have come between submitting the next turn and recording that, and the limits may have changed since.
	next := client.RunAfter(g.current().RunID)
	if _, err := s.GetAgent().Run(ctx, next); err == nil {
		return nil, s.saveTurn(g, next)
	}
	if end := g.decideResult(s.GetConfig().Work.Goals.StallTurns); end != nil {
		return end, nil
	}
	if err := s.awaitJobs(ctx, g); err != nil {
		return nil, err
	}
	// A turn of its own, and not steering, so that its tools, its cost and its cancellation are the goal's.
	req := task.NewRequest(g.Origin, g.Task, strconv.Itoa(len(g.Turns)+1), g.nextTurn())
	req.ID, req.Steer = next, false
	run, err := s.GetAgent().Submit(ctx, req)
	if errors.Is(err, channel.ErrInvalid) {
		return &finalResult{client.GoalFailed, "its next turn was refused: " + err.Error()}, nil
	}
	if err != nil {
		return nil, err
	}
	return nil, s.saveTurn(g, run.ID)
}

// saveTurn appends the submitted run runID to g.Turns and saves g.
func (s *Service) saveTurn(g *goal, runID string) error {
	g.State, g.Summary = client.GoalWorking, fmt.Sprintf("turn %d of at most %d", len(g.Turns)+1, g.MaxTurns)
	if len(g.Turns) > 0 {
		g.Summary += "; not passed yet: " + g.current().shortfall()
	}
	g.Turns = append(g.Turns, round{RunID: runID})
	return s.runner.Save(g)
}

// decideResult returns nil if another turn should follow the checked one.
func (g *goal) decideResult(stallTurns int) *finalResult {
	last, turns := g.current(), len(g.Turns)
	newFailure := func(state, reason string) *finalResult {
		return &finalResult{state, reason + "; not passed: " + last.shortfall()}
	}
	switch {
	case last.passed() == len(last.Outcomes):
		return &finalResult{client.GoalAchieved, fmt.Sprintf("every check passed after turn %d", turns)}
	case last.Halt != nil:
		return last.Halt
	case turns >= stallTurns && !slices.ContainsFunc(g.Turns[turns-stallTurns:], func(r round) bool { return r.Progressed }):
		return newFailure(client.GoalStalled, fmt.Sprintf("no progress since turn %d began", turns-stallTurns+1))
	case turns >= g.MaxTurns:
		return newFailure(client.GoalExhausted, fmt.Sprintf("turn %d was its last", turns))
	case g.MaxTokens > 0 && g.tokens() >= g.MaxTokens:
		return newFailure(client.GoalExhausted, fmt.Sprintf("it has used %d tokens and its limit is %d", g.tokens(), g.MaxTokens))
	}
	return nil
}

// cancelGoal implements task.Kind.Cancel.
func (s *Service) cancelGoal(ctx context.Context, stored store.Task) error {
	g, err := task.Decode[goal](stored)
	if err != nil {
		return s.finishGoal(g, finalResult{client.GoalFailed, err.Error()})
	}
	if err := s.runner.CancelRunAndSuccessor(ctx, g.current().RunID); err != nil {
		return err
	}
	return s.finishGoal(g, finalResult{client.GoalCancelled, fmt.Sprintf("stopped in turn %d", len(g.Turns))})
}

// finishGoal notifies the chat that started g, if any, and then saves g as ended. A cancellation does not interrupt it.
func (s *Service) finishGoal(g *goal, end finalResult) error {
	ctx := s.runner.Context()
	if end.State == client.GoalCancelled {
		if err := s.stopBackground(ctx, g); err != nil {
			return err
		}
	}
	// The recipient of the notice may start a new goal at once, so StartGoal must not see g as active.
	s.mu.Lock()
	defer s.mu.Unlock()
	g.State, g.Summary, g.EndedAt = end.State, textutil.TruncateLine(s.Redactor.Text(end.Reason), 600), s.Now().UTC()
	if g.Origin.DeliverTo != nil && end.State != client.GoalCancelled {
		notice := task.NewRequest(g.Origin, g.Task, "end", "The goal has ended.")
		text := fmt.Sprintf("Goal not reached (%s): %s\n%s", g.State, g.Title, g.Summary)
		if end.State == client.GoalAchieved {
			text = fmt.Sprintf("Goal achieved: %s\n%s", g.Title, g.Summary)
		}
		if err := s.runner.SendNotice(ctx, notice, event.Finished{Text: text}); err != nil {
			return err
		}
	}
	return s.runner.Save(g)
}
