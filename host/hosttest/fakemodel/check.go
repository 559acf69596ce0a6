package fakemodel

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

var plainWord = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// check applies the rules that every wire shares.
func (s *Server) check(req *Request) error {
	switch {
	case req.Model == "" || len(req.Messages) == 0:
		return invalid("model and messages are required")
	case req.Last().Role == event.Assistant:
		return invalid("the conversation must end with a user message")
	// llama.cpp lets a model whose template has no tools answer as if there were none.
	case s.noTools && s.dialect != transport.LlamaCpp && len(req.Tools) > 0:
		return invalid("%s does not support tools", req.Model)
	// Ollama lets a model without vision answer as if there were no image.
	case s.noVision && s.dialect != transport.Ollama && transport.HasImages(req.Messages):
		return invalid("%s does not support image input", req.Model)
	}
	for _, t := range req.Tools {
		if !plainWord.MatchString(t.Name) {
			return invalid("invalid tool name %q", t.Name)
		}
		if err := s.checkSchema(t.Schema); err != nil {
			return invalid("Invalid schema for function '%s': %v", t.Name, err)
		}
	}
	return checkPairs(req)
}

// checkPairs also gives each result the name of its call.
func checkPairs(req *Request) error {
	open, seen := map[string]string{}, map[string]bool{}
	for i := range req.Messages {
		m := &req.Messages[i]
		if m.Role == event.Tool {
			if open[m.CallID] == "" {
				return invalid("tool_call_id %q answers no open call", m.CallID)
			}
			m.ToolName = open[m.CallID]
			delete(open, m.CallID)
			continue
		}
		if len(open) > 0 {
			break
		}
		for _, call := range m.ToolCalls {
			switch {
			case len(req.Tools) == 0:
				return invalid("tool_calls need the tools parameter")
			case call.ID == "" || seen[call.ID] || !plainWord.MatchString(call.Name):
				return invalid("tool_calls: bad or repeated id %q, or bad name %q", call.ID, call.Name)
			case !json.Valid(call.Arguments) || call.Arguments[0] != '{':
				return invalid("Failed to parse tool call arguments as JSON")
			}
			open[call.ID], seen[call.ID] = call.Name, true
		}
	}
	if len(open) > 0 {
		return invalid("a message with tool_calls must be followed by a result for each tool_call_id")
	}
	return nil
}

func (s *Server) checkSchema(schema json.RawMessage) error {
	var top fields
	if json.Unmarshal(schema, &top) != nil || top["type"] != "object" {
		return invalid("the top level must be of type object")
	}
	if top["anyOf"] != nil || top["oneOf"] != nil || top["allOf"] != nil {
		return invalid("oneOf, allOf and anyOf are not supported at the top level")
	}
	return s.checkNode(top)
}

func (s *Server) checkNode(value any) error {
	node, ok := value.(fields)
	properties, hasProperties := node["properties"].(fields)
	_, oneType := node["type"].(string)
	required, listed := node["required"].([]any)
	switch {
	case !ok || node["$ref"] != nil:
		return invalid("a schema must be an object without references")
	case node["type"] == "array" && node["items"] == nil:
		return invalid("array schema missing items")
	case node["type"] == "object" && !hasProperties:
		return invalid("object schema missing properties")
	case node["required"] != nil && (!listed || slices.ContainsFunc(required, func(name any) bool { return properties[fmt.Sprint(name)] == nil })):
		return invalid("required must list properties of an object")
	case s.dialect == transport.Gemini && (!oneType || node["additionalProperties"] != nil || node["$schema"] != nil || node["const"] != nil):
		return invalid("unknown name or missing type in function_declarations")
	}
	children, _ := node["anyOf"].([]any)
	if items := node["items"]; items != nil {
		children = append(children, items)
	}
	for _, p := range properties {
		children = append(children, p)
	}
	for _, child := range children {
		if err := s.checkNode(child); err != nil {
			return err
		}
	}
	return nil
}

// decodeStrictly refuses fields that the wire does not have.
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// textOr is a field that holds a string or a list of parts.
type textOr[Part any] struct {
	text  string
	parts []Part
}

func (t *textOr[Part]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return decodeStrictly(data, &t.parts)
	}
	return json.Unmarshal(data, &t.text)
}

func parseDataURL(url string) (event.Image, error) {
	mediaType, encoded, ok := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !ok || err != nil || !strings.HasPrefix(mediaType, "image/") {
		return event.Image{}, invalid("invalid image URL")
	}
	return event.Image{MediaType: mediaType, Data: data}, nil
}

// unmarked reads back the mark of a failed tool.
func unmarked(m event.Message) event.Message {
	if m.Role == event.Tool {
		m.Text, m.IsError = strings.CutPrefix(m.Text, transport.ErrorMark)
	}
	return m
}

// sign ties content to the model that wrote it.
func sign(model, content string) string {
	sum := sha256.Sum256([]byte(model + "\x00" + content))
	return base64.StdEncoding.EncodeToString(sum[:])
}
