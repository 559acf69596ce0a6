package logfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
)

// EraseLines overwrites each line that match selects, in all files of the log at path.
// It writes in place and preserves each line's length, so a Writer in another process can keep appending.
func EraseLines(path string, match func(line string) bool) error {
	var errs []error
	for _, filePath := range Paths(path) {
		if err := eraseFileLines(filePath, match); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func eraseFileLines(path string, match func(line string) bool) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	var offset int64
	for line := range bytes.Lines(content) {
		if text := bytes.TrimSuffix(line, []byte("\n")); match(string(text)) {
			replacement := bytes.Repeat([]byte(" "), len(text))
			copy(replacement, "[erased]")
			if _, err := file.WriteAt(replacement, offset); err != nil {
				return err
			}
		}
		offset += int64(len(line))
	}
	return file.Sync()
}
