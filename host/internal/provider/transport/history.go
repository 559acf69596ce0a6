package transport

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

// ErrorMark opens the result of a failed tool on the wires that have no flag for one.
const ErrorMark = "[error] "

const (
	maxNameLength = 64
	maxIDLength   = 40
)

// adapt sets a.Request to a copy of req that fits the endpoint.
func (a *Attempt) adapt(req model.Request, schemas *schemaCache) error {
	req.Tools = a.adaptTools(req.Tools, schemas)
	if req.MaxTokens == 0 || (a.Endpoint.MaxTokens > 0 && a.Endpoint.MaxTokens < req.MaxTokens) {
		req.MaxTokens = a.Endpoint.MaxTokens
	}
	if len(req.Messages) == 0 {
		return a.Fail(model.Rejected, "was given no message to answer")
	}
	a.afterTools = req.Messages[len(req.Messages)-1].Role == event.Tool
	messages := slices.Clone(req.Messages)
	if err := a.adaptImages(messages); err != nil {
		return err
	}
	// Servers refuse or ignore calls to tools that the request does not declare.
	flatten := len(req.Tools) == 0 || a.fit.flatHistory
	for i, m := range messages {
		if m.Native != nil && (m.Native.Route != a.Endpoint.Route || a.fit.staleState[fingerprint(m.Native)]) {
			m.Native = nil
		}
		if flatten {
			m = flattened(m)
		}
		messages[i] = tidied(m)
	}
	req.Messages = alternating(messages)
	if a.Endpoint.isClaude() {
		a.prefix = dropStaleThinking(req)
	}
	a.Request = req
	return nil
}

func (a *Attempt) adaptTools(tools []tool.Spec, schemas *schemaCache) []tool.Spec {
	if len(tools) > 0 && a.fit.noTools {
		a.fit.note(a.warning("tools_unsupported", "does not support tools, so it chats without them; use another model for work that needs tools"))
		return nil
	}
	plain := a.fit.plainSchemas || a.Endpoint.Dialect == Gemini
	adapted := make([]tool.Spec, 0, len(tools))
	for _, t := range tools {
		if safeName(t.Name) != t.Name {
			a.fit.note(a.warning("tool_skipped", "was not offered the tool %q: a name is up to %d letters, digits, _ or -", t.Name, maxNameLength))
			continue
		}
		t.Schema = schemas.normalised(t.Schema, plain)
		adapted = append(adapted, t)
	}
	return adapted
}

func (a *Attempt) adaptImages(messages []event.Message) error {
	newest := len(messages) - 1
	for newest > 0 && messages[newest].Role != event.User {
		newest--
	}
	for i := range messages {
		m := &messages[i]
		switch {
		case len(m.Images) == 0:
		case i == newest && a.fit.noVision:
			return a.Fail(model.Rejected, "cannot see images; send the message without its image, or use a model with vision")
		case i == newest:
		case a.fit.noVision || a.fit.noOlderImages:
			m.Text, m.Images = join(m.Text, "[An image was here that this model cannot be shown.]"), nil
		default:
			a.olderImages = true
		}
	}
	return nil
}

// flattened retells a call or a result as plain text.
func flattened(m event.Message) event.Message {
	if m.Role == event.Tool {
		return event.Message{Role: event.User, Text: "[Result of the " + m.ToolName + " tool]\n" + ResultText(m), Images: m.Images}
	}
	for _, call := range m.ToolCalls {
		m.Text = join(m.Text, "[Used the "+call.Name+" tool with "+string(call.Arguments)+"]")
		m.Native = nil
	}
	m.ToolCalls = nil
	return m
}

// tidied replaces what a model or a tool may have written and servers refuse.
func tidied(m event.Message) event.Message {
	if strings.TrimSpace(m.Text) == "" {
		m.Text = ""
	}
	switch {
	case m.Role == event.Tool:
		m.ToolName = safeName(m.ToolName)
		if m.Text == "" {
			m.Text = "(no text output)"
		}
	case m.Role == event.User && m.Text == "" && len(m.Images) == 0:
		m.Text = "(empty message)"
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		call.Name = safeName(call.Name)
		if len(call.Arguments) == 0 || call.Arguments[0] != '{' || !json.Valid(call.Arguments) {
			call.Arguments, _ = parseArguments(string(call.Arguments))
		}
	}
	return m
}

// alternating drops empty replies and joins neighbours of one role, in place. Chat templates insist on turns.
func alternating(messages []event.Message) []event.Message {
	out := messages[:0]
	for _, m := range messages {
		if m.Role == event.Assistant && m.Text == "" && len(m.ToolCalls) == 0 {
			continue
		}
		if last := len(out) - 1; last >= 0 && m.Role != event.Tool && out[last].Role == m.Role {
			m.Text, m.Images = join(out[last].Text, m.Text), slices.Concat(out[last].Images, m.Images)
			out = out[:last]
		}
		out = append(out, m)
	}
	if len(out) == 0 || out[len(out)-1].Role == event.Assistant {
		out = append(out, event.Message{Role: event.User, Text: "Continue."})
	}
	return out
}

// ImagesAfterResults moves the images of tool results into a user message after them, for wires whose results hold only text.
func ImagesAfterResults(messages []event.Message) []event.Message {
	if !slices.ContainsFunc(messages, func(m event.Message) bool { return m.Role == event.Tool && len(m.Images) > 0 }) {
		return messages
	}
	var out []event.Message
	var images []event.Image
	for i, m := range messages {
		if m.Role == event.Tool {
			images, m.Images = append(images, m.Images...), nil
		}
		out = append(out, m)
		if len(images) > 0 && (i+1 == len(messages) || messages[i+1].Role != event.Tool) {
			out = append(out, event.Message{Role: event.User, Text: "[The images from the tool results above.]", Images: images})
			images = nil
		}
	}
	return alternating(out)
}

// ResultText is a tool result's text, marked if the tool failed.
func ResultText(m event.Message) string {
	if m.IsError {
		return ErrorMark + m.Text
	}
	return m.Text
}

// DataURL is an image as a data: URL.
func DataURL(image event.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// SafeID returns a call's id if it is a short plain word, and otherwise a stand-in that is the same every time.
func SafeID(id string) string {
	if len(id) <= maxIDLength && safeName(id) == id {
		return id
	}
	return "call_" + hashID(id)[:24]
}

// ShortID is SafeID for servers that take exactly nine letters or digits.
func ShortID(id string) string {
	if len(id) == 9 && !strings.ContainsFunc(id, func(r rune) bool { return !isAlphanumeric(r) }) {
		return id
	}
	return hashID(id)[:9]
}

func hashID(id string) string {
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])
}

func safeName(name string) string {
	if name == "" {
		return "unknown"
	}
	name = strings.Map(func(r rune) rune {
		if r == '-' || isAlphanumeric(r) {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), maxNameLength)]
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
