package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// headBytes is how much is kept of a frame that is too long.
const headBytes = 1 << 10

// TooLongError is a frame that was skipped. The next one can be read.
type TooLongError struct {
	Limit int
	// Head is the start of the frame.
	Head []byte
}

func (e *TooLongError) Error() string {
	return fmt.Sprintf("a message is over the limit of %d bytes", e.Limit)
}

// Reader never holds much more than its limit.
type Reader struct {
	source *bufio.Reader
	limit  int
	// skipping says that the rest of a line that was too long is still to come.
	skipping bool
}

// NewReader reads frames of at most limit bytes, not counting the line's end.
func NewReader(source io.Reader, limit int) *Reader {
	return &Reader{source: bufio.NewReader(source), limit: limit}
}

// Next returns the next line that is not blank, without the space around it or a BOM. The last line needs no newline.
// A *TooLongError comes as soon as the limit is passed, and any other error ends the stream.
func (r *Reader) Next() ([]byte, error) {
	var line []byte
	for {
		part, err := r.source.ReadSlice('\n')
		unfinished := errors.Is(err, bufio.ErrBufferFull)
		if r.skipping {
			part, r.skipping = nil, unfinished
		}
		line = append(line, part...)
		if len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > r.limit {
			r.skipping = unfinished
			return nil, &TooLongError{Limit: r.limit, Head: bytes.Clone(line[:min(len(line), headBytes)])}
		}
		if unfinished {
			continue
		}
		if frame := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(frame) > 0 {
			return frame, nil
		}
		if err != nil {
			return nil, err
		}
		line = nil
	}
}
