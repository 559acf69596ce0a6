package anthropic

import (
	"encoding/base64"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

func newRequest(a *transport.Attempt) sdk.MessageNewParams {
	params := sdk.MessageNewParams{Model: a.Endpoint.Model, Messages: turns(a.Request.Messages)}
	if strings.TrimSpace(a.Request.System) != "" {
		params.System = []sdk.TextBlockParam{{Text: a.Request.System}}
	}
	for _, t := range a.Request.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        t.Name,
			Description: sdk.String(t.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](t.Schema),
		}})
	}
	// Without this the API buffers each argument, and sends no content while the model writes a long one.
	if len(params.Tools) > 0 && a.Optional("eager_input_streaming") {
		for _, definition := range params.Tools {
			definition.OfTool.EagerInputStreaming = sdk.Bool(true)
		}
	}
	setThinking(&params, a)
	if a.Optional("cache_control") {
		markCached(&params)
	}
	return params
}

// markCached sets the four breakpoints that the API allows: after the tools and after the system prompt, which all
// conversations share, and on the last two user turns, so that a request reads what the one before it wrote.
func markCached(params *sdk.MessageNewParams) {
	mark := sdk.NewCacheControlEphemeralParam()
	if n := len(params.Tools); n > 0 {
		params.Tools[n-1].OfTool.CacheControl = mark
	}
	if len(params.System) > 0 {
		params.System[0].CacheControl = mark
	}
	left := 2
	for _, turn := range slices.Backward(params.Messages) {
		if user := turn.OfUser; user != nil && left > 0 {
			*user.Content[len(user.Content)-1].GetCacheControl() = mark
			left--
		}
	}
}

// turns puts tool results, and any user message after them, into one user turn.
func turns(messages []event.Message) []sdk.MessageParam {
	var out []sdk.MessageParam
	for _, m := range messages {
		switch last := len(out) - 1; {
		case m.Role == event.Assistant:
			out = append(out, sdk.NewAssistantMessage(blocksOf(m)...))
		case last >= 0 && out[last].OfUser != nil:
			out[last].OfUser.Content = append(out[last].OfUser.Content, blocksOf(m)...)
		default:
			out = append(out, sdk.NewUserMessage(blocksOf(m)...))
		}
	}
	return out
}

func blocksOf(m event.Message) (blocks []sdk.ContentBlockParamUnion) {
	switch m.Role {
	case event.Assistant:
		for _, b := range transport.Blocks(m) {
			switch {
			case b.Signed != nil:
				blocks = append(blocks, param.Override[sdk.ContentBlockParamUnion](b.Signed))
			case b.Call != nil:
				blocks = append(blocks, sdk.NewToolUseBlock(transport.SafeID(b.Call.ID), b.Call.Arguments, b.Call.Name))
			case strings.TrimSpace(b.Text) != "":
				blocks = append(blocks, sdk.NewTextBlock(b.Text))
			}
		}
	case event.Tool:
		result := sdk.NewToolResultBlock(transport.SafeID(m.CallID), m.Text, m.IsError)
		for _, image := range m.Images {
			result.OfToolResult.Content = append(result.OfToolResult.Content, sdk.ToolResultBlockParamContentUnion{OfImage: imageBlock(image).OfImage})
		}
		blocks = append(blocks, result)
	default:
		for _, image := range m.Images {
			blocks = append(blocks, imageBlock(image))
		}
		if m.Text != "" {
			blocks = append(blocks, sdk.NewTextBlock(m.Text))
		}
	}
	return blocks
}

func imageBlock(image event.Image) sdk.ContentBlockParamUnion {
	return sdk.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data))
}
