package transport

import (
	"encoding/json"

	"github.com/mono-agent/mono-agent/host/tool"
)

// FunctionTool is a tool as Chat Completions and Ollama declare it.
type FunctionTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// FunctionTools declares tools in their given order.
func FunctionTools(specs []tool.Spec) []FunctionTool {
	tools := make([]FunctionTool, len(specs))
	for i, spec := range specs {
		t := &tools[i]
		t.Type, t.Function.Name, t.Function.Description, t.Function.Parameters = "function", spec.Name, spec.Description, spec.Schema
	}
	return tools
}
