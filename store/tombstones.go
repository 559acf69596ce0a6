package store

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// A tombstone is a note that outlives a deleted request or task. Its key is a digest, so it holds none of their text.
const tombstonePrefix = "tombstone/"

func getTombstoneKey(parts ...string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%s%x", tombstonePrefix, digest[:16])
}

func getRequestTombstoneKey(req event.Request) string {
	return getTombstoneKey("request", req.Channel, req.Source, req.DedupeKey)
}

// getTaskTombstoneKey includes CreatedAt, because a later task of the same conversation may reuse the id.
func getTaskTombstoneKey(task event.Task) string {
	return getTombstoneKey("task", task.ID, task.CreatedAt.UTC().Format(time.RFC3339Nano))
}

func getCauseTombstoneKey(taskID string) string { return getTombstoneKey("cause", taskID) }

func (tx *transaction) insertRequestTombstones(runList string) error {
	requests, err := collect(tx, `SELECT channel, source, dedupe_key FROM runs WHERE `+runIDIn+` AND dedupe_key IS NOT NULL`, []any{runList},
		func(rows *sql.Rows) (req event.Request, err error) {
			err = rows.Scan(&req.Channel, &req.Source, &req.DedupeKey)
			return req, err
		})
	for _, req := range requests {
		if err == nil {
			err = tx.setNote(getRequestTombstoneKey(req), true)
		}
	}
	return err
}

// deleteTasks leaves tombstones, so that a goroutine which still has a task can neither save it nor start a turn for it.
func (tx *transaction) deleteTasks(conversationIDs []string) (taskIDs []string, err error) {
	tasks, err := collect(tx, `DELETE FROM tasks WHERE conversation IN (SELECT value FROM json_each(?)) RETURNING task, record`,
		[]any{encodeList(conversationIDs)}, scanTask)
	if err != nil {
		return nil, err
	}
	for _, task := range tasks {
		taskIDs = append(taskIDs, task.ID)
		if err := tx.setNotes(map[string]any{getTaskTombstoneKey(task.Task): true, getCauseTombstoneKey(task.ID): true}); err != nil {
			return nil, err
		}
	}
	return taskIDs, nil
}

func hasTombstone(db querier, key string) (exists bool, err error) {
	err = db.QueryRow(`SELECT EXISTS (SELECT 1 FROM notes WHERE key = ?)`, key).Scan(&exists)
	return exists, err
}

// findDeletedRun returns ErrNotFound unless req, or the task that caused it, has a tombstone.
// It then returns a cancelled run that is not in the ledger, so that the caller does not run req.
func findDeletedRun(db querier, req event.Request) (run event.Run, err error) {
	deleted, err := hasTombstone(db, getRequestTombstoneKey(req))
	if err == nil && !deleted && req.Cause != nil {
		deleted, err = hasTombstone(db, getCauseTombstoneKey(req.Cause.TaskID))
	}
	if err != nil {
		return run, err
	}
	if !deleted {
		return run, ErrNotFound
	}
	return event.Run{
		ID: event.DeletedRunID, ConversationID: req.ConversationID, BaseConversationID: req.ConversationID, Channel: req.Channel, Source: req.Source,
		Status: event.Cancelled, FailureKind: event.CancelledByUser, Delivery: event.DeliveryQuiet,
		Error: "this request was already received, and its conversation has been deleted",
	}, nil
}
