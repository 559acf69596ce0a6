package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"iter"

	"github.com/mono-agent/mono-agent/host/event"
)

// Document is one stored JSON value of a run. Type is an event type, or one of the Document constants.
type Document struct {
	Type string
	JSON []byte
}

// The types of the documents that are not events.
const (
	DocumentRequest = "request"
	DocumentPost    = "post"
	DocumentTask    = "task"
	DocumentPrefix  = "prefix"
)

// RawRun is a run with its events, which are not decoded.
type RawRun struct {
	ID, ConversationID, Channel, Source string
	Audience                            event.Audience
	Ended                               bool
	Events                              []Document
}

// ScanRuns yields the runs with the given ids, or all runs if runIDs is nil, oldest first.
// If eventTypes is not empty, it reads only events of those types, and skips the runs that have none.
func (r *Reader) ScanRuns(ctx context.Context, runIDs []string, eventTypes ...string) iter.Seq2[RawRun, error] {
	var c conditions
	c.addIf(runIDs != nil, `id IN (SELECT value FROM json_each(?))`, encodeList(runIDs))
	c.addIf(len(eventTypes) > 0, `type IN (SELECT value FROM json_each(?))`, encodeList(eventTypes))
	query := `SELECT id, conversation, channel, source, audience, completed_at IS NOT NULL, type, data
		FROM runs CROSS JOIN events ON run = runs.key` + c.where() + ` ORDER BY runs.key, seq`
	rows := stream(ctx, r.db, query, c.args, func(rows *sql.Rows) (run RawRun, err error) {
		run.Events = make([]Document, 1)
		err = rows.Scan(&run.ID, &run.ConversationID, &run.Channel, &run.Source, &run.Audience, &run.Ended, &run.Events[0].Type, &run.Events[0].JSON)
		return run, err
	})
	return func(yield func(RawRun, error) bool) {
		var current RawRun
		for row, err := range rows {
			switch {
			case err != nil:
				yield(RawRun{}, err)
				return
			case row.ID == current.ID:
				current.Events = append(current.Events, row.Events[0])
			case current.ID != "" && !yield(current, nil):
				return
			default:
				current = row
			}
		}
		if current.ID != "" {
			yield(current, nil)
		}
	}
}

// RewriteFunc returns the new JSON of a document, or document.JSON to leave it unchanged. It may be called more than once.
type RewriteFunc func(document Document) []byte

// RewriteRuns applies each function to the events, inbox request, posts, ended tasks and subagent prefix of the run with that id.
// It updates previews, errors and titles to match, and sets notes, all in one transaction.
// Call Compact to erase the replaced bytes.
func (l *Ledger) RewriteRuns(rewriters map[string]RewriteFunc, notes map[string]any) error {
	defer l.recent.rewriteCount.Add(1)
	return l.deleteHistory(func(tx *transaction) error {
		for runID, rewrite := range rewriters {
			if err := tx.rewriteRun(runID, rewrite); err != nil {
				return err
			}
		}
		return tx.setNotes(notes)
	})
}

// GetRewriteCount returns a number that changes after each RewriteRuns and DeleteConversation,
// when the history and the prefixes that a caller has cached may be stale.
func (l *Ledger) GetRewriteCount() int64 { return l.recent.rewriteCount.Load() }

const runKeyByID = `(SELECT key FROM runs WHERE id = ?1)`

// rewritableColumns has, for each stored document of the run ?1, a query for (key, type, JSON) and the statement that updates it.
var rewritableColumns = []struct{ query, update string }{
	{`SELECT seq, type, data FROM events WHERE run = ` + runKeyByID, `UPDATE events SET data = ?2 WHERE seq = ?1`},
	{`SELECT run, '` + DocumentRequest + `', request FROM inbox WHERE run = ` + runKeyByID, `UPDATE inbox SET request = ?2 WHERE run = ?1`},
	{
		`SELECT key, '` + DocumentPost + `', json_object('text', text, 'parts', json(parts)) FROM outbox WHERE run = ` + runKeyByID,
		`UPDATE outbox SET text = ?2 ->> 'text', parts = ?2 -> 'parts' WHERE key = ?1`,
	},
	{
		`SELECT key, '` + DocumentTask + `', json_object('task', json(task), 'record', iif(json_valid(record), json(record), NULL)) FROM tasks
			WHERE conversation = (SELECT conversation FROM runs WHERE id = ?1) AND coalesce(task ->> 'runId', ?1) = ?1 AND ended_at IS NOT NULL`,
		`UPDATE tasks SET task = ?2 -> 'task', record = ?2 -> 'record' WHERE key = ?1`,
	},
	{
		`SELECT rowid, '` + DocumentPrefix + `', body FROM prefixes WHERE key IN (` + selectSubagentPrefixes + ` AND id = ?1)`,
		`UPDATE prefixes SET body = ?2 WHERE rowid = ?1`,
	},
}

func (tx *transaction) rewriteRun(runID string, rewrite RewriteFunc) error {
	type row struct {
		key int64
		Document
	}
	for _, column := range rewritableColumns {
		rows, err := collect(tx, column.query, []any{runID}, func(rows *sql.Rows) (stored row, err error) {
			err = rows.Scan(&stored.key, &stored.Type, &stored.JSON)
			return stored, err
		})
		if err != nil {
			return err
		}
		for _, stored := range rows {
			rewritten := rewrite(stored.Document)
			if bytes.Equal(rewritten, stored.JSON) {
				continue
			}
			if _, err := tx.Exec(column.update, stored.key, string(rewritten)); err != nil {
				return err
			}
			if err := tx.updateDerivedText(runID, stored.Document, rewritten); err != nil {
				return err
			}
		}
	}
	return tx.deleteRunNotes([]string{runID})
}

// updateDerivedText updates the columns and notes that copy text from the rewritten event.
func (tx *transaction) updateDerivedText(runID string, original Document, rewritten []byte) (err error) {
	switch original.Type {
	case event.Accepted{}.Type():
		var accepted event.Accepted
		if err = json.Unmarshal(rewritten, &accepted); err == nil {
			_, err = tx.Exec(`UPDATE runs SET preview = ? WHERE id = ?`, preview(accepted.Request.Text), runID)
		}
	case event.Finished{}.Type():
		_, err = tx.Exec(`UPDATE runs SET error = coalesce(? ->> 'error', '') WHERE id = ?`, string(rewritten), runID)
	case event.Titled{}.Type():
		_, err = tx.Exec(`DELETE FROM notes WHERE key = ? || (SELECT conversation FROM runs WHERE id = ?) AND value ->> 'title' = ? ->> 'title'`,
			titlePrefix, runID, string(original.JSON))
	}
	return err
}
