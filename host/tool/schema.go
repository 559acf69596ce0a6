package tool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// SchemaFor returns the JSON Schema of a type, which cannot contain itself. A struct takes no unknown key, and its fields have these tags:
//
//	json:"name"            its name; with omitempty or omitzero it may be left out
//	jsonschema:"..."       what the model is told about it
//	enum:"red,green,blue"  the values of a string, or of a list of strings
//	arg:"unsigned"         an int that has to be in [0, math.MaxInt32]
func SchemaFor[T any]() (json.RawMessage, error) {
	schema, err := inferSchema[T](false)
	if err != nil {
		return nil, err
	}
	return json.Marshal(schema)
}

// inferSchema returns the schema of T. With isCompact it omits what a model need not be sent:
// hidden properties, additionalProperties:false, the bounds of unsigned, and null as an alternative to an array.
func inferSchema[T any](isCompact bool) (*jsonschema.Schema, error) {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[json.RawMessage](): {},
	}})
	if err != nil {
		return nil, err
	}
	return schema, applyTags(reflect.TypeFor[T](), schema, "", isCompact)
}

// applyTags walks valueType and its schema together. tag is that of the field that contains them.
func applyTags(valueType reflect.Type, schema *jsonschema.Schema, tag reflect.StructTag, isCompact bool) error {
	if schema == nil {
		return nil
	}
	switch kind, enum := valueType.Kind(), tag.Get("enum"); {
	case kind == reflect.Pointer:
		return applyTags(valueType.Elem(), schema, tag, isCompact)
	case kind == reflect.Slice, kind == reflect.Array:
		if isCompact && schema.Items != nil {
			schema.Type, schema.Types = "array", nil
		}
		return applyTags(valueType.Elem(), schema.Items, tag, isCompact)
	case kind == reflect.Map:
		return applyTags(valueType.Elem(), schema.AdditionalProperties, tag, isCompact)
	case enum != "" && kind != reflect.String:
		return fmt.Errorf("the tag enum:%q is on a %v, and only strings take one", enum, valueType)
	case enum != "":
		for value := range strings.SplitSeq(enum, ",") {
			schema.Enum = append(schema.Enum, strings.TrimSpace(value))
		}
		if slices.Contains(schema.Types, "null") {
			schema.Enum = append(schema.Enum, nil)
		}
	case kind == reflect.Struct && schema.AdditionalProperties != nil:
		return applyFieldTags(valueType, schema, isCompact)
	case !isCompact && hasOption(tag, "unsigned"):
		schema.Minimum, schema.Maximum = new(0.0), new(float64(math.MaxInt32))
	}
	return nil
}

func applyFieldTags(structType reflect.Type, schema *jsonschema.Schema, isCompact bool) error {
	if isCompact {
		schema.AdditionalProperties = nil
	}
	for _, field := range reflect.VisibleFields(structType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		name = cmp.Or(name, field.Name)
		if err := applyTags(field.Type, schema.Properties[name], field.Tag, isCompact); err != nil {
			return err
		}
		if isCompact && hasOption(field.Tag, "hidden") {
			delete(schema.Properties, name)
			schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(other string) bool { return other == name })
		}
	}
	return nil
}

func hasOption(tag reflect.StructTag, option string) bool {
	return slices.Contains(strings.Split(tag.Get("arg"), ","), option)
}
