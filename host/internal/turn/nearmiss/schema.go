package nearmiss

import (
	"slices"
	"strings"
)

// maxSchemaNodes bounds the alternatives and references that are expanded for one value, which ends reference cycles.
const maxSchemaNodes = 64

// schema is the union of the JSON Schema nodes that apply to one value.
type schema struct {
	root  any
	nodes []map[string]any
	// unconstrained is set if some alternative accepts a value of any type.
	unconstrained bool
}

// newSchema expands the $ref, anyOf, oneOf and allOf of each node.
func newSchema(root any, pending ...any) schema {
	result := schema{root: root, unconstrained: len(pending) == 0}
	for ; len(pending) > 0; pending = pending[1:] {
		node, isObject := pending[0].(map[string]any)
		if !isObject || len(result.nodes) == maxSchemaNodes {
			result.unconstrained = true
			continue
		}
		result.nodes = append(result.nodes, node)
		children := slices.Concat(getList(node["anyOf"]), getList(node["oneOf"]), getList(node["allOf"]))
		if reference, ok := node["$ref"].(string); ok {
			children = append(children, resolveReference(root, reference))
		}
		if len(children) == 0 && node["type"] == nil && node["properties"] == nil && !hasNumericEnum(node) {
			result.unconstrained = true
		}
		pending = append(pending, children...)
	}
	return result
}

// resolveReference returns nil unless reference is a JSON pointer into root.
func resolveReference(root any, reference string) any {
	segments := strings.Split(reference, "/")
	if segments[0] != "#" {
		return nil
	}
	node := root
	for _, segment := range segments[1:] {
		object, _ := node.(map[string]any)
		node = object[segment]
	}
	return node
}

// getList returns the elements of an array, or a scalar as its only element.
func getList(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// hasValue reports whether keyword is, or lists, value in some node.
func (s schema) hasValue(keyword, value string) bool {
	return slices.ContainsFunc(s.nodes, func(node map[string]any) bool { return slices.Contains(getList(node[keyword]), any(value)) })
}

func (s schema) acceptsType(name string) bool {
	return s.unconstrained || s.hasValue("type", name) || name == "number" && slices.ContainsFunc(s.nodes, hasNumericEnum)
}

// hasNumericEnum reports whether node has no type and enumerates only numbers.
func hasNumericEnum(node map[string]any) bool {
	values := getList(node["enum"])
	return node["type"] == nil && len(values) > 0 && !slices.ContainsFunc(values, func(value any) bool {
		_, isNumber := value.(float64)
		return !isNumber
	})
}

// acceptsExtraProperties reports whether the schema declares that names outside its properties are meaningful.
func (s schema) acceptsExtraProperties() bool {
	return slices.ContainsFunc(s.nodes, func(node map[string]any) bool {
		return (node["additionalProperties"] != nil && node["additionalProperties"] != false) || node["patternProperties"] != nil
	})
}

// getProperties returns the nodes of each declared property.
func (s schema) getProperties() map[string][]any {
	result := map[string][]any{}
	for _, node := range s.nodes {
		properties, _ := node["properties"].(map[string]any)
		for name, property := range properties {
			result[name] = append(result[name], property)
		}
	}
	return result
}

func (s schema) getItemSchema() schema {
	var items []any
	for _, node := range s.nodes {
		if item := node["items"]; item != nil {
			items = append(items, item)
		}
	}
	return newSchema(s.root, items...)
}

// getEnumValues returns nil unless every string alternative is an enumeration.
func (s schema) getEnumValues() []string {
	var values []string
	for _, node := range s.nodes {
		if node["enum"] == nil && slices.Contains(getList(node["type"]), "string") {
			return nil
		}
		for _, value := range getList(node["enum"]) {
			if text, isString := value.(string); isString {
				values = append(values, text)
			}
		}
	}
	return values
}
