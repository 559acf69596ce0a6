package nearmiss

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const (
	// maxDepth bounds the nesting that is resolved. Deeper values are passed on unchanged.
	maxDepth = 8
	// maxRenamedMembers is the largest object whose member names are resolved.
	maxRenamedMembers = 64
)

// wrapperNames are members in which models nest the whole arguments object.
var wrapperNames = []string{"arguments", "args", "parameters", "params", "input", "properties", "kwargs"}

// integerPattern captures the digits of an integer, so that none is lost to a float64.
var integerPattern = regexp.MustCompile(`^(-?(?:0|[1-9][0-9]*))(?:\.0+)?$`)

// singleQuotedListPattern matches a Python list of strings that contain no quote or escape.
var singleQuotedListPattern = regexp.MustCompile(`^\[\s*'[^'"\\]*'(?:\s*,\s*'[^'"\\]*')*\s*\]$`)

// numberListPattern matches comma-separated numbers. It requires a space after each comma, since 1,500 may be one number.
var numberListPattern = regexp.MustCompile(`^-?[0-9.]+(?:, +-?[0-9.]+)+$`)

// ResolveArguments returns arguments with the names and types that argumentSchema declares.
// Member order and the text of numbers are preserved.
func ResolveArguments(arguments, argumentSchema []byte) []byte {
	var root any
	if json.Unmarshal(argumentSchema, &root) != nil {
		return arguments
	}
	rootSchema := newSchema(root, root)
	resolved := resolveObject(unwrapArguments(arguments, rootSchema), rootSchema, 0)
	original := jsontext.Value(arguments).Clone()
	if original.Compact() != nil || resolved.Compact() != nil || bytes.Equal(original, resolved) {
		return arguments
	}
	return resolved
}

// unwrapArguments returns the inner object of a call such as {"arguments": {...}}, and otherwise a copy of arguments.
func unwrapArguments(arguments jsontext.Value, rootSchema schema) jsontext.Value {
	members := parseMembers(arguments)
	properties := rootSchema.getProperties()
	if len(members) == 1 && len(properties) > 0 && properties[members[0].Name] == nil && slices.Contains(wrapperNames, members[0].Name) {
		if inner := coerceValue(members[0].Value, rootSchema); inner.Kind() == '{' && !rootSchema.acceptsExtraProperties() {
			return inner
		}
	}
	return arguments.Clone()
}

func resolveValue(value jsontext.Value, valueSchema schema, depth int) jsontext.Value {
	if depth > maxDepth {
		return value
	}
	value = coerceValue(value, valueSchema)
	switch value.Kind() {
	case '{':
		return resolveObject(value, valueSchema, depth)
	case '[':
		var items []jsontext.Value
		if json.Unmarshal(value, &items) != nil {
			return value
		}
		itemSchema := valueSchema.getItemSchema()
		for index, item := range items {
			items[index] = resolveValue(item, itemSchema, depth+1)
		}
		if encoded, err := json.Marshal(items, jsontext.PreserveRawStrings(true)); err == nil {
			return encoded
		}
	}
	return value
}

func resolveObject(object jsontext.Value, objectSchema schema, depth int) jsontext.Value {
	properties := objectSchema.getProperties()
	members := parseMembers(object)
	if len(properties) == 0 || len(members) == 0 {
		return object
	}
	isOmitted := func(current jsonutil.Member) bool {
		return isPlaceholder(current.Value, newSchema(objectSchema.root, properties[current.Name]...)) && !objectSchema.hasValue("required", current.Name)
	}
	members = slices.DeleteFunc(members, isOmitted)
	renameMembers(members, properties, objectSchema)
	members = slices.DeleteFunc(members, isOmitted)
	for index, current := range members {
		members[index].Value = resolveValue(current.Value, newSchema(objectSchema.root, properties[current.Name]...), depth+1)
	}
	return jsonutil.EncodeObject(members)
}

// renameMembers gives each undeclared member the name of the absent property that it denotes, unless another member denotes it too.
func renameMembers(members []jsonutil.Member, properties map[string][]any, objectSchema schema) {
	if len(members) > maxRenamedMembers {
		return
	}
	names := slices.Collect(maps.Keys(properties))
	requiredNames := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !objectSchema.hasValue("required", name) })
	claims := map[string][]int{}
	for index, current := range members {
		if properties[current.Name] != nil {
			claims[current.Name] = append(claims[current.Name], index)
			continue
		}
		candidates := names
		match := resolvePropertyName(current.Name, candidates)
		if match < 0 { // Of several readings, only the one that supplies a required property makes the call valid.
			candidates = requiredNames
			match = resolvePropertyName(current.Name, candidates)
		}
		if match >= 0 && (!objectSchema.acceptsExtraProperties() || slices.Contains(requiredNames, candidates[match])) {
			claims[candidates[match]] = append(claims[candidates[match]], index)
		}
	}
	for name, indexes := range claims {
		if len(indexes) == 1 {
			members[indexes[0]].Name = name
		}
	}
}

// parseMembers returns nil unless object is a JSON object with valid text and distinct names.
func parseMembers(object jsontext.Value) []jsonutil.Member {
	members, _ := jsonutil.ParseObject(object, jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))
	return members
}

// isPlaceholder reports whether value is a null or an empty string that stands for an omitted argument.
func isPlaceholder(value jsontext.Value, valueSchema schema) bool {
	if value.Kind() == 'n' {
		return !valueSchema.acceptsType("null") && !slices.ContainsFunc(valueSchema.nodes, func(node map[string]any) bool { return node["nullable"] == true })
	}
	return string(value) == `""` && !valueSchema.acceptsType("string")
}

// coerceValue converts a value whose type valueSchema does not accept, if no information is lost.
func coerceValue(value jsontext.Value, valueSchema schema) jsontext.Value {
	if value.Kind() == '"' {
		return coerceString(value, valueSchema)
	}
	switch kind := value.Kind(); {
	case kind == 'n' || kind == '[' || acceptsValue(valueSchema, value):
		return value
	case kind != '{' && valueSchema.acceptsType("string"):
		return slices.Concat([]byte{'"'}, value, []byte{'"'})
	case valueSchema.acceptsType("array"):
		return wrapInArray(value)
	}
	return value
}

func coerceString(value jsontext.Value, valueSchema schema) jsontext.Value {
	enumValues := valueSchema.getEnumValues()
	acceptsString := valueSchema.acceptsType("string")
	var text string
	if (acceptsString && enumValues == nil) || json.Unmarshal(value, &text) != nil {
		return value
	}
	trimmed := strings.TrimSpace(text)
	if acceptsString {
		index := findUnique(enumValues,
			func(candidate string) bool { return candidate == text },
			func(candidate string) bool { return strings.EqualFold(candidate, trimmed) },
		)
		if index >= 0 {
			value, _ = jsontext.AppendQuote(nil, enumValues[index]) // The schema's parser has validated the text.
		}
		return value
	}
	if strings.EqualFold(trimmed, "true") || strings.EqualFold(trimmed, "false") {
		trimmed = strings.ToLower(trimmed)
	}
	if singleQuotedListPattern.MatchString(trimmed) {
		trimmed = strings.ReplaceAll(trimmed, "'", `"`)
	}
	if numberListPattern.MatchString(trimmed) && !valueSchema.getItemSchema().acceptsType("string") {
		trimmed = "[" + trimmed + "]"
	}
	parsed := jsontext.Value(integerPattern.ReplaceAllString(trimmed, "$1"))
	if parsed.Compact(jsontext.AllowDuplicateNames(false)) == nil && acceptsValue(valueSchema, parsed) {
		return parsed
	}
	// A string with a separator could be one item or several.
	if valueSchema.acceptsType("array") && text != "" && !strings.ContainsAny(text, "[{, \t\n") {
		return wrapInArray(value)
	}
	return value
}

func acceptsValue(valueSchema schema, value jsontext.Value) bool {
	switch value.Kind() {
	case '0':
		return valueSchema.acceptsType("number") || (valueSchema.acceptsType("integer") && integerPattern.Match(value))
	case 't', 'f':
		return valueSchema.acceptsType("boolean")
	case '[':
		return valueSchema.acceptsType("array")
	case '{':
		return valueSchema.acceptsType("object") || len(valueSchema.getProperties()) > 0
	case 'n':
		return valueSchema.acceptsType("null")
	}
	return valueSchema.acceptsType("string")
}

func wrapInArray(value jsontext.Value) jsontext.Value {
	return slices.Concat([]byte{'['}, value, []byte{']'})
}
