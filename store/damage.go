package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"
)

// ErrDamaged matches, with errors.Is, the error of any read or write that met corruption in the ledger.
var ErrDamaged = errors.New("damaged")

func newDamageError(path string, cause error) error {
	return fmt.Errorf("%s is %w (%w); stop the agent and run `mono-agent runs salvage`, or restore a backup", path, ErrDamaged, cause)
}

var errInvalidJSON = errors.New("invalid JSON")

func isCorruption(err error) bool {
	failure, ok := errors.AsType[sqlite3.Error](err)
	return ok && (failure.Code == sqlite3.ErrCorrupt || failure.Code == sqlite3.ErrNotADB) || errors.Is(err, errInvalidJSON)
}

func isConstraintViolation(err error) bool {
	failure, ok := errors.AsType[sqlite3.Error](err)
	return ok && (failure.Code == sqlite3.ErrConstraint || failure.Code == sqlite3.ErrMismatch)
}

// decodeColumn is json.Unmarshal, with errInvalidJSON for data that the ledger cannot have written.
func decodeColumn(data []byte, target any) error {
	err := json.Unmarshal(data, target)
	if err != nil && !json.Valid(data) {
		return errInvalidJSON
	}
	return err
}

// damageMonitor retains the first corruption error of the connections to one database file.
type damageMonitor struct {
	path       string
	firstError atomic.Pointer[error]
}

// mapError records and wraps a corruption error, and returns any other err unchanged.
func (m *damageMonitor) mapError(err error) error {
	if !isCorruption(err) || errors.Is(err, ErrDamaged) {
		return err
	}
	return m.record(err)
}

func (m *damageMonitor) record(cause error) error {
	err := newDamageError(m.path, cause)
	m.firstError.CompareAndSwap(nil, &err)
	return err
}

// Damage returns the first corruption error that a query has met since the ledger was opened, or nil.
// Its text names the salvage command. It does no I/O.
func (r *Reader) Damage() error {
	if err := r.damage.firstError.Load(); err != nil {
		return *err
	}
	return nil
}
