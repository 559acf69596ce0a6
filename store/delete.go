package store

import (
	"encoding/json"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
)

// runIDIn is the SQL condition for the runs whose ids are in the JSON array parameter ?1.
const runIDIn = `runs.id IN (SELECT value FROM json_each(?1))`

// DeletedRows describes the rows that DeleteConversation removes, so that the caller can delete their files.
type DeletedRows struct {
	// RunIDs includes the runs of subagents, of memory's model calls and of health notices.
	RunIDs  []string
	TaskIDs []string
	// AttachmentDirectories are names of directories under artifacts/attachments.
	AttachmentDirectories []string
}

// DeleteConversation deletes a conversation's runs, tasks, grants and title in one transaction, whatever their state.
// It leaves tombstones for dedupe keys and tasks, and does not change the spend table.
// The notes that getNotes returns are set in the same transaction. Call Compact to erase the deleted bytes.
func (l *Ledger) DeleteConversation(conversationID string, getNotes func(DeletedRows) map[string]any) error {
	defer l.recent.rewriteCount.Add(1)
	return l.deleteHistory(func(tx *transaction) (err error) {
		var deleted DeletedRows
		conversationIDs, runIDs, err := listRunTree(tx, conversationID)
		if err != nil {
			return err
		}
		deleted.RunIDs = runIDs
		deleted.AttachmentDirectories, err = collect(tx, `SELECT directory FROM runs CROSS JOIN attachments ON run = runs.key WHERE `+runIDIn,
			[]any{encodeList(runIDs)}, scanValue[string])
		if err != nil {
			return err
		}
		if deleted.TaskIDs, err = tx.deleteTasks(conversationIDs); err != nil {
			return err
		}
		if err := tx.deleteSubagentPrefixes(conversationIDs); err != nil {
			return err
		}
		if err := tx.deleteConversationRows(conversationIDs, runIDs); err != nil {
			return err
		}
		return tx.setNotes(getNotes(deleted))
	})
}

// listRunTree returns the runs of a conversation, of its subagents at any depth, and the memory and health runs derived from them.
// conversationIDs starts with conversationID, and continues with those of the subagents.
func listRunTree(db querier, conversationID string) (conversationIDs, runIDs []string, err error) {
	conversationIDs = []string{conversationID}
	for level := conversationIDs; len(level) > 0; {
		parentIDs, err := collect(db, `SELECT id FROM runs WHERE conversation IN (SELECT value FROM json_each(?))`, []any{encodeList(level)}, scanValue[string])
		if err != nil {
			return nil, nil, err
		}
		runIDs = append(runIDs, parentIDs...)
		level, err = collect(db, `SELECT DISTINCT conversation FROM json_each(?1) AS parent CROSS JOIN runs
			ON conversation >= ?2 || parent.value || ':' AND conversation < ?2 || parent.value || ';'
			WHERE (SELECT data ->> '$.request.parent.runId' FROM events WHERE run = runs.key ORDER BY seq LIMIT 1) = parent.value`,
			[]any{encodeList(parentIDs), event.Subagent + ":"}, scanValue[string])
		if err != nil {
			return nil, nil, err
		}
		level = slices.DeleteFunc(level, func(id string) bool { return id == conversationID })
		conversationIDs = append(conversationIDs, level...)
	}
	sourceList := encodeList(runIDs)
	for _, channelName := range []string{event.MemoryChannel, event.HealthChannel} {
		derivedRunIDs, err := collect(db, `SELECT id FROM runs WHERE conversation >= ?2 || ':' AND conversation < ?2 || ';'
			AND +channel = ?2 AND +source IN (SELECT value FROM json_each(?1))`, []any{sourceList, channelName}, scanValue[string])
		if err != nil {
			return nil, nil, err
		}
		runIDs = append(runIDs, derivedRunIDs...)
	}
	return conversationIDs, runIDs, nil
}

func (tx *transaction) deleteConversationRows(conversationIDs, runIDs []string) error {
	runList := encodeList(runIDs)
	if err := tx.insertRequestTombstones(runList); err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM inbox WHERE run IN (SELECT key FROM runs WHERE `+runIDIn+`)`, runList); err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM grants WHERE conversation IN (SELECT value FROM json_each(?))`, encodeList(conversationIDs)); err != nil {
		return err
	}
	// Runs of other conversations add notifications to this one's history. '$' follows the '#' of a rollover date.
	_, err := tx.Exec(`DELETE FROM events WHERE history >= ?1 AND history < ?1 || '$' AND type = 'history.notified'
		AND data ->> 'conversationId' = ?1`, conversationIDs[0])
	if err != nil {
		return err
	}
	return tx.deleteRuns(runIDs)
}

// selectSubagentPrefixes selects the prefix keys of subagent runs. A subagent's system prompt may be written by its parent's model.
const selectSubagentPrefixes = `SELECT data ->> 'prefix' AS prefix FROM runs CROSS JOIN events ON run = runs.key
	WHERE type = 'model.replied' AND prefix IS NOT NULL AND +channel = '` + event.Subagent + `'`

// deleteSubagentPrefixes deletes the system prompts that only the subagents among conversationIDs have used.
func (tx *transaction) deleteSubagentPrefixes(conversationIDs []string) error {
	const listed = `(SELECT value FROM json_each(?1))`
	_, err := tx.Exec(`DELETE FROM prefixes WHERE key IN (`+selectSubagentPrefixes+` AND conversation IN `+listed+`)
		AND key NOT IN (`+selectSubagentPrefixes+` AND conversation >= ?2 || ':' AND conversation < ?2 || ';' AND conversation NOT IN `+listed+`)`,
		encodeList(conversationIDs), event.Subagent)
	return err
}

// ListForks returns the conversations that were forked from a run of conversationID. Each has its own copy of the history.
func (r *Reader) ListForks(conversationID string) ([]string, error) {
	return collect(r.db, `SELECT DISTINCT conversation FROM runs WHERE conversation >= 'fork:' AND conversation < 'fork;'
		AND +channel = 'fork' AND +source IN (SELECT id FROM runs WHERE conversation = ?)`, []any{conversationID}, scanValue[string])
}

// CountRuns returns the number of runs in a conversation, over all rollover dates.
func (r *Reader) CountRuns(conversationID string) (runCount int, err error) {
	err = r.db.QueryRow(`SELECT count(*) FROM runs WHERE conversation = ?`, conversationID).Scan(&runCount)
	return runCount, err
}

// SetNotes is SetNote for several keys in one transaction.
func (l *Ledger) SetNotes(notes map[string]any) error {
	return l.writer.do(func(tx *transaction) error { return tx.setNotes(notes) })
}

func (tx *transaction) setNotes(notes map[string]any) error {
	for key, value := range notes {
		if err := tx.setNote(key, value); err != nil {
			return err
		}
	}
	return nil
}

// encodeList returns values as a JSON array for json_each.
func encodeList(values []string) string {
	data, _ := json.Marshal(append([]string{}, values...)) // strings always encode
	return string(data)
}
