package tools

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/mono-agent/mono-agent/host/textutil"
)

// document is a whole text file, with its line endings as they were saved.
type document struct {
	text     string
	encoding encoding.Encoding
}

func loadDocument(resolved string) (*document, error) {
	data, err := readWhole(resolved)
	if err != nil {
		return nil, err
	}
	enc := textutil.GetBOMEncoding(data)
	decoded, err := enc.NewDecoder().Bytes(data)
	if err != nil || looksBinary(decoded) {
		return nil, errBinary
	}
	if again, err := enc.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(again, data) {
		return nil, errors.New("holds damaged characters that an edit would change; replace it with Write")
	}
	return &document{string(decoded), enc}, nil
}

func (d *document) encode(text string) ([]byte, error) {
	return d.encoding.NewEncoder().Bytes([]byte(text))
}

// canHold is false for text that would put UTF-8 into a file in an older encoding, such as Latin-1.
func (d *document) canHold(text string) bool {
	return utf8.ValidString(d.text) || utf8.RuneCountInString(text) == len(text)
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// replaceAll takes both texts with LF endings, and matches either ending. Bytes outside the matches stay,
// and new lines end as the line on which their match starts does.
func (d *document) replaceAll(old, replacement string) string {
	withCRLF := strings.ReplaceAll(replacement, "\n", "\r\n")
	lastNewline := strings.LastIndexByte(d.text, '\n')
	var result strings.Builder
	position, newline := 0, -1
	for plain := withLF(d.text); ; {
		gap := strings.Index(plain, old)
		if gap < 0 {
			return result.String() + d.text[position:]
		}
		start := d.advance(position, gap)
		if start > lastNewline { // A last line with no ending goes by the one before it.
			newline = lastNewline
		} else if start > newline {
			newline = start + strings.IndexByte(d.text[start:], '\n')
		}
		result.WriteString(d.text[position:start])
		if newline > 0 && d.text[newline-1] == '\r' {
			result.WriteString(withCRLF)
		} else {
			result.WriteString(replacement)
		}
		position, plain = d.advance(start, len(old)), plain[gap+len(old):]
	}
}

// advance moves over count bytes, with a CRLF counting as one.
func (d *document) advance(position, count int) int {
	for range count {
		if strings.HasPrefix(d.text[position:], "\r\n") {
			position++
		}
		position++
	}
	return position
}
