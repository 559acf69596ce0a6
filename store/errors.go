package store

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/mattn/go-sqlite3"
)

// isStorageFailure reports whether the disk or the file caused err, and not the statement.
func isStorageFailure(err error) bool {
	failure, ok := errors.AsType[sqlite3.Error](err)
	storageCodes := []sqlite3.ErrNo{sqlite3.ErrFull, sqlite3.ErrIoErr, sqlite3.ErrCantOpen, sqlite3.ErrReadonly}
	return errors.Is(err, ErrDamaged) || ok && slices.Contains(storageCodes, failure.Code)
}

// explain turns the failures that an owner can fix into a cause and a fix.
func explain(err error, path string) error {
	var failure sqlite3.Error
	if errors.Is(err, ErrDamaged) || !errors.As(err, &failure) {
		return err
	}
	switch {
	case failure.Code == sqlite3.ErrFull, failure.SystemErrno == syscall.ENOSPC, failure.SystemErrno == syscall.EDQUOT:
		return fmt.Errorf("the disk that holds %s is full; free some space and try again", path)
	case isCorruption(err):
		return newDamageError(path, err)
	case failure.Code == sqlite3.ErrIoErr, failure.Code == sqlite3.ErrCantOpen, failure.Code == sqlite3.ErrReadonly:
		return fmt.Errorf("cannot use %s (%w); check the disk's free space and the folder's permissions", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
