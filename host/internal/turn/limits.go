package turn

import (
	"cmp"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// defaultMaxSteps applies when runtime.maxTurns is unset.
	defaultMaxSteps    = 200
	minSelfConfigSteps = 20

	repeatsToWarn = 3
	repeatsToStop = 5
	repeatWarning = "[You are repeating a call that keeps giving the same result. Do something else or answer now, or the run will be stopped.]"
)

// getStepLimit returns the maximum number of model replies in this run.
func (t *turn) getStepLimit() int {
	limit := cmp.Or(t.Runtime.MaxTurns, defaultMaxSteps)
	switch {
	case t.isChild():
		return t.req.Parent.MaxSteps
	case t.req.Channel == event.SelfConfig: // A low runtime.maxTurns must not prevent raising it.
		return max(limit, minSelfConfigSteps)
	}
	return limit
}

// checkLimits enforces the step limit and the repeat limit. It warns the model once before the repeat limit.
func (t *turn) checkLimits() error {
	p := &t.progress
	limit := t.getStepLimit()
	switch {
	case t.isChild() && p.stepCount >= limit:
		return NewFailure(event.StepLimit, "stopped after %d model steps with no final answer; give it a smaller task, or raise its maxTurns", p.stepCount)
	case p.stepCount >= limit:
		return NewFailure(event.StepLimit, "stopped after %d model steps with no final answer; send another message to continue, or raise runtime.maxTurns", limit)
	case p.repeats.hasReached(repeatsToStop):
		return NewFailure(event.RepeatedCalls, "stopped because the model made the same %s call %d times and got the same result; rephrase the request or try another model",
			p.repeats.lastName, p.repeats.lastCount)
	case p.repeats.hasReached(repeatsToWarn) && !p.repeats.hasWarning:
		return t.RecordFacts(event.UserSaid{Host: true, Text: repeatWarning})
	}
	return nil
}

// checkBudget precedes every model call. A run and its subagents share budget.runTokens.
func (t *turn) checkBudget() error {
	if limit := t.Budget.RunTokens; limit > 0 && t.principal.Run.ID != "" {
		used, err := t.Ledger.SpendWithChildren(t.principal.Run.ID)
		if err != nil {
			return err
		}
		if used.Tokens >= limit {
			return NewFailure(event.BudgetExceeded, "this run has used %d tokens and budget.runTokens is %d; ask for less at once, or raise it", used.Tokens, limit)
		}
	}
	return t.CheckDailyBudget()
}

// CheckDailyBudget returns a *Failure if budget.dailyTokens or budget.dailyUsd is exhausted.
func (r *Runner) CheckDailyBudget() error {
	budget := r.Budget
	if budget.DailyTokens == 0 && budget.DailyUSD == 0 {
		return nil
	}
	today, err := r.GetSpendToday()
	switch {
	case err != nil:
		return err
	case budget.DailyTokens > 0 && today.Tokens >= budget.DailyTokens:
		return NewFailure(event.BudgetExceeded, "%d tokens were used today and budget.dailyTokens is %d; wait until midnight, or raise it", today.Tokens, budget.DailyTokens)
	case budget.DailyUSD > 0 && today.CostUSD >= budget.DailyUSD:
		return NewFailure(event.BudgetExceeded, "$%.4g was spent today and budget.dailyUsd is %g; wait until midnight, or raise it", today.CostUSD, budget.DailyUSD)
	}
	return nil
}

// GetSpendToday sums model usage since midnight in the agent's time zone.
func (r *Runner) GetSpendToday() (store.Spend, error) {
	year, month, day := r.Now().In(r.Location).Date()
	return r.Ledger.SpendSince(time.Date(year, month, day, 0, 0, 0, 0, r.Location))
}
