// Package memindex holds the SQL of the memory index, a file that can always be made again from memory's Markdown.
// It serves host/memory, and knows nothing of words or ranking.
package memindex

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/mono-agent/mono-agent/store/internal/sqlite"
)

// ErrDamaged is an index that is corrupt or in another format. The cure is to Remove it and fill a new one.
var ErrDamaged = errors.New("the memory index is damaged")

const applicationID = 0x6d656d78 // "memx"

// Versions are random, so that none from before a rebuild can be taken for a current one.
const schema = `
CREATE TABLE state (version INTEGER NOT NULL, unscrubbed INTEGER NOT NULL, model TEXT NOT NULL, dim INTEGER NOT NULL, baseline BLOB);
INSERT INTO state VALUES (random(), 0, '', 0, NULL);
CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT NOT NULL, version INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE entries (
	key INTEGER PRIMARY KEY, file TEXT NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, created INTEGER NOT NULL,
	audience TEXT NOT NULL, live INTEGER NOT NULL, salience REAL NOT NULL, hash INTEGER NOT NULL, digest INTEGER NOT NULL,
	text TEXT NOT NULL, payload BLOB, features BLOB NOT NULL
);
CREATE INDEX entries_by_file ON entries (file, live, position, hash, features);
CREATE INDEX entries_by_id ON entries (id);
CREATE INDEX entries_by_hash ON entries (hash, live);
CREATE INDEX entries_by_time ON entries (created);
CREATE TABLE vectors (hash INTEGER PRIMARY KEY, vector BLOB NOT NULL);
`

// DB is an open index. Several processes may use one file, and each sees what the others write.
type DB struct {
	path   string
	format int

	mu     sync.Mutex
	db     *sql.DB
	opened fs.FileInfo
	closed bool
}

// Open opens or creates an index. Format numbers the caller's encoding of features and vectors.
func Open(path string, format int) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &DB{path: path, format: format}
	if _, err := d.current(); err != nil {
		return nil, d.explain(err)
	}
	return d, nil
}

// Remove deletes an index. A process that has it open moves to the new file at its next call.
func Remove(path string) error {
	for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Close releases the file.
func (d *DB) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	return d.db.Close()
}

// current returns the database that is at the path now, which another process may have removed or replaced.
func (d *DB) current() (*sql.DB, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, fs.ErrClosed
	}
	if info, err := os.Stat(d.path); err == nil && d.opened != nil && os.SameFile(info, d.opened) {
		return d.db, nil
	}
	if d.opened != nil {
		d.db.Close()
		d.opened = nil
	}
	info, err := ensureFile(d.path)
	if err != nil {
		return nil, err
	}
	db := sqlite.Open(d.path, "_synchronous=NORMAL&_txlock=immediate&_busy_timeout=15000&_cache_size=-1024&_stmt_cache_size=32", nil)
	db.SetMaxOpenConns(4)
	if err := d.prepare(db); err != nil {
		db.Close()
		return nil, err
	}
	d.db, d.opened = db, info
	return db, nil
}

// ensureFile makes the file owner-only. It opens no existing one: closing that would drop this process's SQLite locks.
func ensureFile(path string) (fs.FileInfo, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.Stat(path)
}

// prepare checks the format, and makes the tables of an empty file.
func (d *DB) prepare(db *sql.DB) error {
	empty, err := d.checkFormat(db)
	if err != nil || !empty {
		return err
	}
	if err := useWAL(db); err != nil {
		return err
	}
	return transact(db, func(tx *sql.Tx) error {
		if empty, err := d.checkFormat(tx); err != nil || !empty {
			return err
		}
		_, err := tx.Exec(schema + fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, d.format))
		return err
	})
}

// useWAL tries again by itself: when two processes switch one file at once, SQLite refuses one without waiting.
func useWAL(db *sql.DB) (err error) {
	for range 200 {
		_, err = db.Exec("PRAGMA journal_mode = WAL")
		if failure, ok := errors.AsType[sqlite3.Error](err); !ok || failure.Code != sqlite3.ErrBusy {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

func (d *DB) checkFormat(q querier) (empty bool, err error) {
	var application, format, tables int
	err = q.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &format, &tables)
	if err == nil && tables > 0 && (application != applicationID || format != d.format) {
		return false, fmt.Errorf("%w: %s is in another format", ErrDamaged, d.path)
	}
	return tables == 0, err
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

func (d *DB) use(work func(*sql.DB) error) error {
	db, err := d.current()
	if err == nil {
		err = work(db)
	}
	return d.explain(err)
}

func transact(db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails once committed
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// collect reads every row of a query. Fields gives the places that a row is read into.
func collect[T any](q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func itself[T any](value *T) []any { return []any{value} }

func (d *DB) explain(err error) error {
	failure, fromSQLite := errors.AsType[sqlite3.Error](err)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return fmt.Errorf("%w: %s has lost its state", ErrDamaged, d.path)
	case !fromSQLite:
		return err
	case failure.Code == sqlite3.ErrFull, failure.SystemErrno == syscall.ENOSPC, failure.SystemErrno == syscall.EDQUOT:
		return fmt.Errorf("the disk that holds %s is full; free some space and try again", d.path)
	// Every statement is fixed, so a plain error means that a table or column is gone.
	case failure.Code == sqlite3.ErrNotADB, failure.Code == sqlite3.ErrCorrupt, failure.Code == sqlite3.ErrError:
		return fmt.Errorf("%w: %s: %w", ErrDamaged, d.path, err)
	}
	return fmt.Errorf("cannot use %s: %w", d.path, err)
}

// Check reads the whole file, and returns ErrDamaged if SQLite finds a fault.
func (d *DB) Check() error {
	return d.use(func(db *sql.DB) error {
		var verdict string
		if err := db.QueryRow("PRAGMA integrity_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return fmt.Errorf("%w: %s: %s", ErrDamaged, d.path, verdict)
	})
}
