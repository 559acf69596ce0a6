package host

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/schema"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

// AskFor is Ask for an answer of type T, whose schema is that of [tool.SchemaFor].
// A model whose answer still does not fit after two corrections gives a [*RunError] of kind [event.SchemaMismatch].
func AskFor[T any](ctx context.Context, c *Conversation, text string) (answer T, err error) {
	schema, err := tool.SchemaFor[T]()
	if err != nil {
		return answer, err
	}
	run, err := c.Send(ctx, event.Request{Text: text, Schema: schema})
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal([]byte(run.Text), &answer); err != nil {
		return *new(T), fmt.Errorf("the answer of run %s is not a %T: %w", run.ID, answer, err)
	}
	return answer, nil
}

// ReadSchema reads and checks a JSON Schema for a request. It can have 64 KiB, and no $ref to another file or address.
func ReadSchema(path string) (json.RawMessage, error) {
	text, err := textutil.Read(path, 2*schema.MaxBytes+2) // as UTF-16
	if err != nil {
		return nil, err
	}
	schema, err := schema.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return schema.JSON, nil
}
