package goal

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxOutputBytes = 4 << 10
	// maxAttempts bounds the checks of one turn, since a check may be what stops the host.
	maxAttempts = 3
)

// assess runs the checks after a turn, and records their outcomes together.
func (s *Service) assess(ctx context.Context, g *goal, run event.Run) error {
	r := g.current()
	r.Attempts++
	g.State, g.Summary = client.GoalChecking, fmt.Sprintf("turn %d of at most %d", len(g.Turns), g.MaxTurns)
	if err := s.runner.Save(g); err != nil {
		return err
	}
	results, err := s.toolResults(g)
	if err != nil {
		return err
	}
	spent, err := s.Ledger.SpendWithChildren(run.ID)
	if err != nil {
		return err
	}
	r.Tokens, r.Halt = spent.Tokens, halt(run.FailureKind, run.Error)
	for i, name := range g.checks() {
		var found outcome
		switch {
		case r.Attempts > maxAttempts:
			found.Detail = fmt.Sprintf("interrupted %d times, outcome unknown", maxAttempts)
		case i < len(g.Commands):
			found = s.runCommand(ctx, g, g.Commands[i])
		case r.passed() < i:
			found.Detail = "not asked until the commands pass"
		default:
			found, err = s.judge(ctx, g, results)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
		found.Check = name
		r.Outcomes = append(r.Outcomes, found)
	}
	earlier := g.Turns[:len(g.Turns)-1]
	passedMore := r.passed() > 0 && !slices.ContainsFunc(earlier, func(other round) bool { return other.passed() >= r.passed() })
	r.Progressed = passedMore || triedSomethingNew(results, len(g.Turns))
	if err := s.noteJobs(g); err != nil {
		return err
	}
	for _, other := range earlier {
		for i := range other.Outcomes {
			other.Outcomes[i].Output = ""
		}
	}
	return s.runner.Save(g)
}

// halt is nil for a turn that succeeded, or that ran into a limit which starts afresh in the next.
func halt(kind event.FailureKind, why string) *finalResult {
	switch kind {
	case "", event.StepLimit, event.RepeatedCalls, event.Timeout:
		return nil
	case event.BudgetExceeded:
		return &finalResult{client.GoalExhausted, why}
	}
	return &finalResult{client.GoalFailed, why}
}

func (s *Service) runCommand(ctx context.Context, g *goal, command string) outcome {
	if err := s.validateCheck(g.Origin, command); err != nil { // the config has changed
		g.current().Halt = &finalResult{client.GoalFailed, s.Redactor.Text(err.Error())}
		return outcome{Detail: "not run"}
	}
	limit := time.Duration(s.GetConfig().Work.Goals.CheckTimeoutMs) * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// The output goes to the conversation, so the command gets its current audience. A lookup error leaves it none.
	origin := g.Origin
	origin.Audience, _ = s.Ledger.GetConversationAudience(origin.ConversationID)
	ran, err := s.RunScript(ctx, origin, command)
	if err != nil {
		g.current().Halt = &finalResult{client.GoalFailed, s.Redactor.Text("a check could not be started: " + err.Error())}
		return outcome{Detail: "not run"}
	}
	// Secrets are hidden before the cut, which would leave half of one unrecognisable.
	output := strings.ToValidUTF8(strings.ReplaceAll(string(ran.Output.Head)+string(ran.Output.Tail)+"\n"+ran.Exit.Note, "\x00", ""), "\uFFFD")
	found := outcome{Passed: ran.Exit.Code == 0 && !ran.Stopped, Detail: ran.Exit.String(), Output: textutil.Middle(strings.TrimSpace(s.Redactor.Text(output)), maxOutputBytes)}
	if ran.Stopped {
		found.Detail = fmt.Sprintf("stopped after %v, the limit of work.goals.checkTimeoutMs", limit)
	}
	return found
}
