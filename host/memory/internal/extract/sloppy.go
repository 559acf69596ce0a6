package extract

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxAnswerBytes = 64 << 10
	// maxValues bounds how many brackets of an answer are tried as the start of its JSON.
	maxValues = 32
)

// listIn finds a list in an answer that may wrap it in thinking, prose or a fence. The list is under one of
// listKeys, or bare, or a run of objects that each have one of itemKeys.
func listIn(answer string, listKeys, itemKeys []string) (items []any, found bool) {
	answer = textutil.Head(afterThinking(answer), maxAnswerBytes)
	for range maxValues {
		at := strings.IndexAny(answer, "{[")
		if at < 0 {
			break
		}
		text, used := enclosed(answer[at:])
		value, strict := decode(text)
		bare, isList := value.([]any)
		switch {
		case field(value, listKeys...) != nil:
			return list(field(value, listKeys...)), true
		case field(value, itemKeys...) != nil:
			items = append(items, value)
		case isList && (len(bare) == 0 || field(bare[0], itemKeys...) != nil || strict && isText(bare[0])):
			return bare, true
		default:
			used = 1
		}
		answer = answer[at+used:]
	}
	return items, items != nil
}

// afterThinking passes over thinking, whose opening tag a chat template may have taken. A closing tag inside quotes
// belongs to a fact.
func afterThinking(answer string) string {
	const closing = "</think>"
	if thinking, rest, closed := strings.Cut(answer, closing); closed && strings.HasPrefix(strings.TrimSpace(thinking), "<think>") {
		answer = rest
	}
	start, quoted := 0, false
	for i := 0; i < len(answer); i++ {
		switch c := answer[i]; {
		case quoted && c == '\\':
			i++
		case c == '"', c == '\n':
			quoted = c == '"' && !quoted
		case !quoted && strings.HasPrefix(answer[i:], closing):
			start = i
		}
	}
	return answer[start:]
}

// enclosed returns the value that text starts with. One that is cut short is closed after its last whole object.
func enclosed(text string) (value string, used int) {
	var closers []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			closers = slices.Insert(closers, 0, c+2) // in ASCII, a bracket's partner is two further on
		case c == '}' || c == ']':
			if closers = closers[1:]; len(closers) == 0 {
				return text[:i+1], i + 1
			}
			if c == '}' {
				value = text[:i+1] + string(closers)
			}
		}
		if len(closers) > maxValues {
			break
		}
	}
	return value, len(text)
}

// decode falls back to YAML, which takes single quotes, bare keys, trailing commas and line breaks in strings.
func decode(text string) (value any, strict bool) {
	if json.Unmarshal([]byte(text), &value) == nil {
		return value, true
	}
	if yaml.Unmarshal([]byte(text), &value) != nil {
		return nil, false
	}
	return value, false
}

// field returns the first of the named members that an object has, in whatever case.
func field(value any, names ...string) any {
	object, _ := value.(map[string]any)
	for _, name := range names {
		for key, member := range object {
			if strings.EqualFold(key, name) && member != nil {
				return member
			}
		}
	}
	return nil
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

// word returns a plain value as text, or else the first of an object's named members.
func word(value any, names ...string) string {
	switch value.(type) {
	case nil, []any, map[any]any:
		return ""
	case map[string]any:
		return word(field(value, names...))
	}
	return strings.TrimSpace(fmt.Sprint(value))
}

// list takes a lone object for a list of one.
func list(value any) []any {
	if object, ok := value.(map[string]any); ok {
		return []any{object}
	}
	items, _ := value.([]any)
	return items
}
