package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// stream reads rows only as far as its caller goes. An error is its last item.
func stream[T any](ctx context.Context, db *sql.DB, query string, args []any, scan func(*sql.Rows) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			yield(none, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			if item, err := scan(rows); !yield(item, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, err)
		}
	}
}

// Past is the ended runs of one conversation, on all of its days. An empty ConversationID is no wildcard.
type Past struct {
	ConversationID string
	ExceptRun      string
	// Audience, if set, selects only the runs that have it.
	Audience event.Audience
}

func (p Past) conditions() *conditions {
	var c conditions
	c.addIf(true, `conversation = ? AND runs.id != ? AND completed_at IS NOT NULL`, p.ConversationID, p.ExceptRun)
	c.addIf(p.Audience != "", `runs.audience = ?`, p.Audience)
	return &c
}

// PastRun is an ended run without its answer.
type PastRun struct {
	event.Run
	// Position orders runs.
	Position int64
	// Request and Effort are as the run was asked for.
	Request, Effort string
}

// PastRuns yields runs newest first: all of them, or those before a Position.
func (r *Reader) PastRuns(ctx context.Context, past Past, before int64) iter.Seq2[PastRun, error] {
	c := past.conditions()
	c.addIf(before > 0, `key < ?`, before)
	query := `SELECT ` + runColumns + `, key, data ->> '$.request.text', coalesce(data ->> '$.request.effort', '')
		FROM runs CROSS JOIN events ON seq = (SELECT min(seq) FROM events WHERE run = key)` + c.where() + ` ORDER BY key DESC`
	return stream(ctx, r.db, query, c.args, func(rows *sql.Rows) (found PastRun, err error) {
		found.Run, err = scanRun(rows, &found.Position, &found.Request, &found.Effort)
		return found, err
	})
}

// ToolUse is a tool call with its result, less any images.
type ToolUse struct {
	// Seq is that of the ToolFinished event.
	Seq                 int64
	RunID, CallID, Name string
	At                  time.Time
	Arguments           json.RawMessage
	Outcome             event.ToolOutcome
	Result              string
}

// ToolFilter selects tool uses from a Past. Any other zero field matches everything.
type ToolFilter struct {
	Past
	Seq           int64
	RunID, CallID string
	// Name ignores case.
	Name    string
	Outcome event.ToolOutcome
	// Since and Until bound the time of the result. Until is exclusive.
	Since, Until time.Time
	// Before keeps the uses that ToolUses yields after the one with this Seq.
	Before int64
}

// ToolUses yields tool uses newest first.
func (r *Reader) ToolUses(ctx context.Context, f ToolFilter) iter.Seq2[ToolUse, error] {
	c := f.conditions()
	c.addIf(true, `type = 'tool.finished'`)
	c.addIf(f.Seq != 0, `seq = ?`, f.Seq)
	c.addIf(f.RunID != "", `runs.id = ?`, f.RunID)
	c.addIf(f.CallID != "", `data ->> 'callId' = ?`, f.CallID)
	c.addIf(f.Name != "", `data ->> 'name' = ? COLLATE NOCASE`, f.Name)
	c.addIf(f.Outcome != "", `data ->> 'outcome' = ?`, f.Outcome)
	c.addIf(!f.Since.IsZero(), `at >= ?`, f.Since.UnixMilli())
	c.addIf(!f.Until.IsZero(), `at < ?`, f.Until.UnixMilli())
	c.addIf(f.Before != 0, `(key, seq) < (SELECT run, seq FROM events WHERE seq = ?)`, f.Before)
	// Models reuse call ids, so the arguments come from the last reply before the result.
	query := `SELECT seq, runs.id, data ->> 'callId', data ->> 'name', at, data ->> 'outcome', data ->> 'text',
		coalesce((SELECT asked.value -> 'arguments' FROM json_each(
			(SELECT reply.data -> '$.message.toolCalls' FROM events AS reply
				WHERE reply.run = result.run AND reply.seq < result.seq AND reply.type = 'model.replied' ORDER BY reply.seq DESC LIMIT 1)
		) AS asked WHERE asked.value ->> 'id' = result.data ->> 'callId'), '{}')
		FROM runs CROSS JOIN events AS result ON run = key` + c.where() + ` ORDER BY key DESC, seq DESC`
	return stream(ctx, r.db, query, c.args, func(rows *sql.Rows) (use ToolUse, err error) {
		var at int64
		var arguments []byte
		err = rows.Scan(&use.Seq, &use.RunID, &use.CallID, &use.Name, &at, &use.Outcome, &use.Result, &arguments)
		use.At, use.Arguments = fromMillis(at), arguments
		return use, err
	})
}
