package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// New makes a tool of a function. The struct In gives the arguments their schema, as in [SchemaFor],
// and run is called only with arguments that fit it. The model is shown an Out that is a string
// or a [Result] as it is, and any other as JSON.
//
// An optional field with the tag arg:"hidden" is accepted but omitted from the schema. A [Read] tool ignores an unknown
// argument and says so in its result. Any other rejects the call, since ignoring one such as "append" could do harm.
//
// New panics on a mistake in the program: a name that is not 1 to 64 letters, digits, _ and -, an unknown effect,
// or an In that is not a struct with a schema.
func New[In, Out any](name, description string, effect Effect, run func(context.Context, In) (Out, error)) Tool {
	made, err := newTyped(Spec{Name: name, Description: description, Effect: effect}, run)
	if err != nil {
		panic(fmt.Sprintf("tool.New(%q): %v", name, err))
	}
	return made
}

type callKey struct{}

// CallOf returns the call that a function given to [New] is answering, for its ids, Ask and Progress.
// It is the zero Call for any other context.
func CallOf(ctx context.Context) Call {
	call, _ := ctx.Value(callKey{}).(Call)
	return call
}

type typed[In, Out any] struct {
	spec  Spec
	usage string
	// getValidator is lazy because most tools are never called.
	getValidator func() (*jsonschema.Resolved, error)
	run          func(context.Context, In) (Out, error)
}

func newTyped[In, Out any](spec Spec, run func(context.Context, In) (Out, error)) (Tool, error) {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	schema, err := inferSchema[In](true)
	switch {
	case spec.Name == "" || len(spec.Name) > 64 || strings.Trim(spec.Name, nameCharacters) != "":
		return nil, errors.New("providers take a name of 1 to 64 letters, digits, _ and -")
	case !slices.Contains([]Effect{Read, Edit, Execute, Send}, spec.Effect):
		return nil, fmt.Errorf("%q is not an effect; use tool.Read, Edit, Execute or Send", spec.Effect)
	case err != nil:
		return nil, err
	case schema.Type != "object":
		return nil, fmt.Errorf("the arguments are a %T; make them a struct", *new(In))
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{} // Some providers require the member.
	}
	getValidator := sync.OnceValues(func() (*jsonschema.Resolved, error) {
		fullSchema, _ := inferSchema[In](false) // The same type was inferred above.
		return fullSchema.Resolve(nil)
	})
	spec.Schema, err = json.Marshal(schema)
	return &typed[In, Out]{spec, formatUsage(spec.Name, schema), getValidator, run}, err
}

func formatUsage(toolName string, schema *jsonschema.Schema) string {
	names := slices.Clone(schema.PropertyOrder)
	for index, name := range names {
		if slices.Contains(schema.Required, name) {
			names[index] += " (required)"
		}
	}
	return toolName + " takes: " + cmp.Or(strings.Join(names, ", "), "no arguments")
}

func (t *typed[In, Out]) Spec() Spec { return t.spec }

func (t *typed[In, Out]) Run(ctx context.Context, call Call) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	validator, err := t.getValidator()
	if err != nil {
		return Result{}, err
	}
	var in In
	unknownNames, err := decodeArguments(call.Arguments, validator, &in)
	if len(unknownNames) > 0 && t.spec.Effect != Read && err == nil {
		err = fmt.Errorf("unknown argument %s", strings.Join(unknownNames, ", "))
	}
	if err != nil {
		return Result{}, fmt.Errorf("invalid arguments, so nothing was done: %w. %s", err, t.usage)
	}
	out, err := t.run(context.WithValue(ctx, callKey{}, call), in)
	if err != nil {
		return Result{}, err
	}
	result, err := convertOutput(out)
	if len(unknownNames) > 0 {
		result.Text += fmt.Sprintf("\n[Ignored unknown argument %s. %s]", strings.Join(unknownNames, ", "), t.usage)
	}
	return result, err
}

func convertOutput(out any) (Result, error) {
	switch out := out.(type) {
	case Result:
		return out, nil
	case *Result:
		return *cmp.Or(out, &Result{}), nil
	case string:
		return Result{Text: out}, nil
	}
	text, err := jsonutil.Marshal(out)
	if err != nil {
		return Result{}, fmt.Errorf("the call was made, but its result cannot be shown: %w", err)
	}
	return Result{Text: string(text)}, nil
}
