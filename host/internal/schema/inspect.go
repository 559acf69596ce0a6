package schema

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
)

// maxChecks bounds the schemas that apply to one value. A few lines of references can double that number sixty times,
// and a check that has begun cannot be cancelled.
const maxChecks = 10_000

// inspector finds what the validator would let through, and no answer could satisfy or would ever be checked against.
type inspector struct {
	top jsonc.Value
	// checks holds the count for each reference that has been followed, and zero for one that is being followed.
	checks map[string]int
}

func inspect(top jsonc.Value) error {
	return (&inspector{top, map[string]int{}}).walk(top)
}

func (in *inspector) walk(schema jsonc.Value) error {
	if _, err := in.count(schema); err != nil {
		return err
	}
	for _, keyword := range schema.Children {
		var inner []jsonc.Value
		switch keyword.Name {
		case "type":
			if err := checkTypes(keyword); err != nil {
				return err
			}
		case "$defs", "definitions", "properties", "patternProperties":
			inner = keyword.Children
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties", "propertyNames":
			inner = keyword.OneOrMany()
		default:
			inner = alongside(keyword)
		}
		for _, one := range inner {
			if err := in.walk(one); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkTypes(keyword jsonc.Value) error {
	known := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, one := range keyword.OneOrMany() {
		if !slices.Contains(known, one.Text) {
			return fmt.Errorf("line %d: %.50q is not a type; use %s", one.Line, one.Text, strings.Join(known, ", "))
		}
	}
	return nil
}

// alongside returns the schemas that a keyword applies to the same value.
func alongside(keyword jsonc.Value) []jsonc.Value {
	switch keyword.Name {
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
		return keyword.OneOrMany()
	case "dependentSchemas", "dependencies":
		return keyword.Children
	}
	return nil
}

// count returns the number of schemas that one value is checked against.
func (in *inspector) count(schema jsonc.Value) (int, error) {
	total := 1
	for _, keyword := range schema.Children {
		for _, one := range alongside(keyword) {
			n, err := in.count(one)
			if err != nil {
				return 0, err
			}
			total += n
		}
		if keyword.Name == "$ref" {
			n, err := in.follow(keyword)
			if err != nil {
				return 0, err
			}
			total += n
		}
	}
	if total > maxChecks {
		return 0, fmt.Errorf("line %d: one value would be checked against over %d schemas; use fewer nested references", schema.Line, maxChecks)
	}
	return total, nil
}

func (in *inspector) follow(ref jsonc.Value) (n int, err error) {
	n, seen := in.checks[ref.Text]
	if seen && n == 0 {
		return 0, fmt.Errorf("line %d: the $ref %.100q leads back to itself; put it under properties or items", ref.Line, ref.Text)
	}
	if !seen {
		in.checks[ref.Text] = 0
		n, err = in.count(in.target(ref.Text))
		in.checks[ref.Text] = n
	}
	return n, err
}

// target is empty for a reference that is not a pointer into the schema. The validator resolves or refuses those.
func (in *inspector) target(ref string) jsonc.Value {
	address, err := url.Parse(ref)
	if err != nil || (ref != "#" && !strings.HasPrefix(ref, "#/")) {
		return jsonc.Value{}
	}
	at := in.top
	for _, step := range strings.Split(address.Fragment, "/")[1:] {
		if i, err := strconv.Atoi(step); err == nil && at.Kind == jsonc.List && i >= 0 && i < len(at.Children) {
			at = at.Children[i]
		} else {
			at, _ = at.Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	return at
}
