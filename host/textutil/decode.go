package textutil

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bom = "\uFEFF"

// Decode returns data as text with LF line endings. It accepts UTF-8, and UTF-16 with a byte order mark (BOM).
// Invalid bytes result in a *LineError.
func Decode(data []byte) (string, error) {
	text, _, err := DecodeVerbatim(data)
	// DOS tools such as "copy a+b" end a file with Ctrl+Z.
	return normalizeNewlines(strings.TrimSuffix(strings.TrimLeft(text, bom), "\x1a")), err
}

// DecodeVerbatim is Decode for a file that will be edited. The text keeps its line endings,
// and the returned encoding converts it back to exactly data, BOM included.
func DecodeVerbatim(data []byte) (string, encoding.Encoding, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", nil, err
	}
	text, sourceEncoding := string(decoded), GetBOMEncoding(data)
	// The UTF-16 decoder substitutes U+FFFD for an invalid code unit, which only a round trip reveals.
	encoded, _ := sourceEncoding.NewEncoder().Bytes(decoded)
	isLossy := !bytes.Equal(encoded, data)
	for offset, character := range text {
		if character == 0 || character == utf8.RuneError && (isLossy || !strings.HasPrefix(text[offset:], "\uFFFD")) {
			lineNumber := 1 + strings.Count(normalizeNewlines(text[:offset]), "\n")
			return "", nil, &LineError{lineNumber, "invalid byte: not a text file in UTF-8, or in UTF-16 with a BOM; convert it to UTF-8"}
		}
	}
	if isBinary(decoded) {
		return "", nil, errors.New("too many control characters: not a text file; convert it to plain UTF-8 text")
	}
	return text, sourceEncoding, nil
}

// GetBOMEncoding returns the encoding that the BOM at the start of data declares, or encoding.Nop without one.
// Its decoder removes the BOM and its encoder restores it.
func GetBOMEncoding(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(data, []byte(bom)):
		return unicode.UTF8BOM
	}
	return encoding.Nop
}

func normalizeNewlines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// isBinary reports whether over 2% of data is control characters other than whitespace and ESC.
func isBinary(data []byte) bool {
	controlCount := 0
	for _, value := range data {
		if value < '\t' || value > '\r' && value < ' ' && value != escape {
			controlCount++
		}
	}
	return controlCount > 2 && controlCount*50 > len(data)
}
