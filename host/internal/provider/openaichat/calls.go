package openaichat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// fragment is a piece of a tool call. Servers disagree on which of its fields they send, and when.
type fragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// arguments is JSON text, which some servers send as the object itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

type call struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

func (c *call) complete() bool {
	return bytes.HasSuffix(bytes.TrimSpace(c.arguments), []byte("}")) && json.Valid(c.arguments)
}

func (c *call) at(index *int) bool { return index != nil && c.index != nil && *index == *c.index }

// calls joins fragments into whole calls.
type calls []*call

func (cs *calls) add(f fragment) {
	name, text := f.Function.Name, string(f.Function.Arguments)
	if f.ID == "" && name == "" && text == "" && !transport.Present(f.Extra) {
		return
	}
	c := cs.owner(f)
	switch {
	case c == nil:
		c = &call{index: f.Index}
		*cs = append(*cs, c)
	case c.restartedBy(f):
		c = &call{index: f.Index, name: cmp.Or(name, c.name)}
		*cs = append(*cs, c)
	}
	c.id, c.name = cmp.Or(c.id, f.ID), cmp.Or(c.name, name)
	// Some servers open a call with {} and stream the real arguments after it.
	if string(c.arguments) == "{}" && strings.HasPrefix(text, "{") {
		c.arguments = nil
	}
	c.arguments = append(c.arguments, text...)
	if transport.Present(f.Extra) {
		c.extra = f.Extra
	}
}

// owner finds the call that a fragment belongs to, or nil if it opens one.
func (cs calls) owner(f fragment) *call {
	named := f.Function.Name != ""
	if f.ID != "" {
		if c := cs.latest(func(c *call) bool { return c.id == f.ID && c.at(f.Index) }); c != nil {
			return c
		}
		return cs.latest(func(c *call) bool {
			sameCall := c.id == f.ID && (!named || f.Index == nil || c.index == nil)
			lateID := c.id == "" && c.at(f.Index) && !named
			return sameCall || lateID
		})
	}
	if c := cs.latest(func(c *call) bool { return c.at(f.Index) }); c != nil || (named && f.Index != nil) {
		return c
	}
	return cs.latest(func(*call) bool { return true })
}

// restartedBy reports whether a fragment that points at this call is the start of another, or of a repeat.
func (c *call) restartedBy(f fragment) bool {
	name, text := f.Function.Name, string(f.Function.Arguments)
	if name != "" && c.name != "" && name != c.name {
		return true
	}
	opensWithID := f.ID != "" && (name != "" || strings.HasPrefix(text, "{"))
	return (opensWithID || (name != "" && text != "")) && string(c.arguments) != "{}" && c.complete()
}

func (cs calls) latest(match func(*call) bool) *call {
	for _, c := range slices.Backward(cs) {
		if match(c) {
			return c
		}
	}
	return nil
}
