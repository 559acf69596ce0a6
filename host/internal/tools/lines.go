package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	sniffBytes = 8 << 10
	// shownLineBytes is kept of a line that is only to be shown: ample for its characters and for edgeBytes.
	shownLineBytes = 64 << 10
)

var errBinary = errors.New("is a binary file, not text; inspect it with a command")

func looksBinary(decoded []byte) bool {
	return bytes.IndexByte(decoded[:min(len(decoded), sniffBytes)], 0) >= 0
}

// decodeStream returns a file's text as it is read, or errBinary.
func decodeStream(file io.Reader) (*bufio.Reader, error) {
	text := bufio.NewReaderSize(file, sniffBytes)
	start, err := text.Peek(sniffBytes)
	if enc := textutil.GetBOMEncoding(start); enc != encoding.Nop {
		text = bufio.NewReaderSize(enc.NewDecoder().Reader(text), sniffBytes)
		start, err = text.Peek(sniffBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if looksBinary(start) {
		return nil, errBinary
	}
	return text, nil
}

// line is a line of a file without its ending.
type line struct {
	number int
	text   []byte
	// cut means that text is only the start.
	cut bool
}

// eachLine holds at most keep bytes of one line at a time, in a buffer that it reuses. It stops when visit
// returns false.
func eachLine(ctx context.Context, text *bufio.Reader, keep int, visit func(line) bool) error {
	current := line{number: 1}
	for ctx.Err() == nil {
		piece, continues, err := text.ReadLine()
		ended := errors.Is(err, io.EOF)
		if ended && len(current.text) == 0 {
			return nil
		}
		if err != nil && !ended {
			return err
		}
		fits := min(len(piece), keep-len(current.text))
		current.text = append(current.text, piece[:fits]...)
		current.cut = current.cut || fits < len(piece)
		if continues {
			continue
		}
		if !visit(current) {
			return nil
		}
		current = line{number: current.number + 1, text: current.text[:0]}
	}
	return ctx.Err()
}

func (b builtins) presentableLine(l line) string {
	if l.cut {
		return b.presentableStart(l.text)
	}
	return b.presentable(string(l.text))
}
