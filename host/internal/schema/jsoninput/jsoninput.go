// Package jsoninput decodes a JSON object from a caller into a struct, and names the field that does not fit.
// It locates that field from the struct's type, because the decoder's own errors differ between Go releases and can quote the input.
package jsoninput

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// ErrNotObject is returned for input that is not valid JSON or not an object.
var ErrNotObject = errors.New("not a JSON object")

// FieldError is a value of the wrong type.
type FieldError struct {
	// Path is the value's location, such as files[0].data.
	Path string
	// Expected describes the accepted type, such as "a string".
	Expected string
}

func (e *FieldError) Error() string { return e.Path + " has to be " + e.Expected }

// Decode fills the struct that target points to. Its error is ErrNotObject or a *FieldError.
func Decode(data []byte, target any) error {
	if json.Unmarshal(data, target) == nil {
		return nil
	}
	fieldError := findInvalidValue(data, reflect.TypeOf(target), "")
	if fieldError == nil || fieldError.Path == "" {
		return ErrNotObject
	}
	return fieldError
}

// findInvalidValue returns the innermost value of data that does not decode into valueType, or nil.
func findInvalidValue(data []byte, valueType reflect.Type, path string) *FieldError {
	for valueType.Kind() == reflect.Pointer {
		valueType = valueType.Elem()
	}
	if json.Unmarshal(data, reflect.New(valueType).Interface()) == nil {
		return nil
	}
	var items []json.RawMessage
	if valueType.Kind() == reflect.Slice && json.Unmarshal(data, &items) == nil {
		for index, item := range items {
			if fieldError := findInvalidValue(item, valueType.Elem(), fmt.Sprintf("%s[%d]", path, index)); fieldError != nil {
				return fieldError
			}
		}
	}
	var members map[string]json.RawMessage
	if valueType.Kind() == reflect.Struct && json.Unmarshal(data, &members) == nil {
		fields := reflect.VisibleFields(valueType)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			index := slices.IndexFunc(fields, func(field reflect.StructField) bool { return hasJSONName(field, name) })
			if index < 0 {
				continue
			}
			if fieldError := findInvalidValue(members[name], fields[index].Type, strings.TrimPrefix(path+"."+name, ".")); fieldError != nil {
				return fieldError
			}
		}
	}
	return &FieldError{Path: path, Expected: describeType(valueType)}
}

func hasJSONName(field reflect.StructField, name string) bool {
	tagName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return field.IsExported() && strings.EqualFold(cmp.Or(tagName, field.Name), name)
}

func describeType(valueType reflect.Type) string {
	zero := reflect.Zero(valueType)
	switch kind := valueType.Kind(); {
	case reflect.PointerTo(valueType).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return "in its documented format"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case zero.CanInt(), zero.CanUint():
		return "an integer"
	case zero.CanFloat():
		return "a number"
	case valueType == reflect.TypeFor[[]byte]():
		return "a base64 string"
	case kind == reflect.Slice:
		return "a list"
	}
	return "an object"
}
