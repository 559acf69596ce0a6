package transport

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// parseArguments always returns a JSON object, and with it the model's own words if they were not one.
func parseArguments(written string) (object json.RawMessage, malformed string) {
	written = strings.ToValidUTF8(written, "\uFFFD")
	text := strings.TrimSpace(written)
	// Some models encode the object twice.
	var inner string
	if strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &inner) == nil {
		text = strings.TrimSpace(inner)
	}
	if text == "" || text == "null" {
		return json.RawMessage("{}"), ""
	}
	var compact bytes.Buffer
	if text[0] != '{' || json.Compact(&compact, []byte(text)) != nil {
		return json.RawMessage("{}"), written
	}
	return compact.Bytes(), ""
}

func sameArguments(a, b event.ToolCall) bool {
	return a.Malformed == b.Malformed && bytes.Equal(a.Arguments, b.Arguments)
}
