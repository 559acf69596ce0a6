package store

import (
	"errors"
	"fmt"
	"slices"
)

// rebuildRuns recreates each lost row of runs from the run's events. It does not restore usage totals.
const rebuildRuns = `INSERT OR IGNORE INTO runs
		(key, id, conversation, history, channel, source, dedupe_key, preview, status, failure_kind, error, delivery, received_at, started_at, completed_at)
	SELECT accepted.run, request ->> 'id', request ->> 'conversationId',
		coalesce((SELECT history FROM events WHERE run = accepted.run AND type = 'user.said'), request ->> 'conversationId'),
		request ->> 'channel', coalesce(request ->> 'source', ''), request ->> 'dedupeKey', substr(request ->> 'text', 1, 160),
		coalesce(finished.data ->> 'status', 'running'), coalesce(finished.data ->> 'failureKind', ''), coalesce(finished.data ->> 'error', ''),
		coalesce((SELECT data ->> 'delivery' FROM events WHERE run = accepted.run AND type IN ('run.finished', 'delivery.ended')
			ORDER BY seq DESC LIMIT 1), 'pending'),
		accepted.at, accepted.at, finished.at
	FROM (SELECT run, at, data -> 'request' AS request FROM events WHERE type = 'run.accepted' AND run NOT IN (SELECT key FROM runs)) AS accepted
	LEFT JOIN events AS finished ON finished.run = accepted.run AND finished.type = 'run.finished'
	RETURNING key`

// audienceVersion is the first format in which runs has an audience. For an older one, the migration derives it.
const audienceVersion = 2

// restoreAudience replaces the default audience of the rebuilt run ?1 with that of its request. A request from an
// older format has none, so it is derived from the sender.
const restoreAudience = `UPDATE runs SET audience = coalesce(request ->> 'audience', CASE
		WHEN request ->> 'group' THEN 'group:' || conversation
		WHEN request ->> '$.from.id' IS NOT NULL THEN 'user:' || (request ->> '$.from.id')
		WHEN channel IN ('webhook', 'openaiApi', 'a2a') THEN 'caller:' || channel
		ELSE audience END)
	FROM (SELECT data -> 'request' AS request FROM events WHERE run = ?1 AND type = 'run.accepted') WHERE key = ?1`

// restoreRequestAudience adds the audience to the replacement first event of run ?1.
const restoreRequestAudience = `UPDATE events SET data = json_set(data, '$.request.audience', (SELECT audience FROM runs WHERE key = ?1))
	WHERE run = ?1 AND type = 'run.accepted'`

// deleteOrphanedAttachments keeps a new run that reuses a lost run's key from inheriting its attachments.
const deleteOrphanedAttachments = `DELETE FROM attachments WHERE run NOT IN (SELECT key FROM runs)`

const deleteOrphans = `DELETE FROM events WHERE run NOT IN (SELECT key FROM runs);
	DELETE FROM outbox WHERE run NOT IN (SELECT key FROM runs);
	DELETE FROM inbox WHERE run NOT IN (SELECT key FROM runs WHERE completed_at IS NULL)`

// insertAccepted replaces the lost first event of run ?1, with the preview as its text. It takes the highest unused
// sequence number below the run's other events.
const insertAccepted = `WITH RECURSIVE candidates(seq) AS (
		SELECT coalesce((SELECT min(seq) FROM events WHERE run = ?1), (SELECT max(seq) + 1 FROM events), 1)
		UNION ALL SELECT seq - 1 FROM candidates WHERE seq IN (SELECT seq FROM events))
	INSERT INTO events (seq, run, at, type, data)
	SELECT (SELECT min(seq) FROM candidates), key, received_at, 'run.accepted', json_object('request', json_object(
		'id', id, 'conversationId', conversation, 'channel', channel, 'source', source, 'text', preview))
	FROM runs WHERE key = ?1`

// interruptRuns ends the unfinished runs that lost their request or, if ?2, that have started. A lost event may be the
// record of a side effect, which resuming would repeat. The sender of each gets a post.
const (
	unresumableRuns = `completed_at IS NULL AND (key NOT IN (SELECT run FROM inbox) OR ?2 AND status = 'running')`
	interruptedText = `the ledger was damaged during this run, so it was not resumed; send the request again if it is still needed`

	postInterruptions = `INSERT INTO outbox (run, channel, conversation, text, created_at)
		SELECT key, data ->> '$.request.deliverTo.channel', data ->> '$.request.deliverTo.conversationId',
			'I could not finish this request: ` + interruptedText + `', ?1
		FROM runs CROSS JOIN events ON run = key AND type = 'run.accepted'
		WHERE ` + unresumableRuns + ` AND data ->> '$.request.deliverTo.channel' != ''`
	interruptRuns = `UPDATE runs SET status = 'interrupted', failure_kind = 'storage_failure', delivery = 'failed', completed_at = ?1,
		error = '` + interruptedText + `' WHERE ` + unresumableRuns
)

// insertFinished replaces the lost last event of each ended run, without its answer.
const insertFinished = `INSERT INTO events (run, history, at, type, data)
	SELECT key, iif(status = 'succeeded', NULL, history), completed_at, 'run.finished',
		json_object('status', status, 'failureKind', failure_kind, 'error', error, 'delivery', delivery)
	FROM runs WHERE completed_at IS NOT NULL AND NOT EXISTS (SELECT 1 FROM events WHERE run = key AND type = 'run.finished')`

// repairRuns restores the invariants that Audit checks, after rows of damagedTables were lost.
// version is the format that tx has.
func (tx *transaction) repairRuns(version int, damagedTables []string) error {
	rebuiltKeys, err := collect(tx, rebuildRuns, nil, scanValue[int64])
	if err != nil {
		return fmt.Errorf("rebuild runs: %w", err)
	}
	if _, err := tx.Exec(deleteOrphans); err != nil {
		return err
	}
	keysWithoutRequest, err := collect(tx, `SELECT key FROM runs
		WHERE NOT EXISTS (SELECT 1 FROM events WHERE run = key AND type = 'run.accepted') ORDER BY key DESC`, nil, scanValue[int64])
	if err != nil {
		return err
	}
	if err := tx.execForEachKey(insertAccepted, keysWithoutRequest); err != nil {
		return err
	}
	if version >= audienceVersion {
		_, err := tx.Exec(deleteOrphanedAttachments)
		err = errors.Join(err, tx.execForEachKey(restoreAudience, rebuiltKeys), tx.execForEachKey(restoreRequestAudience, keysWithoutRequest))
		if err != nil {
			return err
		}
	}
	args := []any{tx.now.UnixMilli(), slices.Contains(damagedTables, "events")}
	for _, statement := range []string{postInterruptions, interruptRuns} {
		if _, err := tx.Exec(statement, args...); err != nil {
			return fmt.Errorf("end unresumable runs: %w", err)
		}
	}
	_, err = tx.Exec(insertFinished + ";" + deleteOrphans)
	return err
}

func (tx *transaction) execForEachKey(statement string, runKeys []int64) error {
	for _, key := range runKeys {
		if _, err := tx.Exec(statement, key); err != nil {
			return fmt.Errorf("repair the run with key %d: %w", key, err)
		}
	}
	return nil
}
