package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// pruneBatch keeps each commit short, so that turns are not held up behind retention.
const pruneBatch = 100

// Retention says which runs to keep. A zero field sets no bound.
type Retention struct {
	MaxAge   time.Duration
	MaxCount int
	// Only, if it names a conversation, keeps to that conversation's runs of that channel.
	Only struct{ ConversationID, Channel string }
	// AutomatedChannels, if it is set, restricts both bounds to the runs of these channels, and keeps those of them
	// that are part of a conversation with a run of any other channel.
	AutomatedChannels []string
	// DryRun counts and deletes nothing.
	DryRun bool
}

// Both bounds become a key, so that a ledger with nothing to prune is not read through.
const pastAll = `key <= max(
	coalesce((SELECT key - 1 FROM runs WHERE received_at >= ?1 ORDER BY key LIMIT 1), (SELECT max(key) FROM runs)),
	CASE WHEN ?2 > 0 AND (SELECT max(key) FROM runs) - (SELECT min(key) FROM runs) >= ?2
		THEN coalesce((SELECT key FROM runs ORDER BY key DESC LIMIT 1 OFFSET ?2), 0) ELSE 0 END)`

const pastInConversation = `conversation = ?3 AND +channel = ?4 AND (received_at < ?1
	OR ?2 > 0 AND key <= coalesce((SELECT key FROM runs WHERE conversation = ?3 ORDER BY key DESC LIMIT 1 OFFSET ?2), 0))`

// pastAutomated takes the channels as a JSON array in ?3. A run belongs to its own conversation and to each one that it
// notified, and a subagent's run is kept while its parent is.
const pastAutomated = pastAll + ` AND ` + isAutomated + `
	AND (received_at < ?1 OR ?2 > 0 AND key <= (SELECT key FROM runs WHERE ` + isAutomated + ` ORDER BY key DESC LIMIT 1 OFFSET ?2))
	AND conversation NOT IN (` + personalConversations + `)
	AND NOT EXISTS (SELECT 1 FROM events WHERE run = runs.key AND type = 'history.notified'
		AND data ->> 'conversationId' IN (` + personalConversations + `))
	AND (channel != 'subagent' OR NOT EXISTS (SELECT 1 FROM runs AS parent WHERE parent.id =
		(SELECT data ->> '$.request.parent.runId' FROM events WHERE run = runs.key ORDER BY seq LIMIT 1)))`

const (
	isAutomated           = `channel IN (SELECT value FROM json_each(?3))`
	personalConversations = `SELECT conversation FROM runs WHERE NOT ` + isAutomated
)

// Prune deletes whole runs that are too old or too many, and returns their ids.
// A run that has not ended, or whose message is still in the outbox, is kept.
func (l *Ledger) Prune(ctx context.Context, keep Retention) ([]string, error) {
	var before int64
	if keep.MaxAge > 0 {
		before = l.writer.options.Now().Add(-keep.MaxAge).UnixMilli()
	}
	past, args := pastAll, []any{before, keep.MaxCount}
	if keep.Only.ConversationID != "" {
		past, args = pastInConversation, append(args, keep.Only.ConversationID, keep.Only.Channel)
	}
	if keep.AutomatedChannels != nil {
		channels, _ := json.Marshal(keep.AutomatedChannels) // strings always encode
		past, args = pastAutomated, append(args, string(channels))
	}
	ids, err := collect(l.db, `SELECT id FROM runs WHERE `+past+`
		AND completed_at IS NOT NULL AND key NOT IN (SELECT run FROM outbox WHERE NOT failed) ORDER BY key`, args, scanValue[string])
	if err != nil || keep.DryRun {
		return ids, err
	}
	deleted := 0
	for batch := range slices.Chunk(ids, pruneBatch) {
		if err := ctx.Err(); err != nil {
			return ids[:deleted], err
		}
		if err := l.deleteHistory(func(tx *transaction) error { return tx.deleteRuns(batch) }); err != nil {
			return ids[:deleted], err
		}
		deleted += len(batch)
	}
	return ids, nil
}

func (tx *transaction) deleteRuns(ids []string) error {
	list, err := json.Marshal(ids)
	if err != nil {
		return err
	}
	const listed = `runs WHERE id IN (SELECT value FROM json_each(?))`
	for _, table := range []string{"events", "outbox"} {
		if _, err := tx.Exec(`DELETE FROM `+table+` WHERE run IN (SELECT key FROM `+listed+`)`, string(list)); err != nil {
			return err
		}
	}
	conversations, err := collect(tx, `DELETE FROM `+listed+` RETURNING conversation`, []any{string(list)}, scanValue[string])
	if err != nil {
		return err
	}
	if err := tx.deleteRunNotes(ids); err != nil {
		return err
	}
	return tx.dropTitles(conversations)
}
