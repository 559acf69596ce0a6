package logfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const followInterval = 200 * time.Millisecond

// Tail returns the last lines of a log, from as many of its files as it takes.
func Tail(path string, count int) ([]string, error) {
	r := reader{path: path}
	defer r.close()
	lines, err := r.tail(count + 1)
	if r.partial != "" {
		lines = append(lines, r.partial)
	}
	return lines[max(0, len(lines)-count):], err
}

// Follow shows the last lines of a log and then each new one, until ctx ends. The log need not exist yet.
func Follow(ctx context.Context, path string, count int, show func(line string)) error {
	r := reader{path: path}
	defer r.close()
	lines, err := r.tail(count)
	for ; err == nil; lines, err = r.news() {
		for _, line := range lines {
			show(line)
		}
		if !retry.Sleep(ctx, followInterval) {
			return nil
		}
	}
	return err
}

// reader keeps the file that it has read to the end, whatever that is renamed to.
type reader struct {
	path string
	file *os.File
	// partial is a last line that has no end yet.
	partial string
}

func (r *reader) close() {
	if r.file != nil {
		r.file.Close()
	}
}

// openNewer opens the files that are newer than the one in hand, oldest first.
func (r *reader) openNewer() ([]*os.File, error) {
	var seen []*os.File
	for _, path := range Paths(r.path) {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			closeAll(seen)
			return nil, err
		}
		if r.file != nil && sameFile(file, r.file) {
			file.Close()
			break
		}
		// A rotation during this loop shows one file under two names.
		if slices.ContainsFunc(seen, func(other *os.File) bool { return sameFile(file, other) }) {
			file.Close()
			continue
		}
		seen = append(seen, file)
	}
	slices.Reverse(seen)
	return seen, nil
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat() // a nil description equals nothing
	second, _ := b.Stat()
	return os.SameFile(first, second)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (r *reader) tail(count int) ([]string, error) {
	files, err := r.openNewer()
	if err != nil || len(files) == 0 {
		return nil, err
	}
	older := files[:len(files)-1]
	defer closeAll(older)
	r.file = files[len(files)-1]
	lines, err := r.rest()
	for _, file := range slices.Backward(older) {
		if err != nil || len(lines) >= count {
			break
		}
		var earlier []string
		earlier, err = (&reader{file: file}).finish()
		lines = append(earlier, lines...)
	}
	return lines[max(0, len(lines)-count):], err
}

// news looks for newer files before it reads the one in hand, which by then has all that it will ever hold.
func (r *reader) news() (lines []string, err error) {
	files, err := r.openNewer()
	for _, next := range files {
		if r.file != nil {
			last, readErr := r.finish()
			lines, err = append(lines, last...), errors.Join(err, readErr)
		}
		r.close()
		r.file = next
	}
	if err != nil || r.file == nil {
		return lines, err
	}
	last, err := r.rest()
	return append(lines, last...), err
}

// finish is rest for a file that will not grow.
func (r *reader) finish() ([]string, error) {
	lines, err := r.rest()
	if r.partial != "" {
		lines, r.partial = append(lines, r.partial), ""
	}
	return lines, err
}

// rest returns the whole lines that have not been read, from at most the last MaxBytes.
func (r *reader) rest() ([]string, error) {
	info, err := r.file.Stat()
	if err != nil {
		return nil, err
	}
	at, err := r.file.Seek(0, io.SeekCurrent)
	if err == nil && (at > info.Size() || at < info.Size()-MaxBytes) { // emptied by hand, or flooded
		_, err = r.file.Seek(max(0, info.Size()-MaxBytes), io.SeekStart)
	}
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r.file, MaxBytes))
	lines := strings.Split(r.partial+string(data), "\n")
	r.partial = lines[len(lines)-1]
	return lines[:len(lines)-1], err
}
