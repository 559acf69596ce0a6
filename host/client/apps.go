package client

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
)

// App is what it takes to show an MCP App. All of it comes from the server or the model, and none of it can be trusted.
type App struct {
	Server string `json:"server"`
	// Tool is the server's own name for the tool.
	Tool      string          `json:"tool"`
	HTML      string          `json:"html"`
	Arguments json.RawMessage `json:"arguments"`
	// Result is an MCP CallToolResult.
	Result json.RawMessage `json:"result"`
	// Domains are the origins that the page says it needs. Nothing has granted them.
	Domains []string `json:"domains"`
}

// AppCall is a tool call that an app's page asks for.
type AppCall struct {
	// ID is the caller's own, of at most 128 bytes. A call with an ID that this app has used gets the first one's result.
	ID string `json:"id"`
	// RunID and Seq name the tool.finished event that the app came with.
	RunID string `json:"runId"`
	Seq   int64  `json:"seq"`
	// Name is the server's own name for the tool.
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// AppResult is how an AppCall ended.
type AppResult struct {
	// RunID is the run that records the call.
	RunID string `json:"runId"`
	// Result is an MCP CallToolResult. That of a call which was refused, rejected or cut short has isError, and says why.
	Result json.RawMessage `json:"result"`
}

// App returns the app that came with the tool.finished event seq of a run.
func (c *Client) App(ctx context.Context, runID string, seq int64) (App, error) {
	return call[App](ctx, c, http.MethodGet, runPath(runID)+"/apps/"+strconv.FormatInt(seq, 10), nil)
}

// CallAppTool asks a person to confirm the call, makes it, and returns once it has ended.
// Ending ctx does not cancel it. It is safe to repeat after ErrDisconnected.
func (c *Client) CallAppTool(ctx context.Context, asked AppCall) (AppResult, error) {
	return call[AppResult](ctx, c, http.MethodPost, "/v1/apps/call", asked)
}
