// Package lines edits a text file line by line, and keeps its encoding, its line ends and every other byte.
package lines

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding"

	"github.com/mono-agent/mono-agent/host/textutil"
)

// Line is a line's text and the ending that it had.
type Line struct {
	Text string `json:"text"`
	End  string `json:"end"`
}

// File is a text file in memory. The zero value is an empty UTF-8 file.
type File struct {
	Lines []Line

	// marks and tail are byte order marks and DOS's end-of-file character.
	marks, tail string
	encoding    encoding.Encoding
}

// Read loads a regular file of at most limit MiB.
func Read(path string, limit int64) (*File, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("this is not a regular file")
	case info.Size() > limit<<20:
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB; split it", limit)
	}
	data, err := io.ReadAll(io.LimitReader(file, info.Size()))
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Parse splits data into lines. It accepts the encodings that textutil.Decode does.
func Parse(data []byte) (*File, error) {
	text, sourceEncoding, err := textutil.DecodeVerbatim(data)
	if err != nil {
		return nil, err
	}
	file := split(text)
	file.encoding = sourceEncoding
	return file, nil
}

func split(whole string) *File {
	rest := strings.TrimLeft(whole, "\uFEFF")
	file := &File{marks: whole[:len(whole)-len(rest)]}
	if body, cut := strings.CutSuffix(rest, "\x1a"); cut {
		rest, file.tail = body, "\x1a"
	}
	for rest != "" {
		line := Line{Text: rest}
		if at := strings.IndexAny(rest, "\r\n"); at >= 0 {
			line = Line{rest[:at], rest[at : at+1]}
			if strings.HasPrefix(rest[at:], "\r\n") {
				line.End = "\r\n"
			}
		}
		file.Lines, rest = append(file.Lines, line), rest[len(line.Text)+len(line.End):]
	}
	return file
}

func (f *File) newline() string {
	if len(f.Lines) > 0 && f.Lines[0].End != "" {
		return f.Lines[0].End
	}
	return "\n"
}

// Append adds lines that end as the file's first does.
func (f *File) Append(texts ...string) {
	for _, text := range texts {
		f.Lines = append(f.Lines, Line{text, f.newline()})
	}
}

// Insert puts lines before the line with the given index, or at the end if there is none.
func (f *File) Insert(at int, added ...Line) {
	f.Lines = slices.Insert(f.Lines, max(0, min(at, len(f.Lines))), added...)
}

// Bytes encodes the file as it was encoded.
func (f *File) Bytes() ([]byte, error) {
	data := []byte(f.marks)
	for i, line := range f.Lines {
		if line.End == "" && i < len(f.Lines)-1 {
			line.End = f.newline()
		}
		data = append(append(data, line.Text...), line.End...)
	}
	data = append(data, f.tail...)
	return cmp.Or(f.encoding, encoding.Nop).NewEncoder().Bytes(data)
}
