package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

// DamagedDirectory is the subdirectory of the state directory in which Salvage keeps the original files.
const DamagedDirectory = "damaged"

// SalvageReport is the result of Salvage.
type SalvageReport struct {
	// OriginalPath is the damaged file. It is empty if the ledger was intact, and nothing was changed.
	OriginalPath string `json:"originalPath,omitempty"`
	RunCount     int    `json:"runCount"`
	EventCount   int    `json:"eventCount"`
	// DamagedTables names the tables that had unreadable rows.
	DamagedTables []string `json:"damagedTables,omitempty"`
}

// Salvage replaces a damaged ledger in dir with a new one that has its readable rows, and keeps the original.
// It takes the directory's lock as holder, so a running host is a *LockedError. An interruption leaves the ledger unchanged.
func Salvage(ctx context.Context, dir string, holder Holder) (report SalvageReport, err error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return report, ErrNoLedger
	}
	lock, err := lockFolder(dir, holder)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, lock.release()) }()
	if reader, _, err := openReader(dir, ""); err == nil {
		if err := errors.Join(reader.CheckIntegrity(ctx), reader.Close()); !errors.Is(err, ErrDamaged) {
			return report, err
		}
	}
	damagedDir := filepath.Join(dir, DamagedDirectory)
	scratchDir := filepath.Join(damagedDir, "incomplete")
	if err := errors.Join(os.RemoveAll(scratchDir), os.MkdirAll(scratchDir, 0o700)); err != nil {
		return report, err
	}
	defer os.RemoveAll(scratchDir)
	salvagedPath := filepath.Join(scratchDir, FileName)
	report, err = writeSalvagedLedger(ctx, path, salvagedPath)
	if err != nil {
		return report, err
	}
	report.OriginalPath = filepath.Join(damagedDir, "agent-"+time.Now().UTC().Format("20060102T150405.000Z")+".db")
	if err := linkOrCopyFile(path, report.OriginalPath); err != nil {
		return report, fmt.Errorf("keep the damaged ledger as %s: %w", report.OriginalPath, err)
	}
	if err := errors.Join(os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")); err != nil {
		return report, err
	}
	return report, os.Rename(salvagedPath, path)
}

// linkOrCopyFile copies sourcePath on a file system that has no hard links.
func linkOrCopyFile(sourcePath, targetPath string) error {
	if os.Link(sourcePath, targetPath) == nil {
		return nil
	}
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := renameio.NewPendingFile(targetPath, renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer target.Cleanup() //nolint:errcheck // a no-op after the rename
	if _, err := target.ReadFrom(source); err != nil {
		return err
	}
	return target.CloseAtomicallyReplace()
}

// openDamagedLedger returns the database at path and its format version, with its WAL checkpointed into the main file.
func openDamagedLedger(path string) (*sql.DB, int, error) {
	if err := padTruncatedFile(path); err != nil {
		return nil, 0, err
	}
	db, err := openDatabase(&damageMonitor{path: path}, "mode=rw")
	if err != nil {
		return nil, 0, err
	}
	db.SetMaxOpenConns(1)
	version, err := readVersion(db, path)
	var busy, frameCount int
	if err == nil {
		err = db.QueryRow(`PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frameCount, &frameCount)
	}
	switch {
	case errors.Is(err, ErrDamaged), err == nil && version == 0:
		err = newUnsalvageableError(path)
	case err == nil && busy != 0:
		err = fmt.Errorf("another process is reading %s; close it and run the command again", path)
	case err == nil:
		return db, version, nil
	}
	return nil, 0, errors.Join(err, db.Close())
}

// padTruncatedFile appends zeros up to the size that the database header states, since SQLite refuses a shorter file.
func padTruncatedFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	// The offsets are those of https://www.sqlite.org/fileformat.html#the_database_header.
	header := make([]byte, 32)
	if count, _ := file.ReadAt(header, 0); count < len(header) || !bytes.HasPrefix(header, []byte("SQLite format 3\x00")) {
		return nil
	}
	size := int64(binary.BigEndian.Uint16(header[16:])) * int64(binary.BigEndian.Uint32(header[28:]))
	info, err := file.Stat()
	if err != nil || info.Size() >= size {
		return err
	}
	return file.Truncate(size)
}

func newUnsalvageableError(path string) error {
	return fmt.Errorf("the header or schema of %s is unreadable, so no row can be salvaged; restore a backup, or move the file away to start with no history", path)
}

// writeSalvagedLedger copies at the source's format version, and then migrates and repairs the copy.
func writeSalvagedLedger(ctx context.Context, sourcePath, targetPath string) (report SalvageReport, err error) {
	source, version, err := openDamagedLedger(sourcePath)
	if err != nil {
		return report, err
	}
	defer source.Close()
	if err := ensurePrivateFile(targetPath); err != nil {
		return report, err
	}
	target, err := openDatabase(&damageMonitor{path: targetPath}, "_synchronous=FULL")
	if err != nil {
		return report, err
	}
	targetWriter := startWriter(target, targetPath, Options{})
	err = targetWriter.do(func(tx *transaction) (err error) {
		if err := applyMigrations(tx, 0, version); err != nil {
			return err
		}
		report.DamagedTables, err = copyTables(ctx, source, tx)
		if errors.Is(err, errSchemaUnreadable) {
			return newUnsalvageableError(sourcePath)
		}
		if err != nil {
			return err
		}
		if err := tx.repairRuns(version, report.DamagedTables); err != nil {
			return err
		}
		if err := migrate(tx, version); err != nil {
			return err
		}
		return tx.QueryRow(`SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM events)`).Scan(&report.RunCount, &report.EventCount)
	})
	return report, errors.Join(err, targetWriter.close())
}
