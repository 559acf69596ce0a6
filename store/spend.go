package store

import (
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// Spend is what model calls have used over some time.
type Spend struct {
	Tokens  int     `json:"tokens"`
	CostUSD float64 `json:"costUsd"`
}

func quarterOf(t time.Time) int64 { return t.Unix() / (15 * 60) }

// charge adds the usage of one call to route to the run, and to the spend and model_usage tables.
// With isRunModel, route also becomes the run's model.
func (tx *transaction) charge(run int64, route string, isRunModel bool, usage event.Usage) error {
	_, err := tx.Exec(`UPDATE runs SET model = iif(?, ?, model), input_tokens = input_tokens + ?,
		cache_read_tokens = cache_read_tokens + ?, cache_write_tokens = cache_write_tokens + ?,
		output_tokens = output_tokens + ?, cost_usd = cost_usd + ? WHERE key = ?`,
		isRunModel && route != "", route, usage.InputTokens, usage.CacheReadTokens, usage.CacheWriteTokens, usage.OutputTokens, usage.CostUSD, run)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO model_usage SELECT key, ?, channel, ?, ?, ?, ?, ?, ? FROM runs WHERE key = ?
		ON CONFLICT DO UPDATE SET input_tokens = input_tokens + excluded.input_tokens,
		cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens, cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
		output_tokens = output_tokens + excluded.output_tokens, cost_usd = cost_usd + excluded.cost_usd`,
		tx.now.UnixMilli(), route, usage.InputTokens, usage.CacheReadTokens, usage.CacheWriteTokens, usage.OutputTokens, usage.CostUSD, run)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO spend (quarter, tokens, cost_usd) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens, cost_usd = cost_usd + excluded.cost_usd`,
		quarterOf(tx.now), usage.Tokens(), usage.CostUSD)
	return err
}

// SpendSince sums model usage from the quarter hour that holds start.
func (r *Reader) SpendSince(start time.Time) (Spend, error) {
	var spend Spend
	err := r.db.QueryRow(`SELECT coalesce(sum(tokens), 0), total(cost_usd) FROM spend WHERE quarter >= ?`, quarterOf(start)).
		Scan(&spend.Tokens, &spend.CostUSD)
	return spend, err
}

// SpendSince leaves out usage that is dated over a day ahead. It was recorded before the clock was set back, and would
// otherwise count toward every day's budget until that date.
func (l *Ledger) SpendSince(start time.Time) (Spend, error) {
	var spend Spend
	err := l.db.QueryRow(`SELECT coalesce(sum(tokens), 0), total(cost_usd) FROM spend WHERE quarter BETWEEN ? AND ?`,
		quarterOf(start), quarterOf(l.writer.options.Now().Add(24*time.Hour))).Scan(&spend.Tokens, &spend.CostUSD)
	return spend, err
}
