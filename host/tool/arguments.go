package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// decodeArguments validates arguments and decodes them into target. It returns the quoted paths of the members that it skipped as unknown.
// Names match exactly, unlike in encoding/json, so that "Command" cannot bypass a permission rule that read "command".
func decodeArguments(arguments json.RawMessage, validator *jsonschema.Resolved, target any) (unknownNames []string, err error) {
	var members map[string]json.RawMessage
	if len(bytes.TrimSpace(arguments)) > 0 && json.Unmarshal(arguments, &members) != nil {
		return nil, errors.New("the arguments must be a JSON object")
	}
	var pruner argumentPruner
	if arguments, err = pruner.pruneObject(members, validator.Schema(), ""); err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal(arguments, &value); err != nil {
		return nil, err
	}
	if err := validator.Validate(value); err != nil {
		return nil, err
	}
	return pruner.unknownNames, json.Unmarshal(arguments, target)
}

// argumentPruner removes unknown members and placeholders from arguments, at every depth.
type argumentPruner struct{ unknownNames []string }

func (p *argumentPruner) pruneObject(members map[string]json.RawMessage, schema *jsonschema.Schema, prefix string) (_ json.RawMessage, err error) {
	retained := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value, property := members[name], schema.Properties[name]
		switch {
		case property == nil && isStruct(schema):
			if string(value) != "null" {
				p.unknownNames = append(p.unknownNames, strconv.Quote(prefix+name))
			}
		case property == nil:
			retained[name] = value
		case !isPlaceholder(value, property, slices.Contains(schema.Required, name)):
			if retained[name], err = p.pruneValue(value, property, prefix+name); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range schema.Required {
		if retained[name] == nil {
			return nil, fmt.Errorf("%s is missing", prefix+name)
		}
	}
	return jsonutil.Marshal(retained)
}

// pruneValue returns a value of the wrong type unchanged, for the validator to reject.
func (p *argumentPruner) pruneValue(value json.RawMessage, schema *jsonschema.Schema, path string) (_ json.RawMessage, err error) {
	var members map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case isStruct(schema) && value[0] == '{' && json.Unmarshal(value, &members) == nil:
		return p.pruneObject(members, schema, path+".")
	case schema.Items != nil && value[0] == '[' && json.Unmarshal(value, &items) == nil:
		for index, item := range items {
			if items[index], err = p.pruneValue(item, schema.Items, fmt.Sprintf("%s[%d]", path, index)); err != nil {
				return nil, err
			}
		}
		return jsonutil.Marshal(items)
	case schema.Type == "string" && schema.Enum != nil:
		return value, checkEnum(value, schema.Enum, path)
	case schema.Type == "integer" || schema.Type == "boolean":
		// A turn coerces by the published schema, which lacks hidden arguments, and leaves 5.0, which encoding/json rejects.
		if literal := bytes.TrimSuffix(bytes.Trim(value, `"`), []byte(".0")); json.Valid(literal) {
			return literal, nil
		}
	}
	return value, nil
}

func checkEnum(value json.RawMessage, enum []any, path string) error {
	var text string
	if json.Unmarshal(value, &text) == nil && slices.Contains(enum, any(text)) {
		return nil
	}
	var names []string
	for _, name := range enum {
		names = append(names, fmt.Sprint(name))
	}
	return fmt.Errorf("%s must be one of %s", path, strings.Join(names, ", "))
}

// isStruct reports whether schema has additionalProperties:false.
func isStruct(schema *jsonschema.Schema) bool {
	return schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil
}

// isPlaceholder reports whether value is a null or an empty string that a model wrote for an omitted argument.
func isPlaceholder(value json.RawMessage, schema *jsonschema.Schema, isRequired bool) bool {
	isNullable := schema.Type == "" && schema.Items == nil
	switch string(value) {
	case "null":
		return !isRequired || !isNullable
	case `""`:
		return !isNullable && schema.Type != "string" || schema.Enum != nil && !slices.Contains(schema.Enum, "")
	}
	return false
}
