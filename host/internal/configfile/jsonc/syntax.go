package jsonc

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

type diagnosis struct{ message, fix string }

// diagnose words a syntax error afresh: the parser's own message quotes the text, which may be a secret.
func (p *parser) diagnose(err error) (offset int, d diagnosis) {
	line, column := 1, 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	offset = len(p.Text)
	if line <= len(p.lineStarts) {
		offset = min(offset, p.lineStarts[line-1]+column-1)
	}
	before := strings.TrimRight(p.Text[:offset], " \t\n")
	r, _ := utf8.DecodeRuneInString(p.Text[offset:])
	says := func(phrase string) bool { return strings.Contains(err.Error(), phrase) }
	cutOff := errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case cutOff && says("comment"):
		return offset, diagnosis{"a comment is never closed", "End it with */."}
	case cutOff && (before == "" || strings.HasPrefix(before, "/") && !strings.Contains(before, "{")):
		return 0, diagnosis{"there is nothing to read", "The least is " + p.Example + "."}
	case cutOff:
		return len(before), diagnosis{"the text ends too soon", "Add the closing quote, ] or } that is missing."}
	case says("invalid literal") && r == '"':
		return offset, diagnosis{"a string is not closed on its line, or has a tab or a lone backslash in it", `Close it with a straight quote ("), and write \n for a new line, \t for a tab and \\ for a backslash.`}
	}
	if d := strayCharacter(r, p.Text[offset:]); d != nil {
		return offset, *d
	}
	switch {
	case says("invalid literal"), says("start of object name"):
		return offset, diagnosis{"a key or value is not in quotes", "Put keys and text in double quotes. Write true, false and numbers such as 0.5 or 1000 plainly, in lower case."}
	case says("after top-level value") && r == ':':
		return offset, diagnosis{"a key stands outside any object", "Put everything inside one pair of braces."}
	case says("after top-level value"):
		return offset, diagnosis{"there is more after the closing brace", "Remove it, or look above for a } too many."}
	case says("after object name"):
		return offset, diagnosis{"a key is not followed by a colon", `Write "key": value.`}
	case says("expecting ','") && (r == '}' || r == ']'):
		return offset, diagnosis{fmt.Sprintf("%c does not match the bracket that is open", r), "Close each [ with ] and each { with }."}
	case says("expecting ','"):
		return len(before), diagnosis{"a comma is missing", `Add it after the value. A quote inside text is written \".`}
	}
	return offset, diagnosis{fmt.Sprintf("%q is not expected here", r), "Look for a missing value or a comma too many."}
}

// strayCharacter recognises what word processors, web pages, other languages and merges leave in a file.
func strayCharacter(r rune, rest string) *diagnosis {
	switch {
	case strings.ContainsRune("“”„‘’«»", r):
		return &diagnosis{fmt.Sprintf("%c is a typographic quote", r), `Replace such quotes with straight ones (").`}
	case r == '\'':
		return &diagnosis{"JSON has no single quotes", `Use double quotes (").`}
	case r == '#':
		return &diagnosis{"# does not start a comment", "Start comments with //."}
	case strings.HasPrefix(rest, "```"):
		return &diagnosis{"a Markdown code fence was pasted with the JSON", "Remove the ``` lines."}
	case strings.HasPrefix(rest, "<<<<<<<"):
		return &diagnosis{"a merge conflict is not resolved", "Keep one side and remove the markers."}
	case !unicode.IsPrint(r):
		return &diagnosis{fmt.Sprintf("there is an invisible character, %U", r), "Retype the spaces on this line."}
	}
	return nil
}

// tooDeep returns the offset of the first bracket past MaxDepth, or -1. The parser itself recurses without limit.
func tooDeep(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			i += len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			i += len(comment) + 3
		case rest[0] == '{', rest[0] == '[':
			if depth++; depth > MaxDepth {
				return i
			}
		case rest[0] == '}', rest[0] == ']':
			depth--
		}
	}
	return -1
}
