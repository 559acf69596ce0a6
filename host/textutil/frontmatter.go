package textutil

import (
	"fmt"
	"strings"
)

// Field is one "key: value" line of front matter. Line counts from 1 in the whole text.
type Field struct {
	Key, Value string
	Line       int
}

// LineError is an encoding or front matter error. Line counts from 1.
type LineError struct {
	Line    int
	Message string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// FrontMatterLine is a line between the front matter's delimiters. Number counts from 1 in the whole text.
type FrontMatterLine struct {
	Number int
	// Text keeps its indentation.
	Text string
	// IsNested marks a line that continues the YAML value above it.
	IsNested bool
}

// SplitFrontMatter returns the lines between two "---" delimiters, without top-level blank and comment lines, and the body after them.
// Text that does not open with a delimiter is all body. An error is a *LineError.
// With isYAML, indented lines are nested, a delimiter may be longer, and "..." also closes the front matter.
func SplitFrontMatter(text string, isYAML bool) (lines []FrontMatterLine, body string, err error) {
	openingLine, lineNumber, offset, margin := 0, 0, 0, 0
	for raw := range strings.Lines(text) {
		lineNumber++
		offset += len(raw)
		trimmed := strings.TrimSpace(raw)
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		if len(lines) == 0 {
			margin = indent
		}
		isNested := isYAML && len(lines) > 0 && (indent > margin || trimmed == "")
		isDelimiter := trimmed == "---" || isYAML && len(trimmed) > 3 && strings.Trim(trimmed, "-") == ""
		switch {
		case openingLine == 0 && isDelimiter:
			openingLine = lineNumber
		case openingLine == 0 && trimmed != "":
			return nil, text, nil
		case !isNested && (isDelimiter || isYAML && trimmed == "..."):
			return lines, text[offset:], nil
		case isNested || trimmed != "" && trimmed[0] != '#':
			lines = append(lines, FrontMatterLine{lineNumber, strings.TrimSuffix(raw, "\n"), isNested})
		}
	}
	if openingLine == 0 {
		return nil, text, nil
	}
	return nil, "", &LineError{openingLine, `the front matter is never closed; add a line with "---" before the text`}
}

// FrontMatter returns the fields and the trimmed body of text whose front matter has one "key: value" on each line.
func FrontMatter(text string) (fields []Field, body string, err error) {
	lines, body, err := SplitFrontMatter(text, false)
	if err == nil {
		fields, err = ParseFields(lines)
	}
	return fields, strings.TrimSpace(body), err
}

// ParseFields splits each line at its first colon and unquotes the value. An error is a *LineError.
func ParseFields(lines []FrontMatterLine) ([]Field, error) {
	var fields []Field
	lineByKey := map[string]int{}
	for _, line := range lines {
		key, value, hasColon := strings.Cut(line.Text, ":")
		key = strings.TrimSpace(key)
		if !hasColon || key == "" {
			return nil, &LineError{line.Number, `front matter takes one "key: value" on each line`}
		}
		if firstLine := lineByKey[key]; firstLine != 0 {
			return nil, &LineError{line.Number, fmt.Sprintf("%q is already set on line %d; keep one of them", key, firstLine)}
		}
		lineByKey[key] = line.Number
		fields = append(fields, Field{Key: key, Value: Unquote(strings.TrimSpace(value)), Line: line.Number})
	}
	return fields, nil
}

// Unquote removes one pair of straight or typographic quotes from value.
func Unquote(value string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		if rest, ok := strings.CutPrefix(value, pair[0]); ok {
			if inner, ok := strings.CutSuffix(rest, pair[1]); ok {
				return inner
			}
		}
	}
	return value
}
