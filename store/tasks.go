package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// Task is a task with the record that its kind needs to go on after a restart.
type Task struct {
	event.Task
	Record json.RawMessage
}

// PutTask adds or replaces a task. If that changes what screens show of it, its run gets a TaskChanged in the same commit.
func (l *Ledger) PutTask(task Task) error {
	shown, err := json.Marshal(task.Task)
	if err != nil {
		return err
	}
	ended := sql.NullInt64{Int64: task.EndedAt.UnixMilli(), Valid: !task.EndedAt.IsZero()}
	return l.writer.do(func(tx *transaction) error {
		if deleted, err := hasTombstone(tx, getTaskTombstoneKey(task.Task)); deleted || err != nil {
			return err
		}
		var before string
		if err := tx.QueryRow(`SELECT coalesce((SELECT task FROM tasks WHERE id = ?), '')`, task.ID).Scan(&before); err != nil {
			return err
		}
		_, err := tx.Exec(`INSERT INTO tasks (id, kind, conversation, ended_at, task, record) VALUES (?, ?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET ended_at = excluded.ended_at, task = excluded.task, record = excluded.record`,
			task.ID, task.Kind, task.ConversationID, ended, string(shown), string(task.Record))
		if err != nil || before == string(shown) {
			return err
		}
		ref, err := tx.findRef(task.RunID)
		if errors.Is(err, ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		return tx.append(ref, event.TaskChanged{Task: task.Task})
	})
}

// TaskFilter selects tasks. A zero field matches everything.
type TaskFilter struct {
	Kind, ConversationID string
	// IDPrefix keeps the tasks whose id starts with it.
	IDPrefix string
	// Active keeps those that have not ended.
	Active bool
	// Before keeps those that were added before the one with this id.
	Before string
	Limit  int
	// State keeps those that are in this state.
	State string
}

// Tasks lists tasks, newest first.
func (r *Reader) Tasks(f TaskFilter) ([]Task, error) {
	var c conditions
	c.addIf(f.Kind != "", `kind = ?`, f.Kind)
	c.addIf(f.ConversationID != "", `conversation = ?`, f.ConversationID)
	c.addIf(f.IDPrefix != "", `id >= ? AND id < ? || char(0x10FFFF)`, f.IDPrefix, f.IDPrefix)
	c.addIf(f.Active, `ended_at IS NULL`)
	c.addIf(f.State != "", `task ->> 'state' = ?`, f.State)
	c.addIf(f.Before != "", `key < (SELECT key FROM tasks WHERE id = ?)`, f.Before)
	return collect(r.db, `SELECT task, record FROM tasks`+c.where()+` ORDER BY key DESC LIMIT ?`, append(c.args, sqlLimit(f.Limit)), scanTask)
}

// CountActiveTasks counts the tasks of these kinds that have not ended, and leaves out a kind that has none.
func (r *Reader) CountActiveTasks(kinds ...string) (map[string]int, error) {
	counts := map[string]int{}
	for _, kind := range kinds {
		found, err := collect(r.db, `SELECT count(*) FROM tasks WHERE kind = ? AND ended_at IS NULL`, []any{kind}, scanValue[int])
		if err != nil {
			return nil, err
		}
		if found[0] > 0 {
			counts[kind] = found[0]
		}
	}
	return counts, nil
}

// Task returns one task, or ErrNotFound.
func (r *Reader) Task(id string) (Task, error) {
	found, err := collect(r.db, `SELECT task, record FROM tasks WHERE id = ?`, []any{id}, scanTask)
	if err != nil {
		return Task{}, err
	}
	if len(found) == 0 {
		return Task{}, ErrNotFound
	}
	return found[0], nil
}

func scanTask(rows *sql.Rows) (task Task, err error) {
	var shown, record []byte
	if err := rows.Scan(&shown, &record); err != nil {
		return task, err
	}
	task.Record = record
	return task, json.Unmarshal(shown, &task.Task)
}

// PruneTasks deletes the ended tasks of a kind that are older than maxAge or beyond the newest maxCount, and returns their ids.
func (l *Ledger) PruneTasks(kind string, maxAge time.Duration, maxCount int) (ids []string, err error) {
	err = l.writer.do(func(tx *transaction) (err error) {
		ids, err = collect(tx, `DELETE FROM tasks WHERE kind = ?1 AND ended_at IS NOT NULL AND (ended_at < ?2
			OR key IN (SELECT key FROM tasks WHERE kind = ?1 AND ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT -1 OFFSET ?3)) RETURNING id`,
			[]any{kind, tx.now.Add(-maxAge).UnixMilli(), maxCount}, scanValue[string])
		return err
	})
	return ids, err
}
