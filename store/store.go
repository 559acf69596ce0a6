// Package store holds all of the SQL: the ledger of runs and events, its migrations and its retention.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store/internal/sqlite"
)

// FileName is the ledger's name inside an agent's state folder.
const FileName = "agent.db"

// Errors to test for with errors.Is.
var (
	ErrNoLedger = errors.New("this agent has no runs yet")
	ErrNotFound = errors.New("no such run")
	ErrIDTaken  = errors.New("another run has this id")
	// ErrEnded refuses a write to a run that already has its outcome.
	ErrEnded = errors.New("the run has already ended")
)

// Reader reads a ledger, whether or not a host is writing it.
type Reader struct {
	db     *sql.DB
	damage *damageMonitor
}

// OpenReader opens the ledger in a state folder and never changes it.
func OpenReader(dir string) (*Reader, error) {
	reader, version, err := openReader(dir, "")
	if wal, _ := os.Stat(filepath.Join(dir, FileName+"-wal")); err != nil && (wal == nil || wal.Size() == 0) {
		// SQLite makes an index file beside a WAL database even to read it, which a read-only folder or a full disk
		// refuses. With nothing in the WAL, the database alone is whole.
		reader, version, err = openReader(dir, "&immutable=1")
	}
	if err != nil {
		return nil, err
	}
	if version == schemaVersion() {
		return reader, nil
	}
	defer reader.Close()
	if version == 0 {
		return nil, ErrNoLedger
	}
	return reader.openMigratedCopy(version)
}

// EmptyReader is a ledger in memory with no runs, for a folder that has none yet.
func EmptyReader() (*Reader, error) {
	db, err := sql.Open("sqlite3", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // each connection would have its own database
	return &Reader{db: db, damage: &damageMonitor{}}, migrate(db, 0)
}

func openReader(dir, options string) (*Reader, int, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, 0, ErrNoLedger
	}
	damage := &damageMonitor{path: path}
	db, err := openDatabase(damage, "mode=ro&_cache_size=-512"+options)
	if err != nil {
		return nil, 0, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	version, err := readVersion(db, path)
	if err != nil {
		db.Close()
		return nil, 0, err
	}
	return &Reader{db: db, damage: damage}, version, nil
}

// openDatabase opens the file at damage.path, and reports corruption to damage.
func openDatabase(damage *damageMonitor, options string) (*sql.DB, error) {
	path, err := filepath.Abs(damage.path)
	if err != nil {
		return nil, err
	}
	return sqlite.Open(path, options+"&_busy_timeout=5000&_stmt_cache_size=32", damage.mapError), nil
}

// Close releases the database.
func (r *Reader) Close() error { return r.db.Close() }

// Options configures a Ledger.
type Options struct {
	// Holder is what a second host is told about this one.
	Holder Holder
	// OnCommit gets every event once it is durable, in order, before its writer is released. It must not block.
	OnCommit func([]event.Event)
	// OnWriteError gets the error of each write that fails because of the disk or the file. It must not block.
	OnWriteError func(error)
	// Now replaces the clock.
	Now func() time.Time
}

// Ledger is the one writer of a state folder. Every write is on disk when its method returns.
type Ledger struct {
	*Reader
	dir    string
	lock   *folderLock
	writer *writer
	recent recentHistories
	// parentDirectory is the directory that contains dir.
	parentDirectory fileIdentities
}

// Open takes the folder's lock, and creates or upgrades its ledger. A held lock is a *LockedError.
func Open(dir string, options Options) (*Ledger, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the state folder: %w", err)
	}
	lock, err := lockFolder(dir, options.Holder)
	if err != nil {
		return nil, err
	}
	ledger := &Ledger{dir: dir, lock: lock, parentDirectory: statFiles(filepath.Dir(dir))}
	if err := ledger.open(dir, options); err != nil {
		ledger.Close()
		return nil, err
	}
	return ledger, nil
}

func (l *Ledger) open(dir string, options Options) error {
	path := filepath.Join(dir, FileName)
	if err := ensurePrivateFile(path); err != nil {
		return err
	}
	// The version is read through a read-only connection, so that a newer ledger is refused untouched.
	reader, version, err := openReader(dir, "")
	if err != nil {
		return err
	}
	l.Reader = reader
	db, err := openDatabase(reader.damage, "_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_cache_size=-1024")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	l.writer = startWriter(db, path, options)
	err = l.writer.do(func(tx *transaction) error { return migrate(tx, version) })
	l.writer.files = statFiles(path, path+"-wal")
	return err
}

// ensurePrivateFile makes the database owner-only. SQLite gives its WAL and index files the same mode.
func ensurePrivateFile(path string) error {
	err := os.Chmod(path, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.WriteFile(path, nil, 0o600)
	}
	if err != nil {
		return fmt.Errorf("open the ledger: %w", err)
	}
	return nil
}

// Close waits for writes in progress and releases the folder.
func (l *Ledger) Close() error {
	var errs []error
	if l.Reader != nil {
		errs = append(errs, l.Reader.Close())
	}
	// The writer closes last, because the last connection folds the WAL into the database.
	if l.writer != nil {
		errs = append(errs, l.writer.close())
	}
	return errors.Join(append(errs, l.lock.release())...)
}
