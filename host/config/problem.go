package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil"
)

// ErrMissing is what Load's error matches when there is no config file.
var ErrMissing = errors.New("no agent is set up here")

// Problem is one mistake or warning. It holds no secret and no control character.
type Problem struct {
	// File is absolute. It is empty for an exported variable, which Message names.
	File string `json:"file,omitempty"`
	// Line counts from 1, and is zero if the problem has no line.
	Line    int    `json:"line,omitempty"`
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
	// Fix is a sentence that says what to do.
	Fix string `json:"fix,omitempty"`
}

// String returns "file:line: key: message. Fix." without the parts that are missing.
func (p Problem) String() string {
	var b strings.Builder
	if p.File != "" {
		b.WriteString(origin{file: p.File, line: p.Line}.place() + ": ")
	}
	if p.Key != "" {
		b.WriteString(p.Key + ": ")
	}
	b.WriteString(p.Message)
	if p.Fix != "" {
		b.WriteString(". " + p.Fix)
	}
	return b.String()
}

// InvalidError lists everything that is wrong with a configuration.
type InvalidError struct {
	Problems []Problem
}

func (e *InvalidError) Error() string {
	if len(e.Problems) == 1 {
		return e.Problems[0].String()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "the configuration has %d problems:", len(e.Problems))
	for _, p := range e.Problems {
		b.WriteString("\n  " + p.String())
	}
	return b.String()
}

// origin is where a value was written. A variable from the .env file has all three parts.
type origin struct {
	file     string
	line     int
	variable string
}

func (o origin) place() string {
	if o.line == 0 {
		return o.file
	}
	return o.file + ":" + strconv.Itoa(o.line)
}

func (o origin) problem(key, message, fix string) Problem {
	if o.variable != "" {
		message += " (set by " + o.variable + ")"
	}
	return Problem{File: o.file, Line: o.line, Key: key, Message: message, Fix: fix}
}

// mistake is a message and its fix, not yet tied to a place.
type mistake struct{ message, fix string }

func (m *mistake) Error() string { return m.message + ". " + m.fix }

// printable makes text from a file safe for a terminal and short enough to read. Invisible characters are
// spelled out, since they are often the mistake.
func printable(text string) string {
	return textutil.Truncate(textutil.EscapeLine(text), 400)
}
