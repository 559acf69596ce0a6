package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	maxDescription = 8 << 10
	maxSchema      = 256 << 10
	// codeRejected is the SDK's own mark on a message that its transport could not deliver.
	codeRejected = -32005
)

// toolID names a tool as its owner and its server do.
type toolID struct{ server, name string }

// Tool is a server's tool. It is a tool.Tool and a tool.RunScoped.
type Tool struct {
	id      toolID
	spec    tool.Spec
	backend *backend
	claimer Claimer
	ui      ui
	keepApp AppKeeper
	// instructions are those of the server, shared by all of its tools.
	instructions string
}

func newTool(b *backend, listed *sdk.Tool, schema json.RawMessage) Tool {
	spec := tool.Spec{
		Description: textutil.Truncate(cmp.Or(listed.Description, listed.Title, listed.Name), maxDescription-len("…")),
		Schema:      objectSchema(decodeExact(schema)),
		Effect:      tool.Execute,
	}
	if len(spec.Schema) > maxSchema {
		b.log.Warn("MCP tool is offered without its schema, which is over 256 KiB", "tool", b.presentable(listed.Name))
		spec.Schema = objectSchema(nil)
	}
	if listed.Annotations != nil && listed.Annotations.ReadOnlyHint {
		spec.Effect = tool.Read
	}
	return Tool{id: toolID{b.Name, listed.Name}, spec: spec, backend: b, ui: uiOf(listed)}
}

// objectSchema makes the top of a schema an object with properties. What lies below is each provider's business.
func objectSchema(listed any) json.RawMessage {
	schema := map[string]any{}
	if written, ok := listed.(map[string]any); ok {
		maps.Copy(schema, written)
	}
	schema["type"] = "object"
	if _, ok := schema["properties"].(map[string]any); !ok {
		schema["properties"] = map[string]any{}
	}
	if _, ok := schema["required"].([]any); !ok {
		delete(schema, "required")
	}
	for _, keyword := range []string{"items", "minItems", "maxItems", "minLength", "maxLength", "pattern", "format", "minimum", "maximum"} {
		delete(schema, keyword)
	}
	return encode(schema)
}

// encode returns a decoded JSON value as JSON again, with sorted keys and no HTML escapes.
func encode(value any) []byte {
	data, _ := jsonutil.Marshal(value) // It came from JSON.
	return data
}

// Spec implements tool.Tool.
func (t Tool) Spec() tool.Spec { return t.spec }

// Server is the name of its server.
func (t Tool) Server() string { return t.id.server }

// Instructions returns the usage instructions that the tool's server sent at initialization, if any.
func (t Tool) Instructions() string { return t.instructions }

// Aliases are its other names in permission rules: mcp__server and mcp__server__tool. Names with unusual
// characters are given both as they are and with those replaced.
func (t Tool) Aliases() []string {
	server, qualified := "mcp__"+t.id.server, t.id.qualified()
	aliases := []string{server, safeName(server), qualified, safeName(qualified)}
	return slices.Compact(aliases)
}

// EndRun implements tool.RunScoped.
func (t Tool) EndRun(runID string) { t.backend.endRun(runID) }

// Run implements tool.Tool. It sends a call a second time only if the first is known not to have reached the server.
func (t Tool) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	result, _, err := t.run(ctx, call)
	return result, err
}

func (t Tool) run(ctx context.Context, call tool.Call) (tool.Result, *sdk.CallToolResult, error) {
	params := sdk.CallToolParams{Name: t.id.name}
	if arguments := bytes.TrimSpace(call.Arguments); len(arguments) > 0 && string(arguments) != "null" {
		if arguments[0] != '{' || !json.Valid(arguments) {
			return tool.Result{}, nil, errors.New("the arguments have to be a JSON object")
		}
		params.Arguments = json.RawMessage(arguments)
	}
	f, end := t.backend.pool.newFlight(ctx, call)
	defer end()
	defer t.openClaim(f)()
	result, err := t.send(f, params)
	if delivered, _ := f.receipt(); err != nil && !delivered && f.ctx.Err() == nil && !errors.Is(err, errDown) {
		result, err = t.send(f, params)
	}
	switch {
	case err == nil:
		converted := convertResult(result)
		converted.App = t.app(ctx, f, result)
		converted.Text = MaskTokens(converted.Text) + f.notes
		return converted, result, nil
	case ctx.Err() != nil:
		return tool.Result{}, nil, ctx.Err()
	}
	return tool.Result{}, nil, fmt.Errorf("%w%s", t.failure(f, err), f.notes)
}

var errDown = errors.New("it is not connected")

func (t Tool) send(f *flight, params sdk.CallToolParams) (*sdk.CallToolResult, error) {
	l, err := t.acquireCurrent(f)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDown, err)
	}
	result, err := l.callWatched(f, params)
	delivered, fault := f.receipt()
	switch {
	case err == nil, errors.Is(err, errUnwatched):
		return result, err
	case f.ctx.Err() != nil:
		return nil, context.Cause(f.ctx)
	case !delivered:
		l.lose(cmp.Or(fault, err))
	case fault == nil && serverError(err) != nil:
		return nil, serverError(err)
	}
	if fault != nil {
		return nil, fault
	}
	return nil, l.explain(err)
}

func (t Tool) acquire(f *flight) (*link, error) {
	defer f.pause()() // Connecting has a time limit of its own.
	noteFault(f.ctx, nil)
	if t.backend.perRun {
		return t.backend.acquireForRun(f.ctx, f.call)
	}
	return t.backend.acquire(f.ctx)
}

// serverError returns the server's own answer within err, if there is one.
func serverError(err error) *jsonrpc.Error {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code != codeRejected {
		return answer
	}
	return nil
}

// failure tells the model what happened, and above all whether the call may have had its effect.
func (t Tool) failure(f *flight, err error) error {
	delivered, _ := f.receipt()
	refusal, _ := errors.AsType[*statusError](err)
	outcome := "may or may not have run the call; check before repeating it"
	switch {
	case !delivered:
		outcome = "did not run the call"
	case serverError(err) != nil:
		return fmt.Errorf("MCP server %s answered with an error: %s", t.id.server, textutil.Truncate(MaskTokens(err.Error()), maxDescription))
	case refusal != nil && refusal.code < 500:
		outcome = "refused the call"
	}
	return fmt.Errorf("MCP server %s %s. Cause: %s", t.id.server, outcome, t.backend.presentable(err.Error()))
}
