package apps

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/tool"
)

// WrapTools returns a copy of tools in which each MCP tool that has an app saves it to s.Shelf.
func (s *Service) WrapTools(tools []tool.Tool) []tool.Tool {
	tools = slices.Clone(tools)
	for i, candidate := range tools {
		if mcpTool, ok := candidate.(mcp.Tool); ok && mcpTool.HasApp() {
			tools[i] = mcpTool.WithApps(s.Shelf.Keep)
		}
	}
	return tools
}
