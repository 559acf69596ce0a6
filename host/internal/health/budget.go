package health

import (
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
)

func (m *Monitor) checkBudget(cfg *config.Config) []problem {
	budget := cfg.Budget
	if budget.DailyTokens == 0 && budget.DailyUSD == 0 {
		return nil
	}
	today, localNow, err := m.Spend()
	var key, cause string
	switch {
	case err != nil: // checkDatabase reports it
		return nil
	case budget.DailyTokens > 0 && today.Tokens >= budget.DailyTokens:
		key, cause = "budget.dailyTokens", fmt.Sprintf("%d of %d tokens", today.Tokens, budget.DailyTokens)
	case budget.DailyUSD > 0 && today.CostUSD >= budget.DailyUSD:
		key, cause = "budget.dailyUsd", fmt.Sprintf("$%.4g of $%g", today.CostUSD, budget.DailyUSD)
	default:
		return nil
	}
	return []problem{{key: client.ProblemBudget + "/" + localNow.Format(time.DateOnly),
		Kind: client.ProblemBudget, Summary: "budget spent",
		Cause: fmt.Sprintf("today's budget is spent (%s), so no model is called", cause),
		Fix:   fmt.Sprintf("Wait until midnight %s, or raise %s and run `mono-agent restart`.", localNow.Format("MST"), key)}}
}
