// Package logfile is a log that cannot fill a disk: it rotates by size and counts repeated lines.
package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// MaxBytes is the limit of each file.
	MaxBytes = 5 << 20
	// kept is the number of older files.
	kept         = 3
	maxLineBytes = 64 << 10
	// repeatWindow is the longest that repeats go uncounted in the file.
	repeatWindow = 10 * time.Minute
)

// Paths returns the files of a log, newest first.
func Paths(path string) []string {
	paths := []string{path}
	for age := 1; age <= kept; age++ {
		paths = append(paths, path+"."+strconv.Itoa(age))
	}
	return paths
}

// Writer takes one record in each Write. It is safe for concurrent use.
type Writer struct {
	path string

	mu       sync.Mutex
	file     *os.File
	captured bool
	// last is the latest record without its time. It has come repeats more times since it was written or counted.
	last    []byte
	repeats int
	since   time.Time
}

// Open appends to a log, and rotates it first if a crash left it too large.
func Open(path string) (*Writer, error) {
	w := &Writer{path: path}
	if err := w.reopen(); err != nil {
		return nil, err
	}
	return w, w.makeRoom(0)
}

// CaptureStandardStreams sends this process's stdout and stderr to the log, and with them the last words of a crash.
func (w *Writer) CaptureStandardStreams() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.captured = true
	return w.reopen()
}

func (w *Writer) reopen() error {
	if err := os.MkdirAll(filepath.Dir(w.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if w.file != nil {
		w.file.Close()
	}
	if w.file = file; !w.captured {
		return nil
	}
	return errors.Join(unix.Dup2(int(file.Fd()), unix.Stdout), unix.Dup2(int(file.Fd()), unix.Stderr))
}

// Write only counts a record that differs from the one before in nothing but its time.
func (w *Writer) Write(record []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	line := record
	if len(line) > maxLineBytes {
		line = fmt.Appendf(nil, "%s… (%d more bytes)\n", line[:maxLineBytes], len(line)-maxLineBytes)
	}
	message := line
	if bytes.HasPrefix(line, []byte("time=")) {
		_, message, _ = bytes.Cut(line, []byte(" "))
	}
	if bytes.Equal(message, w.last) {
		w.repeats++
		w.countIfDue()
		return len(record), nil
	}
	w.count()
	w.last = append(w.last[:0], message...)
	return len(record), w.put(line)
}

// Upkeep is for a quiet log: it counts repeats that have waited, and rotates what stderr has added.
func (w *Writer) Upkeep() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.countIfDue()
	_ = w.makeRoom(0) // the next write tries again
}

// Flush counts the repeats that are still held back.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count()
}

func (w *Writer) countIfDue() {
	if time.Since(w.since) >= repeatWindow {
		w.count()
	}
}

func (w *Writer) count() {
	if w.since = time.Now(); w.repeats > 0 {
		// A count that cannot be written is lost with the lines around it.
		_ = w.put(fmt.Appendf(nil, "time=%s level=INFO msg=\"the last line was repeated\" times=%d\n", w.since.Format("2006-01-02T15:04:05.000Z07:00"), w.repeats))
		w.repeats = 0
	}
}

func (w *Writer) put(line []byte) error {
	if err := w.makeRoom(len(line)); err != nil {
		return err
	}
	_, err := w.file.Write(line)
	return err
}

// makeRoom asks the disk for the size, since stderr writes to the file too, and the owner may have deleted it.
func (w *Writer) makeRoom(needed int) error {
	info, err := os.Stat(w.path)
	if err != nil {
		return w.reopen()
	}
	if info.Size()+int64(needed) <= MaxBytes {
		return nil
	}
	paths := Paths(w.path)
	for age := kept; age > 0; age-- {
		if err := os.Rename(paths[age-1], paths[age]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	err = w.reopen()
	if info.Size() > MaxBytes {
		err = errors.Join(err, keepEnd(paths[1], info.Size()))
	}
	return err
}

// keepEnd cuts a file down to its last MaxBytes.
func keepEnd(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(io.NewOffsetWriter(file, 0), io.NewSectionReader(file, size-MaxBytes, MaxBytes)); err != nil {
		return err
	}
	return file.Truncate(MaxBytes)
}
