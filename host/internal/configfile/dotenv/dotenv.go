// Package dotenv reads the format of Node's dotenv, in which nothing is interpolated. Go's dotenv libraries
// expand $NAME, which corrupts secrets.
package dotenv

import (
	"fmt"
	"strings"
)

const nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

// Variable is a value and the line on which it starts.
type Variable struct {
	Value string
	Line  int
}

// Warning is a line that may not mean what its author thinks. It never quotes a value.
type Warning struct {
	Line int
	// Name is empty if the line sets no variable.
	Name, Message, Fix string
}

// Parse takes text with LF endings, as textfile returns it. The last of several values counts.
func Parse(text string) (variables map[string]Variable, warnings []Warning) {
	variables = map[string]Variable{}
	for number := 1; text != ""; number++ {
		line, after, _ := strings.Cut(text, "\n")
		name, start := assignedName(line)
		v := Variable{Line: number}
		warn := func(message, fix string) { warnings = append(warnings, Warning{v.Line, name, message, fix}) }
		if name == "" {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				warn("this line is not NAME=value, so it is ignored", "Correct it, or start it with #.")
			}
			text = after
			continue
		}
		value, length, quoted := quotedValue(text[start:])
		if quoted {
			number += strings.Count(text[start:start+length], "\n")
			_, after, _ = strings.Cut(text[start+length:], "\n")
		} else if value = bareValue(line[start:]); strings.IndexAny(value, "\"'`“”‘’") == 0 {
			warn("the quotes are typographic or do not pair up, so they are part of the value", `Use a pair of straight quotes ("), or none.`)
		}
		if first := variables[name]; first.Value != value && first.Value != "" {
			warn(fmt.Sprintf("this replaces the value on line %d", first.Line), "Remove one of them.")
		}
		v.Value = value
		variables[name], text = v, after
	}
	return variables, warnings
}

// assignedName reads "NAME=", "export NAME=" or "NAME: ", and returns the offset that follows it.
func assignedName(line string) (name string, start int) {
	i := strings.IndexAny(line, "=:")
	if i < 0 || line[i] == ':' && !strings.HasPrefix(line[i:], ": ") {
		return "", 0
	}
	// Files joined with cat have a byte order mark in the middle.
	parts := strings.Fields(strings.TrimPrefix(line[:i], "\uFEFF"))
	if len(parts) == 2 && parts[0] == "export" {
		parts = parts[1:]
	}
	if len(parts) != 1 || strings.Trim(parts[0], nameCharacters) != "" {
		return "", 0
	}
	return parts[0], i + 1
}

// quotedValue reads a value in quotes, which may span lines. length runs to the end of the closing quote.
func quotedValue(text string) (value string, length int, ok bool) {
	open := len(text) - len(strings.TrimLeft(text, " \t"))
	if open == len(text) || !strings.ContainsAny(text[open:open+1], "\"'`") {
		return "", 0, false
	}
	quote, spansLines := text[open], false
	for i := open + 1; i < len(text); i++ {
		spansLines = spansLines || text[i] == '\n'
		if text[i] != quote {
			continue
		}
		rest := strings.TrimLeft(text[i+1:], " \t")
		escaped := text[i-1] == '\\'
		if rest == "" || rest[0] == '\n' || rest[0] == '#' && !escaped {
			value = text[open+1 : i]
			if quote == '"' {
				value = strings.ReplaceAll(strings.ReplaceAll(value, `\n`, "\n"), `\r`, "\r")
			}
			return value, i + 1, true
		}
		// This quote opens a later variable's value, so ours was never closed.
		if spansLines && !escaped {
			break
		}
	}
	return "", 0, false
}

// bareValue cuts a comment only after a space, so that a # within a secret survives.
func bareValue(text string) string {
	text, _, _ = strings.Cut(text, " #")
	text, _, _ = strings.Cut(text, "\t#")
	return strings.TrimSpace(text)
}
