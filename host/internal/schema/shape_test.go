package schema

import (
	"fmt"
	"strings"
	"testing"
)

func doubling(levels int) string {
	var defs strings.Builder
	for i := range levels {
		fmt.Fprintf(&defs, `"d%d": {"anyOf": [{"$ref": "#/$defs/d%[2]d"}, {"$ref": "#/$defs/d%[2]d"}]},`, i, i+1)
	}
	return fmt.Sprintf(`{"properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": {%s "d%d": {}}}`, defs.String(), levels)
}

func TestCompileSaysWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ schema, want string }{
		{"", "line 1"},
		{"{\n\"type\" \"object\"}", "line 2"},
		{`[]`, "not an object"},
		{"{\"properties\": {\n\"a\": {\"type\": \"str\"}}}", `line 2: "str" is not a type`},
		{`{"required": true}`, `"required" has a JSON bool`},
		{`{"properties": {"a": null}}`, "/properties/a"},
		{`{"pattern": "(?=a)"}`, "pattern"},
		{`{"$ref": "other.json"}`, "cannot leave the schema"},
		{`{"$ref": "#/$defs/gone"}`, "gone"},
		{`{"anyOf": [{"$ref": "#"}]}`, "leads back to itself"},
		{`{"$schema": "http://json-schema.org/draft-04/schema#"}`, "only draft-07 and 2020-12"},
		{`{"title": "` + strings.Repeat("x", MaxBytes) + `"}`, "the limit is 65536"},
		{strings.Repeat(`{"not":`, 40) + "{}" + strings.Repeat("}", 40), "levels deep"},
		{doubling(60), "fewer nested references"},
	} {
		if _, err := Compile(c.schema); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %v, want %q", c.schema, err, c.want)
		}
	}
}

func TestFit(t *testing.T) {
	schema, err := Compile(`{ // a tree, whose keys are also keywords
		"$schema": "https://json-schema.org/draft-07/schema",
		"type": "object", "required": ["type"],
		"properties": {"type": {"type": "string"}, "$ref": {"type": "integer"}, "items": {"type": "array", "items": {"$ref": "#"}}},
	}`)
	if err != nil {
		t.Fatal(err)
	}
	const block = "```json\n{\"type\": \"a\"}\n```\n"
	for _, c := range []struct{ reply, answer, problem string }{
		{reply: " {\"type\": \"<a>\",\n\"$ref\": 12345678901234567890}\n", answer: `{"type":"<a>","$ref":12345678901234567890}`},
		{reply: "Here:\r\n" + block + "Anything else?", answer: `{"type":"a"}`},
		{reply: "{\"type\": \"```\"}", answer: "{\"type\":\"```\"}"},
		{reply: block + "or\n" + block, problem: "not one JSON value"},
		{reply: `{"type": "a"} {"type": "b"}`, problem: "not one JSON value"},
		{reply: `{"type": "a", "items": [{"type": 1}]}`, problem: "at /properties/type: type: 1"},
		{reply: `["` + strings.Repeat("x", 1<<20) + `"]`, problem: `want "object"`},
	} {
		answer, problem := schema.Fit(c.reply)
		if answer != c.answer || !strings.Contains(problem, c.problem) || (problem == "") == (answer == "") || len(problem) > 2*maxProblemBytes {
			t.Errorf("%.60q: got %q, %.200q", c.reply, answer, problem)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(doubling(3), `{"a": 1}`)
	f.Add(`{"items": [{"$ref": "#/items/1"}, {"enum": [1]}], "$schema": "http://json-schema.org/draft-07/schema#"}`, "```\n[1]\n```")
	f.Fuzz(func(t *testing.T, text, reply string) {
		schema, err := Compile(text)
		if err != nil {
			return
		}
		// A resumed run compiles what was stored, and checks its answer again.
		stored, err := Compile(string(schema.JSON))
		if err != nil {
			t.Fatal(err)
		}
		if answer, problem := schema.Fit(reply); problem == "" {
			if again, _ := stored.Fit(answer); again != answer {
				t.Fatalf("%q became %q", answer, again)
			}
		}
	})
}
