package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxTools = 1000
	// maxEmptyPages bounds the pages of one listing that add no tool.
	maxEmptyPages = 20
	// maxInstructionBytes bounds the instructions of one server.
	maxInstructionBytes = 4 << 10
)

// listTools returns the server's tools, sorted by name.
func (l *link) listTools(ctx context.Context) ([]Tool, error) {
	var listed map[string]*sdk.Tool
	var err error
	schemas := l.monitor.captureSchemas(func() { listed, err = l.fetchPages(ctx) })
	if err != nil {
		return nil, err
	}
	instructions := textutil.Truncate(MaskTokens(strings.TrimSpace(l.session.InitializeResult().Instructions)), maxInstructionBytes-len("…"))
	var tools []Tool
	for name, definition := range listed {
		schema := schemas[name]
		if schema == nil { // The SDK answered from its cache.
			schema = encode(definition.InputSchema)
		}
		tool := newTool(l.backend, definition, schema)
		tool.instructions = instructions
		tools = append(tools, tool)
	}
	slices.SortFunc(tools, func(a, b Tool) int { return cmp.Compare(a.id.name, b.id.name) })
	return tools, nil
}

// fetchPages returns the first definition of each name.
func (l *link) fetchPages(ctx context.Context) (map[string]*sdk.Tool, error) {
	listed := map[string]*sdk.Tool{}
	cursor := ""
	for emptyPageCount := 0; emptyPageCount < maxEmptyPages; {
		page, err := l.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		previousCount := len(listed)
		for _, definition := range page.Tools {
			if definition != nil && definition.Name != "" && listed[definition.Name] == nil {
				listed[definition.Name] = definition
			}
		}
		if len(listed) > maxTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxTools)
		}
		if cursor = page.NextCursor; cursor == "" {
			return listed, nil
		}
		if len(listed) == previousCount {
			emptyPageCount++
		}
	}
	return nil, fmt.Errorf("its tools/list does not end: %d pages had a nextCursor and no new tool", maxEmptyPages)
}
