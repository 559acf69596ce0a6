package store

import (
	"database/sql"
	"errors"
	"regexp"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
)

// GetConversationAudience returns the audience of conversationID, or "" if it has no run.
func (r *Reader) GetConversationAudience(conversationID string) (event.Audience, error) {
	return queryAudience(r.db, `WHERE conversation = ? ORDER BY key DESC`, conversationID)
}

// GetThreadAudience returns the audience of one conversation whose id extends chatID with a thread, or "".
func (r *Reader) GetThreadAudience(chatID string) (event.Audience, error) {
	return queryAudience(r.db, `WHERE conversation > ?1 || ':' AND conversation < ?1 || ';' ORDER BY conversation DESC, key DESC`, chatID)
}

// GetHistoryAudience returns the audience of the latest started run of conversationID other than exceptRunID, or "".
func (r *Reader) GetHistoryAudience(conversationID, exceptRunID string) (event.Audience, error) {
	return queryAudience(r.db, `WHERE conversation = ? AND id != ? AND started_at IS NOT NULL ORDER BY key DESC`, conversationID, exceptRunID)
}

// GetRunAudience returns the audience of the run with runID, or "" if there is none.
func (r *Reader) GetRunAudience(runID string) (event.Audience, error) {
	return queryAudience(r.db, `WHERE id = ?`, runID)
}

// GetAttachmentAudience returns the audience of the run that received the attachment directory, or "" if none did.
func (r *Reader) GetAttachmentAudience(directory string) (event.Audience, error) {
	return queryAudience(r.db, `WHERE key = (SELECT run FROM attachments WHERE directory = ?)`, directory)
}

// GetTaskAudience returns the audience of the run that started the task with taskID, or "" if there is no such task.
// A task from an earlier release has the audience of its conversation.
func (r *Reader) GetTaskAudience(taskID string) (audience event.Audience, err error) {
	err = r.db.QueryRow(`SELECT coalesce(record ->> '$.origin.audience',
		(SELECT audience FROM runs WHERE conversation = tasks.conversation ORDER BY key DESC LIMIT 1), '')
		FROM tasks WHERE id = ?`, taskID).Scan(&audience)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return audience, err
}

func queryAudience(db querier, clause string, args ...any) (audience event.Audience, err error) {
	err = db.QueryRow(`SELECT audience FROM runs `+clause+` LIMIT 1`, args...).Scan(&audience)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return audience, err
}

// RunFiles names the directories that may hold the files of one run.
type RunFiles struct {
	RunID    string
	Audience event.Audience
	// AttachmentDirectory is empty for a run with no attachment. A run has one RunFiles per attachment.
	AttachmentDirectory string
}

// ListRunFiles returns the RunFiles of the latest maxRunCount runs of conversationID.
func (r *Reader) ListRunFiles(conversationID string, maxRunCount int) ([]RunFiles, error) {
	const query = `SELECT id, audience, coalesce(directory, '')
		FROM (SELECT key, id, audience FROM runs WHERE conversation = ? ORDER BY key DESC LIMIT ?) LEFT JOIN attachments ON run = key`
	return collect(r.db, query, []any{conversationID, maxRunCount}, func(rows *sql.Rows) (files RunFiles, err error) {
		err = rows.Scan(&files.RunID, &files.Audience, &files.AttachmentDirectory)
		return files, err
	})
}

// resolveRunAudience returns req.Audience. A request that the host records without scheduling it has none, and gets
// the audience of its conversation, or the owner's in a new one.
func (tx *transaction) resolveRunAudience(req event.Request) (event.Audience, error) {
	if req.Audience != "" {
		return req.Audience, nil
	}
	audience, err := queryAudience(tx, `WHERE conversation = ? ORDER BY key DESC`, req.ConversationID)
	if audience == "" {
		audience = event.OwnerAudience
	}
	return audience, err
}

var attachmentPathPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/attachments/([0-9a-f]{16})/`) })

// insertAttachments assigns the attachments named in background to runKey. The first run to name one retains it, so
// quoting its path in another conversation grants nothing.
func (tx *transaction) insertAttachments(runKey int64, background string) error {
	if background == "" {
		return nil
	}
	for _, match := range attachmentPathPattern().FindAllStringSubmatch(background, -1) {
		if _, err := tx.Exec(`INSERT OR IGNORE INTO attachments (directory, run) VALUES (?, ?)`, match[1], runKey); err != nil {
			return err
		}
	}
	return nil
}
