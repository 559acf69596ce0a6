package continuation

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// parseHash reads a SHA-256 as hex digits of either case, with or without "sha256:".
func parseHash(text string) (string, bool) {
	text = strings.TrimPrefix(strings.ToLower(text), "sha256:")
	return text, len(text) == 64 && strings.Trim(text, "0123456789abcdef") == ""
}

// payload is a JSON value in the forms that a sender may have hashed.
type payload struct {
	sent, compact string
	// sorted is the same however the value was spaced, escaped or ordered.
	sorted string
	value  any
}

// readPayload takes valid JSON.
func readPayload(raw json.RawMessage) payload {
	p := payload{sent: string(raw)}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw)
	_ = jsonutil.Decode(raw, &p.value)
	// JSON.stringify does not escape U+2028 and U+2029.
	p.compact, p.sorted = compact.String(), jsonutil.Format(p.value, jsontext.EscapeForJS(false))
	return p
}

func (p payload) hasHash(hash string) bool {
	forms := []string{p.sent, p.compact, p.sorted}
	if text, isString := p.value.(string); isString {
		forms = append(forms, text)
	}
	return slices.ContainsFunc(forms, func(form string) bool { return digest(form) == hash })
}
