package store

import (
	"context"
	"fmt"
	"time"
)

const (
	maxCheckpointAttempts = 4
	checkpointRetryDelay  = 250 * time.Millisecond
)

// Compact rewrites the database and truncates the WAL, so that neither has a byte of a deleted or rewritten row.
// secure_delete alone is not enough: files from earlier releases have free pages that were never zeroed, and SQLite does
// not guarantee that it zeroes the old position of a row that moves between pages. Writes wait while it runs; reads do not.
func (l *Ledger) Compact(ctx context.Context) error {
	if _, err := l.writer.db.ExecContext(ctx, `VACUUM`); err != nil {
		return explain(err, l.writer.path)
	}
	for range maxCheckpointAttempts {
		var busy, frameCount, checkpointedCount int
		err := l.writer.db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frameCount, &checkpointedCount)
		if err != nil || busy == 0 {
			return explain(err, l.writer.path)
		}
		time.Sleep(checkpointRetryDelay)
	}
	return fmt.Errorf("cannot truncate %s-wal while another program holds a read transaction; close that program", l.writer.path)
}
