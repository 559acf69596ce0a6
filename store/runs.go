package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

const runColumns = `id, runs.history, conversation, channel, source, status, failure_kind, error, delivery, model, preview,
	input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost_usd, tool_calls, resumes, steered_into,
	received_at, started_at, completed_at, runs.audience`

// querier is a database or a transaction.
type querier interface {
	Exec(query string, args ...any) (sql.Result, error)
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

func collect[T any](db querier, query string, args []any, scan func(*sql.Rows) (T, error)) ([]T, error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		found = append(found, item)
	}
	return found, rows.Err()
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

func scanRun(row interface{ Scan(...any) error }, more ...any) (event.Run, error) {
	var run event.Run
	var received int64
	var started, completed sql.NullInt64
	usage := &run.Usage
	err := row.Scan(append([]any{
		&run.ID, &run.ConversationID, &run.BaseConversationID, &run.Channel, &run.Source, &run.Status, &run.FailureKind,
		&run.Error, &run.Delivery, &run.Model, &run.Preview, &usage.InputTokens, &usage.CacheReadTokens,
		&usage.CacheWriteTokens, &usage.OutputTokens, &usage.CostUSD, &run.ToolCalls, &run.Resumes, &run.SteeredInto,
		&received, &started, &completed, &run.Audience,
	}, more...)...)
	run.ReceivedAt = fromMillis(received)
	if started.Valid {
		run.StartedAt = fromMillis(started.Int64)
	}
	if completed.Valid {
		run.CompletedAt = fromMillis(completed.Int64)
	}
	return run, err
}

func findRun(db querier, where string, args ...any) (event.Run, error) {
	var finished []byte
	run, err := scanRun(db.QueryRow(`SELECT `+runColumns+`,
		(SELECT data FROM events WHERE run = runs.key AND type = 'run.finished' ORDER BY seq DESC LIMIT 1)
		FROM runs WHERE `+where, args...), &finished)
	if errors.Is(err, sql.ErrNoRows) {
		return event.Run{}, ErrNotFound
	}
	if err != nil || finished == nil {
		return run, err
	}
	var end event.Finished
	err = json.Unmarshal(finished, &end)
	run.Text, run.Files = end.Text, end.Files
	return run, err
}

// Run returns one run with its answer, or ErrNotFound.
func (r *Reader) Run(id string) (event.Run, error) { return findRun(r.db, `id = ?`, id) }

// RunByPrefix is Run for the start of an id, as a person types it.
func (r *Reader) RunByPrefix(prefix string) (event.Run, error) {
	ids, err := collect(r.db, `SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 2`, []any{prefix}, scanValue[string])
	switch {
	case err != nil:
		return event.Run{}, err
	case len(ids) == 0:
		return event.Run{}, ErrNotFound
	case len(ids) > 1 && ids[0] != prefix:
		return event.Run{}, fmt.Errorf("more than one run starts with %q; give more of the id", prefix)
	}
	return r.Run(ids[0])
}

// RunFilter selects runs. A zero field matches everything.
type RunFilter struct {
	// ConversationID matches every day of a conversation that rolls over.
	ConversationID string
	ExceptChannels []string
	Channel        string
	Source         string
	Status         event.Status
	Delivery       event.Delivery
	// Since and Until bound the time of receipt. Until is exclusive.
	Since, Until time.Time
	// Before keeps the runs that were accepted before the one with this id.
	Before string
	Limit  int
}

// conditions builds a WHERE clause.
type conditions struct {
	terms []string
	args  []any
}

func (c *conditions) addIf(wanted bool, term string, args ...any) {
	if wanted {
		c.terms = append(c.terms, term)
		c.args = append(c.args, args...)
	}
}

func (c *conditions) where() string {
	if len(c.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.terms, " AND ")
}

func (f RunFilter) conditions() *conditions {
	var c conditions
	c.addIf(f.ConversationID != "", `conversation = ?`, f.ConversationID)
	c.addIf(f.Channel != "", `channel = ?`, f.Channel)
	c.addIf(f.Source != "", `source = ?`, f.Source)
	for _, channel := range f.ExceptChannels {
		c.addIf(true, `channel != ?`, channel)
	}
	c.addIf(f.Status != "", `status = ?`, f.Status)
	c.addIf(f.Delivery != "", `delivery = ?`, f.Delivery)
	c.addIf(!f.Since.IsZero(), `received_at >= ?`, f.Since.UnixMilli())
	c.addIf(!f.Until.IsZero(), `received_at < ?`, f.Until.UnixMilli())
	c.addIf(f.Before != "", `key < (SELECT key FROM runs WHERE id = ?)`, f.Before)
	return &c
}

// sqlLimit maps "no limit" to SQLite's spelling of it.
func sqlLimit(limit int) int {
	if limit <= 0 {
		return -1
	}
	return limit
}

// Runs lists runs, newest first and without their answers.
func (r *Reader) Runs(filter RunFilter) ([]event.Run, error) {
	c := filter.conditions()
	query := `SELECT ` + runColumns + ` FROM runs` + c.where() + ` ORDER BY key DESC LIMIT ?`
	return collect(r.db, query, append(c.args, sqlLimit(filter.Limit)), func(rows *sql.Rows) (event.Run, error) { return scanRun(rows) })
}
