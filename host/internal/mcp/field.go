package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// field is one property of an elicitation's schema.
type field struct {
	name, title, description string
	// kind is string, number, integer, boolean or array.
	kind     string
	required bool
	// fallback is the default, or nil.
	fallback any
	choices  []choice
	// schema is nil if there is nothing more to check.
	schema *jsonschema.Schema
}

type choice struct {
	label string
	value any
}

var yesNo = []choice{{"Yes", true}, {"No", false}}

// fieldsOf puts the required fields first. The rest go by name, since the SDK does not keep their order.
func fieldsOf(requested any) ([]field, error) {
	if requested == nil {
		return nil, nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(encode(requested), &schema); err != nil {
		return nil, err
	}
	if len(schema.Properties) > maxFields {
		return nil, fmt.Errorf("a form has at most %d fields", maxFields)
	}
	var fields []field
	for _, name := range slices.Concat(schema.Required, slices.Sorted(maps.Keys(schema.Properties))) {
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		delete(schema.Properties, name)
		f := field{
			name: name, title: cmp.Or(property.Title, name), description: property.Description, kind: property.Type,
			required: slices.Contains(schema.Required, name), choices: choicesOf(property), schema: property,
		}
		_ = json.Unmarshal(property.Default, &f.fallback) // With no default it stays nil.
		fields = append(fields, f)
	}
	return fields, nil
}

func choicesOf(property *jsonschema.Schema) (choices []choice) {
	if property.Type == "boolean" {
		return yesNo
	}
	if property.Items != nil {
		property = property.Items
	}
	titles, _ := property.Extra["enumNames"].([]any)
	for i, value := range property.Enum {
		label := value
		if i < len(titles) {
			label = titles[i]
		}
		choices = append(choices, choice{fmt.Sprint(label), value})
	}
	for _, option := range slices.Concat(property.OneOf, property.AnyOf) {
		if option != nil && option.Const != nil {
			choices = append(choices, choice{cmp.Or(option.Title, fmt.Sprint(*option.Const)), *option.Const})
		}
	}
	// A title that two choices share would hide one of them.
	uses := map[string]int{}
	for _, c := range choices {
		uses[c.label]++
	}
	for i, c := range choices {
		if uses[c.label] > 1 {
			choices[i].label = fmt.Sprintf("%s (%v)", c.label, c.value)
		}
	}
	return choices
}

// pass is the option that leaves a field to its default or empty. A required field without a default has none.
func (f field) pass() (option event.Option, ok bool) {
	if f.fallback == nil {
		return event.Option{Label: "(skip)", Description: "Leave it empty"}, !f.required
	}
	values, isList := f.fallback.([]any)
	if !isList {
		values = []any{f.fallback}
	}
	var shown []string
	for _, value := range values {
		if i := slices.IndexFunc(f.choices, func(c choice) bool { return fmt.Sprint(c.value) == fmt.Sprint(value) }); i >= 0 {
			value = f.choices[i].label
		}
		shown = append(shown, fmt.Sprint(value))
	}
	return event.Option{Label: "(default)", Description: textutil.Truncate(strings.Join(shown, ", "), 300)}, true
}

func (f field) question() event.Question {
	text := f.title
	if f.description != "" {
		text += ": " + f.description
	}
	if hint := f.hint(); hint != "" {
		text += " (" + hint + ")"
	}
	header := []rune(f.title)
	q := event.Question{Header: string(header[:min(len(header), 12)]), Question: textutil.Truncate(text, 1000), MultiSelect: f.kind == "array"}
	for _, c := range f.choices {
		q.Options = append(q.Options, event.Option{Label: c.label})
	}
	if option, ok := f.pass(); ok {
		q.Options = append(q.Options, option)
	}
	return q
}

// hint says what a typed answer has to look like.
func (f field) hint() string {
	if f.schema == nil {
		return ""
	}
	hints := []string{map[string]string{"integer": "a whole number", "number": "a number"}[f.kind], f.schema.Format}
	if f.schema.Format == "date" {
		hints[1] = "YYYY-MM-DD"
	}
	if f.schema.Minimum != nil {
		hints = append(hints, fmt.Sprint("at least ", *f.schema.Minimum))
	}
	if f.schema.Maximum != nil {
		hints = append(hints, fmt.Sprint("at most ", *f.schema.Maximum))
	}
	return strings.Join(slices.DeleteFunc(hints, func(hint string) bool { return hint == "" }), ", ")
}

// convert returns the value of an answer, which is nil for a field that was skipped.
func (f field) convert(answer []string) (any, error) {
	option, mayPass := f.pass()
	answer = slices.DeleteFunc(slices.Clone(answer), func(text string) bool {
		return strings.TrimSpace(text) == "" || mayPass && text == option.Label
	})
	if len(answer) == 0 && mayPass {
		return f.fallback, nil
	}
	if len(answer) == 0 {
		return nil, errors.New("an answer is needed")
	}
	value, err := f.parse(answer)
	if err != nil || f.schema == nil {
		return value, err
	}
	resolved, err := f.schema.Resolve(nil)
	if err == nil {
		err = resolved.Validate(value)
	}
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return value, nil
}

func (f field) parse(answer []string) (any, error) {
	if f.kind != "array" {
		return f.parseOne(answer[0])
	}
	if _, err := f.parseOne(answer[0]); err != nil && len(answer) == 1 {
		answer = strings.Split(answer[0], ",")
	}
	var values []any
	for _, text := range answer {
		value, err := f.parseOne(text)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (f field) parseOne(text string) (any, error) {
	trimmed := strings.TrimSpace(text)
	for _, matches := range []func(choice) bool{
		func(c choice) bool { return c.label == text },
		func(c choice) bool {
			return strings.EqualFold(c.label, trimmed) || strings.EqualFold(fmt.Sprint(c.value), trimmed) ||
				f.kind == "boolean" && strings.EqualFold(c.label[:1], trimmed)
		},
	} {
		if i := slices.IndexFunc(f.choices, matches); i >= 0 {
			return f.choices[i].value, nil
		}
	}
	if len(f.choices) > 0 {
		return nil, errors.New("choose one of the options")
	}
	if f.kind != "number" && f.kind != "integer" {
		return trimmed, nil
	}
	if integer, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
		return integer, nil // A float64 would round it above 2^53.
	}
	number, err := strconv.ParseFloat(trimmed, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || f.kind == "integer" && number != math.Trunc(number) {
		return nil, errors.New("this has to be " + f.hint())
	}
	return number, nil
}
