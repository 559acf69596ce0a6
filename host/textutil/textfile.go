// Package textutil decodes, truncates and sanitizes text.
package textutil

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Read returns the decoded text of a regular file of at most limit bytes. Every error is an *fs.PathError.
func Read(path string, limit int64) (string, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := read(f, limit)
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}

func read(f *os.File, limit int64) (string, error) {
	info, err := f.Stat()
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return "", errors.New("this is a folder, not a file")
	case !info.Mode().IsRegular():
		return "", errors.New("this is a pipe or device, not a regular file")
	case info.Size() > limit:
		return "", tooLarge(limit)
	}
	// The file may have grown since Stat.
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", tooLarge(limit)
	}
	return Decode(data)
}

func tooLarge(limit int64) error {
	size := fmt.Sprintf("%d bytes", limit)
	switch {
	case limit > 0 && limit%(1<<20) == 0:
		size = fmt.Sprintf("%d MiB", limit>>20)
	case limit > 0 && limit%(1<<10) == 0:
		size = fmt.Sprintf("%d KiB", limit>>10)
	}
	return fmt.Errorf("the file is larger than the limit of %s", size)
}
