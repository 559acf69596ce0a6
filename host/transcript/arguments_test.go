package transcript

import (
	"encoding/json"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestSummarizeCall(t *testing.T) {
	for _, test := range []struct{ name, arguments, expected string }{
		{"Bash", `{"timeout_ms": 5, "command": "ls"}`, "ls"},
		{"Exec", `{"executable": "echo", "args": ["a b", "c"]}`, "echo 'a b' c"},
		{"Grep", `{"pattern": "x", "path": "src"}`, "x in src"},
		{"mcp__shop__order", `{"item": "tea", "count": 2}`, "count: 2, item: tea"},
	} {
		if summary := SummarizeCall(event.ToolCall{Name: test.name, Arguments: json.RawMessage(test.arguments)}); summary != test.expected {
			t.Errorf("SummarizeCall(%s %s) = %q, expected %q", test.name, test.arguments, summary, test.expected)
		}
	}
}
