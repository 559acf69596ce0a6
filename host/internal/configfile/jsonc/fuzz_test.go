package jsonc

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.5e3, true, null,], /* [ */ "b": {"c": "\u00e9\n\""}} // end`, `{"a": 1 "a": 2}`, `{“a”: 'b'}`, "/* open", strings.Repeat("[", 40),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) { // textfile has decoded it
			return
		}
		top, mistakes := Parse(Source{Text: text, Example: "{}"})
		for _, m := range mistakes {
			if m.Line < 1 || m.Line > strings.Count(text, "\n")+1 || m.Message == "" || m.Fix == "" {
				t.Fatalf("%+v does not help", m)
			}
		}
		if len(mistakes) > 0 {
			if top == nil && json.Valid([]byte(text)) && !strings.Contains(mistakes[0].Message, "levels deep") {
				t.Fatalf("plain JSON is refused: %+v", mistakes)
			}
			return
		}
		var raw json.RawMessage
		if err := Unmarshal(text, &raw); err != nil {
			t.Fatal(err)
		}
		compare(t, *top, raw, 0)
	})
}

// compare holds a value against what the standard library reads.
func compare(t *testing.T, v Value, raw json.RawMessage, depth int) {
	var text string
	var items []json.RawMessage
	var members map[string]json.RawMessage
	same := depth <= MaxDepth
	switch v.Kind {
	case Null:
		same = same && string(raw) == "null"
	case Bool, Number:
		same = same && string(raw) == v.Text
	case String:
		same = same && json.Unmarshal(raw, &text) == nil && text == v.Text
	case List:
		same = same && json.Unmarshal(raw, &items) == nil && len(items) == len(v.Children)
	case Object:
		same = same && json.Unmarshal(raw, &members) == nil && len(members) <= len(v.Children)
	}
	if !same {
		t.Fatalf("%s at depth %d reads %+v", raw, depth, v)
	}
	children := map[string]Value{}
	for i, child := range v.Children {
		if v.Kind == List {
			compare(t, child, items[i], depth+1)
		} else {
			children[child.Name] = child
		}
	}
	for name, child := range children {
		compare(t, child, members[name], depth+1)
	}
}
