package transport

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const (
	maxSchemaBytes = 1 << 20
	maxSchemaDepth = 24
	// maxInlinedBytes stops references that multiply.
	maxInlinedBytes  = 64 << 10
	maxCachedSchemas = 1024
)

// schemaCache spares each turn the work of normalising the same tools.
type schemaCache struct {
	mu          sync.Mutex
	full, plain map[string]json.RawMessage
}

func (c *schemaCache) normalised(schema json.RawMessage, plain bool) json.RawMessage {
	c.mu.Lock()
	defer c.mu.Unlock()
	cache := &c.full
	if plain {
		cache = &c.plain
	}
	if known, ok := (*cache)[string(schema)]; ok {
		return known
	}
	if *cache == nil || len(*cache) >= maxCachedSchemas {
		*cache = map[string]json.RawMessage{}
	}
	result := normalise(schema, plain)
	(*cache)[string(schema)] = result
	return result
}

// normalise rewrites a tool's schema into one that servers accept: an object at the top, no references, and every
// keyword on a type that it applies to. A plain schema also has one type for each value and only the commonest keywords.
func normalise(schema json.RawMessage, plain bool) json.RawMessage {
	if len(schema) > maxSchemaBytes {
		schema = nil
	}
	n := normaliser{root: schema, plain: plain}
	top := n.expand(parseObject(schema), []string{"#"})
	// No provider takes alternatives at the top, so their properties are pooled.
	for _, key := range []string{"anyOf", "oneOf"} {
		for _, variant := range decode[[]json.RawMessage](top.schema.get(key)) {
			addProperties(&top.schema, n.expand(parseObject(variant), top.path).schema)
		}
	}
	top.schema.remove("anyOf", "oneOf", "enum", "const")
	top.schema.set("type", encode("object"))
	return jsonutil.EncodeObject(n.clean(top, 0))
}

type normaliser struct {
	root    json.RawMessage
	plain   bool
	inlined int
}

// node is a schema and the references that were followed to reach it.
type node struct {
	schema object
	path   []string
}

// expand inlines $ref and allOf.
func (n *normaliser) expand(schema object, path []string) node {
	ref := decode[string](schema.get("$ref"))
	parts := decode[[]json.RawMessage](schema.get("allOf"))
	schema.remove("$ref", "allOf")
	if ref != "" {
		target := n.resolve(ref)
		n.inlined += len(target)
		if slices.Contains(path, ref) || n.inlined > maxInlinedBytes {
			if kinds := typesOf(parseObject(target)); len(kinds) > 0 {
				schema.fill(object{{Name: "type", Value: encode(kinds[0])}})
			}
		} else {
			inner := n.expand(parseObject(target), append(slices.Clip(path), ref))
			schema.fill(inner.schema)
			path = inner.path
		}
	}
	reached := path
	for _, part := range parts {
		inner := n.expand(parseObject(part), path)
		addProperties(&schema, inner.schema)
		if required := slices.Concat(requiredOf(schema), requiredOf(inner.schema)); len(required) > 0 {
			schema.set("required", encode(required))
		}
		schema.fill(inner.schema)
		reached = slices.Concat(reached, inner.path[len(path):])
	}
	return node{schema, reached}
}

// resolve follows a pointer within the schema. Nothing is fetched.
func (n *normaliser) resolve(ref string) json.RawMessage {
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	at := n.root
	for _, step := range steps[1:] {
		at = parseObject(at).get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return at
}

func addProperties(to *object, from object) {
	if more := parseObject(from.get("properties")); len(more) > 0 {
		properties := parseObject(to.get("properties"))
		properties.fill(more)
		to.set("properties", jsonutil.EncodeObject(properties))
	}
}

func requiredOf(schema object) []string { return decode[[]string](schema.get("required")) }

func (n *normaliser) child(schema json.RawMessage, parent node, depth int) json.RawMessage {
	if depth >= maxSchemaDepth {
		schema = nil
	}
	return jsonutil.EncodeObject(n.clean(n.expand(parseObject(schema), parent.path), depth+1))
}

func (n *normaliser) clean(at node, depth int) object {
	if n.plain {
		at = n.firstVariant(at)
	}
	kinds := typesOf(at.schema)
	if n.plain {
		kinds = append(slices.DeleteFunc(kinds, func(k string) bool { return k == "null" }), "string")[:1]
	}
	var out object
	if len(kinds) == 1 {
		out.set("type", encode(kinds[0]))
	} else if len(kinds) > 1 {
		out.set("type", encode(kinds))
	}
	for _, m := range at.schema {
		if n.keeps(m, kinds) {
			out.set(m.Name, m.Value)
		}
	}
	if slices.Contains(kinds, "object") {
		n.cleanObject(&out, at, depth)
	}
	if slices.Contains(kinds, "array") {
		out.set("items", n.child(at.schema.get("items"), at, depth))
	}
	if variants := variantsOf(at.schema); len(variants) > 0 {
		for i, variant := range variants {
			variants[i] = n.child(variant, at, depth)
		}
		out.set("anyOf", encode(variants))
	}
	return out
}

func (n *normaliser) cleanObject(out *object, at node, depth int) {
	properties := parseObject(at.schema.get("properties"))
	for i, p := range properties {
		properties[i].Value = n.child(p.Value, at, depth)
	}
	out.set("properties", jsonutil.EncodeObject(properties))
	var required []string
	for _, name := range requiredOf(at.schema) {
		if properties.index(name) >= 0 && !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	if len(required) > 0 {
		out.set("required", encode(required))
	}
	switch extra := at.schema.get("additionalProperties"); {
	case n.plain || extra == nil:
	case isBoolean(extra):
		out.set("additionalProperties", extra)
	default:
		out.set("additionalProperties", n.child(extra, at, depth))
	}
}

// firstVariant narrows a choice of schemas to the first that is not null.
func (n *normaliser) firstVariant(at node) node {
	for _, variant := range variantsOf(at.schema) {
		chosen := n.expand(parseObject(variant), at.path)
		if !slices.Equal(typesOf(chosen.schema), []string{"null"}) {
			at.schema.fill(chosen.schema)
			at.path = chosen.path
			break
		}
	}
	at.schema.remove("anyOf", "oneOf")
	return at
}

func variantsOf(schema object) []json.RawMessage {
	return slices.Concat(decode[[]json.RawMessage](schema.get("anyOf")), decode[[]json.RawMessage](schema.get("oneOf")))
}

// keeps reports whether a keyword that holds no schema is well formed and applies to one of the kinds.
func (n *normaliser) keeps(m jsonutil.Member, kinds []string) bool {
	is := func(kind string) bool { return slices.Contains(kinds, kind) }
	isText, isNumber := m.Value[0] == '"', decode[*float64](m.Value) != nil
	switch m.Name {
	case "description":
		return isText
	case "enum":
		if n.plain {
			return is("string") && len(decode[[]string](m.Value)) > 0 && !slices.Contains(decode[[]string](m.Value), "")
		}
		return len(decode[[]json.RawMessage](m.Value)) > 0
	case "minimum", "maximum":
		return isNumber && (is("number") || is("integer"))
	case "minItems", "maxItems":
		return isNumber && is("array")
	case "default", "const":
		return !n.plain
	case "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return !n.plain && isNumber && (is("number") || is("integer"))
	case "minLength", "maxLength":
		return !n.plain && isNumber && is("string")
	case "pattern", "format":
		return !n.plain && isText && is("string")
	}
	return false
}

func isBoolean(value json.RawMessage) bool {
	return string(value) == "true" || string(value) == "false"
}

// typesOf returns a schema's valid types, or the one that its keywords imply.
func typesOf(schema object) []string {
	stated := append(decode[[]string](schema.get("type")), decode[string](schema.get("type")))
	var kinds []string
	for _, kind := range stated {
		kind = strings.ToLower(kind)
		if slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, kind) && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	switch {
	case len(kinds) > 0:
		return kinds
	case schema.get("properties") != nil:
		return []string{"object"}
	case schema.get("items") != nil:
		return []string{"array"}
	case len(decode[[]string](schema.get("enum"))) > 0:
		return []string{"string"}
	}
	return nil
}
