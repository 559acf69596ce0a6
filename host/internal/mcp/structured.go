package mcp

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const (
	// minElidedBytes is the length from which a string that repeats a content block is replaced by elisionMarker.
	minElidedBytes = 200
	elisionMarker  = "[same as the content above]"
)

// renderStructuredContent returns the JSON of result.StructuredContent, or "" if the content blocks already carry it.
// Servers are meant to repeat it as text, but many send only a summary.
func renderStructuredContent(result *sdk.CallToolResult) string {
	if result.StructuredContent == nil {
		return ""
	}
	structured := decodeExact(encode(result.StructuredContent)) // a copy, which elideRepeats may modify
	var texts []string
	payloads := map[string]bool{}
	for _, content := range result.Content {
		switch block := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, block.Text)
			payloads[block.Text] = true
		case *sdk.ImageContent:
			payloads[base64.StdEncoding.EncodeToString(block.Data)] = true
		case *sdk.AudioContent:
			payloads[base64.StdEncoding.EncodeToString(block.Data)] = true
		case *sdk.EmbeddedResource:
			if block.Resource != nil {
				payloads[block.Resource.Text] = true
				payloads[base64.StdEncoding.EncodeToString(block.Resource.Blob)] = true
			}
		}
	}
	if len(result.Content) > 0 && structured == nil || isRepeatedInText(structured, texts) {
		return ""
	}
	return jsonutil.Format(elideRepeats(structured, payloads))
}

// isRepeatedInText reports whether one of texts, or all as a list, equals value or its only member.
// The Python SDK wraps a value that is not an object as {"result": value}.
func isRepeatedInText(value any, texts []string) bool {
	if object, ok := value.(map[string]any); ok && len(object) == 1 {
		for _, member := range object {
			if equalsTexts(member, texts) {
				return true
			}
		}
	}
	return equalsTexts(value, texts)
}

func equalsTexts(value any, texts []string) bool {
	items, _ := value.([]any)
	equalItemCount := 0
	for index, text := range texts {
		if equalsText(value, text) {
			return true
		}
		if len(items) == len(texts) && equalsText(items[index], text) {
			equalItemCount++
		}
	}
	return len(texts) > 0 && equalItemCount == len(texts)
}

func equalsText(value any, text string) bool {
	if literal, ok := value.(string); ok {
		return strings.TrimSpace(literal) == strings.TrimSpace(text)
	}
	return json.Valid([]byte(text)) && reflect.DeepEqual(value, decodeExact([]byte(text)))
}

func elideRepeats(value any, payloads map[string]bool) any {
	switch value := value.(type) {
	case string:
		if len(value) >= minElidedBytes && payloads[value] {
			return elisionMarker
		}
	case []any:
		for index, item := range value {
			value[index] = elideRepeats(item, payloads)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = elideRepeats(item, payloads)
		}
	}
	return value
}

// decodeExact decodes numbers as json.Number. It returns nil for invalid JSON.
func decodeExact(data []byte) (value any) {
	if jsonutil.Decode(data, &value) != nil {
		return nil
	}
	return value
}
