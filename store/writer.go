package store

import (
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

const maxGroup = 128

var errClosed = errors.New("the ledger is closed")

// transaction is one commit in the making.
type transaction struct {
	*sql.Tx
	now    time.Time
	events []event.Event
	files  fileIdentities
}

// write is applied again if its group fails, so it keeps no state between tries.
type write struct {
	apply func(*transaction) error
	done  chan error
}

// writer commits the writes that are waiting as one group, so that they share an fsync.
type writer struct {
	db   *sql.DB
	path string
	// files are the database and its WAL.
	files   fileIdentities
	options Options
	writes  chan write
	stop    chan struct{}
	stopped sync.WaitGroup
}

func startWriter(db *sql.DB, path string, options Options) *writer {
	if options.Now == nil {
		options.Now = time.Now
	}
	w := &writer{db: db, path: path, options: options, writes: make(chan write), stop: make(chan struct{})}
	w.stopped.Go(w.serve)
	return w
}

func (w *writer) do(apply func(*transaction) error) error {
	done := make(chan error, 1)
	select {
	case w.writes <- write{apply, done}:
		cause := <-done
		err := explain(cause, w.path)
		if w.options.OnWriteError != nil && isStorageFailure(cause) {
			w.options.OnWriteError(err)
		}
		return err
	case <-w.stop:
		return errClosed
	}
}

func (w *writer) serve() {
	for {
		select {
		case first := <-w.writes:
			w.commitGroup(w.gather(first))
		case <-w.stop:
			return
		}
	}
}

func (w *writer) gather(first write) []write {
	group := []write{first}
	for len(group) < maxGroup {
		select {
		case next := <-w.writes:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

// commitGroup falls back to one commit each, so that a bad write fails alone.
func (w *writer) commitGroup(group []write) {
	err := w.commit(group)
	for i, one := range group {
		if err != nil && len(group) > 1 {
			one.done <- w.commit(group[i : i+1])
		} else {
			one.done <- err
		}
	}
}

func (w *writer) commit(group []write) error {
	sqlTx, err := w.db.Begin()
	if err != nil {
		return err
	}
	tx := &transaction{Tx: sqlTx, files: w.files, now: fromMillis(w.options.Now().UnixMilli())}
	for _, one := range group {
		if err := one.apply(tx); err != nil {
			_ = tx.Rollback() // SQLite has already rolled back after a full disk
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	if w.options.OnCommit != nil && len(tx.events) > 0 {
		w.options.OnCommit(tx.events)
	}
	return nil
}

func (w *writer) close() error {
	close(w.stop)
	w.stopped.Wait()
	return w.db.Close()
}

func fromMillis(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
