// Package jsonc reads JSON with comments and trailing commas. Values know their line, and a mistake comes
// with its fix.
package jsonc

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// The limits of a text.
const (
	MaxDepth    = 32
	MaxItems    = 1000
	maxKeyBytes = 256
)

// Kind is the type of a value.
type Kind uint8

// The kinds of JSON.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

// String words the kind for a message.
func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "text", "a list", "an object"}[k]
}

// Value is a JSON value that knows where it was written. The zero Value is an absent one.
type Value struct {
	File string
	// Line is that of a member's name, which is where people look for it.
	Line int
	// Name is a member's own key, and Key the path from the top, such as a.b[0].
	Name, Key string
	Kind      Kind
	// Text is a string's content, or how a number or boolean is spelled.
	Text string
	// Children are the items of a list or the members of an object, as they are ordered.
	Children []Value
}

// Get follows a path of keys.
func (v Value) Get(path ...string) (Value, bool) {
	for _, name := range path {
		i := slices.IndexFunc(v.Children, func(child Value) bool { return child.Name == name })
		if i < 0 {
			return Value{}, false
		}
		v = v.Children[i]
	}
	return v, true
}

// OneOrMany returns the items of a list, or else the value itself.
func (v Value) OneOrMany() []Value {
	if v.Kind == List {
		return v.Children
	}
	return []Value{v}
}

// IsNote recognises a comment written as a key, as people do in plain JSON. Only such a key may repeat.
func (v Value) IsNote() bool {
	return v.Kind == String && (strings.HasPrefix(v.Name, "//") || strings.IndexAny(v.Name, "_$") == 0)
}

// Mistake quotes keys but never a value, which may be a secret.
type Mistake struct {
	Line              int
	Key, Message, Fix string
	// Lost means that the value at Key could not be read.
	Lost bool
}

// Source is a text to read.
type Source struct {
	File, Text string
	// Key is the path of the top value, if it is part of a larger whole.
	Key string
	// Example is what to suggest if the text holds nothing.
	Example string
}

type parser struct {
	Source
	lineStarts []int
	mistakes   []Mistake
}

// Parse returns nil after a syntax error. After other mistakes it returns what it could read.
func Parse(source Source) (*Value, []Mistake) {
	source.Text += "\n" // A line comment needs a line end, even on the last line.
	p := parser{Source: source}
	offset := 0
	for line := range strings.Lines(p.Text) {
		p.lineStarts = append(p.lineStarts, offset)
		offset += len(line)
	}
	if offset := tooDeep(p.Text); offset >= 0 {
		return nil, []Mistake{{p.line(offset), p.Key, fmt.Sprintf("the JSON nests more than %d levels deep", MaxDepth), "Look for brackets that are never closed.", true}}
	}
	parsed, err := hujson.Parse([]byte(p.Text))
	if err != nil {
		offset, d := p.diagnose(err)
		return nil, []Mistake{{p.line(offset), p.Key, "invalid JSON: " + d.message, d.fix, true}}
	}
	top := p.convert(p.Key, parsed, parsed.StartOffset)
	return &top, p.mistakes
}

// Unmarshal is json.Unmarshal for a text that Parse accepts.
func Unmarshal(text string, into any) error {
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return err
	}
	return json.Unmarshal(standard, into)
}

func (p *parser) line(offset int) int {
	line, _ := slices.BinarySearch(p.lineStarts, offset+1)
	return line
}

func (p *parser) convert(key string, parsed hujson.Value, offset int) Value {
	v := Value{File: p.File, Line: p.line(offset), Key: key}
	switch given := parsed.Value.(type) {
	case *hujson.Object:
		if v.Kind = Object; p.fits(v, len(given.Members)) {
			v.Children = p.convertMembers(key, given.Members)
		}
	case *hujson.Array:
		if v.Kind = List; p.fits(v, len(given.Elements)) {
			for i, item := range given.Elements {
				v.Children = append(v.Children, p.convert(key+"["+strconv.Itoa(i)+"]", item, item.StartOffset))
			}
		}
	case hujson.Literal:
		if v.Kind = literalKind(given); v.Kind != Null {
			v.Text = given.String()
		}
	}
	return v
}

func literalKind(literal hujson.Literal) Kind {
	switch literal.Kind() {
	case '"':
		return String
	case '0':
		return Number
	case 't', 'f':
		return Bool
	}
	return Null
}

func (p *parser) fits(v Value, entries int) bool {
	if entries > MaxItems {
		p.mistakes = append(p.mistakes, Mistake{v.Line, v.Key, fmt.Sprintf("there are %d entries", entries), fmt.Sprintf("Keep at most %d.", MaxItems), true})
	}
	return entries <= MaxItems
}

func (p *parser) convertMembers(parent string, given []hujson.ObjectMember) []Value {
	members := make([]Value, 0, len(given))
	lines := make(map[string]int, len(given))
	for _, m := range given {
		name := m.Name.Value.(hujson.Literal).String()
		if len(name) > maxKeyBytes {
			p.mistakes = append(p.mistakes, Mistake{
				Line: p.line(m.Name.StartOffset), Key: parent,
				Message: fmt.Sprintf("a key is longer than %d bytes", maxKeyBytes), Fix: "Look for a value written where its key should be.",
			})
			continue
		}
		key := name
		if parent != "" {
			key = parent + "." + name
		}
		member := p.convert(key, m.Value, m.Name.StartOffset)
		member.Name = name
		if first, repeated := lines[name]; repeated && !member.IsNote() {
			p.repeats(member, first)
			continue
		}
		lines[name], members = member.Line, append(members, member)
	}
	return members
}

func (p *parser) repeats(member Value, firstLine int) {
	message := "this key is written twice"
	if firstLine != member.Line {
		message = fmt.Sprintf("this key is already written on line %d", firstLine)
	}
	p.mistakes = append(p.mistakes, Mistake{Line: member.Line, Key: member.Key, Message: message, Fix: "Merge the two, or remove one."})
}
