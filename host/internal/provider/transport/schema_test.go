package transport

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNormaliseProperty(t *testing.T) {
	// An empty result means the one before it.
	for _, c := range []struct{ written, full, plain string }{
		{`{"type":"string","description":"d","enum":["a"]}`, "", ""},
		{`{"type":"array"}`, `{"type":"array","items":{}}`, `{"type":"array","items":{"type":"string"}}`},
		{`{"type":"object"}`, `{"type":"object","properties":{}}`, ""},
		{`{"type":"string","required":["a"],"minimum":1,"items":{}}`, `{"type":"string"}`, ""},
		{`{"type":["integer","null"],"maximum":5,"default":1}`, "", `{"type":"integer","maximum":5}`},
		{`{"type":"integer","enum":[1,2]}`, "", `{"type":"integer"}`},
		{`{"$ref":"#/$defs/a~1b","description":"d"}`, `{"type":"boolean","description":"d"}`, ""},
		{`{"$ref":"#"}`, `{"type":"object","properties":{}}`, ""},
		{`{"$ref":"other.json"}`, `{}`, `{"type":"string"}`},
		{`{"anyOf":[{"type":"null"},{"$ref":"#/$defs/a~1b"}]}`, `{"anyOf":[{"type":"null"},{"type":"boolean"}]}`, `{"type":"boolean"}`},
		{
			`{"allOf":[{"properties":{"z":{"type":"string"}},"required":["z"]},{"properties":{"$ref":{"type":"string"}},"required":["$ref","gone"]}]}`,
			`{"type":"object","properties":{"z":{"type":"string"},"$ref":{"type":"string"}},"required":["z","$ref"]}`, "",
		},
	} {
		want := c.written
		for i, stated := range []string{c.full, c.plain} {
			if stated != "" {
				want = stated
			}
			got := normalise(json.RawMessage(`{"$defs":{"a/b":{"type":"boolean"}},"properties":{"p":`+c.written+`}}`), i == 1)
			if string(got) != `{"type":"object","properties":{"p":`+want+`}}` {
				t.Errorf("%s (plain: %t): got %s, want the property %s", c.written, i == 1, got, want)
			}
		}
	}
}

func TestNormaliseBoundsReferencesThatMultiply(t *testing.T) {
	var defs []string
	for i := range 40 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1))
	}
	got := normalise(json.RawMessage(`{"$ref":"#/$defs/d0","$defs":{`+strings.Join(defs, ",")+`}}`), false)
	if len(got) > 2*maxInlinedBytes || !json.Valid(got) {
		t.Errorf("got %d bytes, valid: %t", len(got), json.Valid(got))
	}
}

func anySchema(depth int) *rapid.Generator[any] {
	leaf := rapid.SampledFrom([]any{"object", "array", "null", "#", "#/properties", "#/items", 1, true, nil})
	if depth == 0 {
		return leaf
	}
	keys := rapid.SampledFrom([]string{"type", "properties", "items", "$ref", "anyOf", "allOf", "required", "enum", "additionalProperties"})
	inner := anySchema(depth - 1)
	return rapid.OneOf(rapid.MapOfN(keys, inner, 1, 4).AsAny(), rapid.SliceOfN(inner, 0, 2).AsAny(), leaf)
}

func TestNormaliseMakesAnObjectOfAnything(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		written, err := json.Marshal(anySchema(5).Draw(t, "schema"))
		if err != nil {
			t.Fatal(err)
		}
		got := normalise(written, rapid.Bool().Draw(t, "plain"))
		if !json.Valid(got) || !strings.HasPrefix(string(got), `{"type":"object","properties":{`) {
			t.Fatalf("%s became %s", written, got)
		}
	})
}
