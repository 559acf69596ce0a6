package manual

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/tool"
)

// ServerName is what the MCP server calls itself, and its entry in a coding assistant's config.
const ServerName = "mono-agent-docs"

const maxFrameBytes = 1 << 20

// Serve is an MCP server of Tools. It returns once in has ended and every request has its answer, or when ctx ends.
func Serve(ctx context.Context, version string, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(&sdk.Implementation{Name: ServerName, Version: version}, &sdk.ServerOptions{
		Instructions: "The manual of the installed mono-agent. Search it before you write a config key or a command.",
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, one := range Tools() {
		spec := one.Spec()
		server.AddTool(&sdk.Tool{
			Name: spec.Name, Description: spec.Description, InputSchema: spec.Schema,
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
		}, handler(one))
	}
	proxy := jsonrpc.NewProxy(out)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		err := proxy.Forward(in, maxFrameBytes, getPendingID)
		retry.WaitUntil(ctx, 5*time.Millisecond, func() bool { return !proxy.HasPendingRequests() })
		proxy.CloseWithError(err)
	}()
	if err := server.Run(ctx, &sdk.IOTransport{Reader: proxy, Writer: proxy}); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// getPendingID rejects a message that the SDK cannot decode, because the SDK would close the connection.
func getPendingID(message jsonrpc.Message) (any, error) {
	decoded, err := sdkrpc.DecodeMessage(message.Frame)
	// A subscription gets its response only when it ends.
	if request, ok := decoded.(*sdkrpc.Request); ok && request.Method != "subscriptions/listen" {
		return request.ID.Raw(), nil
	}
	return nil, err
}

func handler(one tool.Tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		arguments := request.Params.Arguments
		if len(arguments) == 0 {
			arguments = json.RawMessage("{}")
		}
		result, err := one.Run(ctx, tool.Call{Arguments: arguments})
		if err != nil {
			result.Text = err.Error()
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: result.Text}}, IsError: err != nil}, nil
	}
}
