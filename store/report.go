package store

import (
	"cmp"
	"database/sql"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
)

// Totals sums up a group of runs.
type Totals struct {
	Group     string               `json:"group,omitempty"`
	Runs      int                  `json:"runs"`
	Statuses  map[event.Status]int `json:"statuses"`
	Usage     event.Usage          `json:"usage"`
	ToolCalls int                  `json:"toolCalls"`
	P50Ms     int64                `json:"p50Ms"`
	P95Ms     int64                `json:"p95Ms"`

	durations []int64
}

func newTotals(group string) *Totals { return &Totals{Group: group, Statuses: map[event.Status]int{}} }

func (t *Totals) add(run event.Run) {
	t.Runs++
	t.Statuses[run.Status]++
	t.ToolCalls += run.ToolCalls
	if run.Status.Ended() && !run.StartedAt.IsZero() {
		t.durations = append(t.durations, run.Duration().Milliseconds())
	}
}

// finished fills in the percentiles, by nearest rank.
func (t *Totals) finished() Totals {
	if n := len(t.durations); n > 0 {
		slices.Sort(t.durations)
		t.P50Ms, t.P95Ms = t.durations[(n*50-1)/100], t.durations[(n*95-1)/100]
	}
	t.durations = nil
	return *t
}

// reportBuilder accumulates a total and, unless groupOf is nil, its groups.
type reportBuilder struct {
	groupOf func(event.Run) string
	total   *Totals
	groups  map[string]*Totals
}

// getTotals returns the totals that run contributes to.
func (b *reportBuilder) getTotals(run event.Run) []*Totals {
	if b.groupOf == nil {
		return []*Totals{b.total}
	}
	group := b.groupOf(run)
	if b.groups[group] == nil {
		b.groups[group] = newTotals(group)
	}
	return []*Totals{b.total, b.groups[group]}
}

// Report returns the total of the selected runs, and its groups in descending order of run count. A nil groupOf makes no groups.
//
// Usage covers every model call that was made between filter.Since and filter.Until in filter.Channel and filter.ConversationID,
// including those of deleted runs and of filter.ExceptChannels, so that it agrees with SpendSince.
// For usage, groupOf gets a Run with only Channel, FailureKind and Model, which is the route of the call.
func (r *Reader) Report(filter RunFilter, groupOf func(event.Run) string) (Totals, []Totals, error) {
	builder := &reportBuilder{groupOf: groupOf, total: newTotals(""), groups: map[string]*Totals{}}
	if err := r.addRuns(builder, filter); err != nil {
		return Totals{}, nil, err
	}
	calls, err := r.sumModelUsage(filter)
	for _, call := range calls {
		for _, totals := range builder.getTotals(call) {
			totals.Usage = totals.Usage.Plus(call.Usage)
		}
	}
	groups := []Totals{}
	for _, totals := range builder.groups {
		groups = append(groups, totals.finished())
	}
	slices.SortFunc(groups, func(a, b Totals) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.Group, b.Group)) })
	return builder.total.finished(), groups, err
}

// addRuns counts a run that only consulted a model, as memory's runs do, under that model.
func (r *Reader) addRuns(builder *reportBuilder, filter RunFilter) error {
	c := filter.conditions()
	rows, err := r.db.Query(`SELECT `+runColumns+`,
		iif(runs.model = '', coalesce((SELECT model FROM model_usage WHERE run = runs.key ORDER BY at DESC LIMIT 1), ''), runs.model)
		FROM runs`+c.where(), c.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var model string
		run, err := scanRun(rows, &model)
		if err != nil {
			return err
		}
		run.Model = model
		for _, totals := range builder.getTotals(run) {
			totals.add(run)
		}
	}
	return rows.Err()
}

// sumModelUsage returns one Run for each combination of Channel, Model and FailureKind, with its Usage.
func (r *Reader) sumModelUsage(filter RunFilter) ([]event.Run, error) {
	var c conditions
	c.addIf(true, `u.input_tokens + u.output_tokens + u.cost_usd > 0`)
	c.addIf(filter.ConversationID != "", `conversation = ?`, filter.ConversationID)
	c.addIf(filter.Channel != "", `u.channel = ?`, filter.Channel)
	c.addIf(!filter.Since.IsZero(), `at >= ?`, filter.Since.UnixMilli())
	c.addIf(!filter.Until.IsZero(), `at < ?`, filter.Until.UnixMilli())
	query := `SELECT u.channel, u.model, coalesce(failure_kind, 'unknown'),
		sum(u.input_tokens), sum(u.cache_read_tokens), sum(u.cache_write_tokens), sum(u.output_tokens), total(u.cost_usd)
		FROM model_usage u LEFT JOIN runs ON runs.key = u.run` + c.where() + ` GROUP BY 1, 2, 3`
	return collect(r.db, query, c.args, func(rows *sql.Rows) (run event.Run, err error) {
		usage := &run.Usage
		err = rows.Scan(&run.Channel, &run.Model, &run.FailureKind,
			&usage.InputTokens, &usage.CacheReadTokens, &usage.CacheWriteTokens, &usage.OutputTokens, &usage.CostUSD)
		return run, err
	})
}
