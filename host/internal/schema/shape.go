// Package schema holds an answer to a JSON Schema.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// MaxBytes bounds a schema, all of which the model is sent.
	MaxBytes = 64 << 10

	maxProblemBytes = 1 << 10
	example         = `{"type": "object", "properties": {"title": {"type": "string"}}}`
)

// Schema is one that answers can be checked against.
type Schema struct {
	// JSON is the schema on one line, with its keys in the order that they were written.
	JSON     json.RawMessage
	resolved *jsonschema.Resolved
}

// Compile reads a schema of draft 7 or 2020-12, which may have comments. It opens no file and no address.
func Compile(text string) (*Schema, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes and the limit is %d; shorten its descriptions, or ask for less at once", len(text), MaxBytes)
	}
	top, mistakes := jsonc.Parse(jsonc.Source{Text: text, Example: example})
	if len(mistakes) > 0 {
		return nil, fmt.Errorf("line %d: %s. %s", mistakes[0].Line, mistakes[0].Message, mistakes[0].Fix)
	}
	if top.Kind != jsonc.Object {
		return nil, fmt.Errorf("it is %v, not an object such as %s", top.Kind, example)
	}
	if err := inspect(*top); err != nil {
		return nil, err
	}
	var plain json.RawMessage
	if err := jsonc.Unmarshal(text, &plain); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(plain, &schema); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			keyword := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
			return nil, fmt.Errorf("%q has a JSON %s where JSON Schema takes something else; look the keyword up", keyword, wrong.Value)
		}
		return nil, fmt.Errorf("it is not a JSON Schema: %w", err)
	}
	var err error
	if schema.Schema, err = draftOf(schema.Schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{Loader: func(*url.URL) (*jsonschema.Schema, error) {
		return nil, errors.New(`a $ref cannot leave the schema; copy its target under "$defs" and write "#/$defs/name"`)
	}})
	if err != nil {
		return nil, err
	}
	return &Schema{JSON: compact(plain), resolved: resolved}, nil
}

// draftOf spells a draft as the validator does, which would otherwise refuse every answer.
func draftOf(written string) (string, error) {
	switch _, place, _ := strings.Cut(strings.TrimSuffix(written, "#"), "://"); {
	case written == "", place == "json-schema.org/draft/2020-12/schema":
		return "", nil
	case place == "json-schema.org/draft-07/schema":
		return "http://json-schema.org/draft-07/schema#", nil
	}
	return "", fmt.Errorf("$schema is %.100q, and only draft-07 and 2020-12 are read; name one of those, or remove $schema", written)
}

// Instruction tells a model what its answer has to be.
func Instruction(schema json.RawMessage) string {
	return "Your final answer has to be one JSON value that fits this JSON Schema, with no other text: " + string(schema)
}

// Fit returns the JSON of a reply on one line, or else what is wrong with it.
func (s *Schema) Fit(reply string) (answer, problem string) {
	text := []byte(unfenced(reply))
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return "", "it is not one JSON value (" + err.Error() + ")"
	}
	if err := s.resolved.Validate(value); err != nil {
		problem = err.Error()
		// The validator names each schema on the way down. The last says it all.
		for strings.HasPrefix(problem, "validating ") {
			_, rest, _ := strings.Cut(problem, ": ")
			if !strings.HasPrefix(rest, "validating ") {
				break
			}
			problem = rest
		}
		return "", textutil.Middle("at "+strings.TrimPrefix(problem, "validating "), maxProblemBytes)
	}
	return string(compact(text)), ""
}

// unfenced returns what is inside a reply's only code block, since many models cannot be talked out of one.
func unfenced(reply string) string {
	var inside strings.Builder
	fences := 0
	for line := range strings.Lines(reply) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fences++
		} else if fences == 1 {
			inside.WriteString(line)
		}
	}
	if fences != 2 {
		return reply
	}
	return inside.String()
}

func compact(valid []byte) []byte {
	var out bytes.Buffer
	_ = json.Compact(&out, valid) // it has been decoded
	return out.Bytes()
}
