package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
)

type kind jsonc.Kind

const (
	kindNull   = kind(jsonc.Null)
	kindBool   = kind(jsonc.Bool)
	kindNumber = kind(jsonc.Number)
	kindString = kind(jsonc.String)
	kindList   = kind(jsonc.List)
	kindObject = kind(jsonc.Object)
	// kindAny is for fields only.
	kindAny = kindObject + 1
)

func (k kind) String() string {
	if k == kindAny {
		return "anything"
	}
	return jsonc.Kind(k).String()
}

// node is a JSON value that remembers where it was written. The file, variables and front matter all become
// nodes, so one decoder checks them.
type node struct {
	at   origin
	kind kind
	// text is a string's content, or how a number or boolean is spelled.
	text    string
	items   []*node
	members []member
}

type member struct {
	name  string
	value *node
}

// get follows a path of keys. It returns nil if n is nil or has no such path.
func (n *node) get(path ...string) *node {
	for _, name := range path {
		if n == nil {
			return nil
		}
		i := n.find(name)
		if i < 0 {
			return nil
		}
		n = n.members[i].value
	}
	return n
}

func (n *node) find(name string) int {
	return slices.IndexFunc(n.members, func(m member) bool { return m.name == name })
}

// set puts value at a path of keys, making objects on the way. It leaves a value of another kind alone, for
// the decoder to report.
func (n *node) set(value *node, path ...string) {
	if n.kind != kindObject {
		return
	}
	i := n.find(path[0])
	if i < 0 {
		i = len(n.members)
		n.members = append(n.members, member{path[0], &node{at: value.at, kind: kindObject}})
	}
	if len(path) == 1 {
		n.members[i].value = value
		return
	}
	n.members[i].value.set(value, path[1:]...)
}

// take removes a member and returns it, or nil.
func (n *node) take(name string) *node {
	value := n.get(name)
	if value != nil {
		i := n.find(name)
		n.members = slices.Delete(n.members, i, i+1)
	}
	return value
}

func (n *node) textOrEmpty() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) isBlank() bool { return n.kind == kindString && strings.TrimSpace(n.text) == "" }

// plain converts to the Go values that encoding/json would give.
func (n *node) plain() any {
	switch n.kind {
	case kindBool:
		return n.text == "true"
	case kindNumber:
		if number, err := strconv.ParseFloat(n.text, 64); err == nil {
			return number
		}
		return n.text
	case kindString:
		return n.text
	case kindList:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.plain()
		}
		return items
	case kindObject:
		members := make(map[string]any, len(n.members))
		for _, m := range n.members {
			members[m.name] = m.value.plain()
		}
		return members
	}
	return nil
}

// fromText reads untyped text as the kind that f wants. Text that is not of that kind stays a string, for the
// decoder to report.
func fromText(f *field, text string, at origin) *node {
	n := &node{at: at, kind: kindString, text: text}
	switch {
	case f.kind == kindBool || f.is("switch"):
		switch strings.ToLower(text) {
		case "true", "1", "yes", "on":
			n.kind, n.text = kindBool, "true"
		case "false", "0", "no", "off":
			n.kind, n.text = kindBool, "false"
		}
	case f.kind == kindNumber && isNumber(text):
		n.kind = kindNumber
	case f.kind == kindList:
		n.kind = kindList
		for _, item := range splitList(text) {
			n.items = append(n.items, fromText(f.elem, item, at))
		}
	}
	return n
}

func isNumber(text string) bool {
	whole, fraction, cut := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return onlyDigits(whole) && (!cut || onlyDigits(fraction))
}
