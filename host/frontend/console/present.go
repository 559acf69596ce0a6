package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/frontend/console/internal/markup"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/host/transcript"
)

// shown is an event as the page gets it: without what is large or only the host's, and with its Markdown parsed.
type shown struct {
	Seq            int64         `json:"seq,omitempty"`
	RunID          string        `json:"runId"`
	ConversationID string        `json:"conversationId"`
	At             time.Time     `json:"at"`
	Type           string        `json:"type"`
	Data           event.Fact    `json:"data"`
	Blocks         []markup.Node `json:"blocks,omitempty"`
	// Fields has the arguments of the call that needs approval.
	Fields []field `json:"fields,omitempty"`
}

// field is an argument as it was written. A browser's own parser would round a long number and drop a repeated key,
// and a person would then approve something other than what runs.
type field struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

func present(e event.Event) shown {
	view := shown{Seq: e.Seq, RunID: e.RunID, ConversationID: e.ConversationID, At: e.At, Type: e.Fact.Type(), Data: e.Fact}
	switch fact := e.Fact.(type) {
	case event.Accepted:
		fact.Request.Env = nil
		view.Data = fact
	case event.UserSaid:
		fact.Images = transcript.StripImageData(fact.Images)
		view.Data = fact
	case event.ModelReplied:
		fact.Message = view.take(fact.Message)
		view.Data = fact
	case event.Inherited:
		fact.Message = view.take(fact.Message)
		view.Data = fact
	case event.ToolFinished:
		fact.Images, fact.Files = transcript.StripImageData(fact.Images), withoutPaths(fact.Files)
		if app := fact.App; app != nil {
			fact.App = &event.App{Server: app.Server, Tool: app.Tool, URI: app.URI}
		}
		view.Data = fact
	case event.ApprovalAsked:
		view.Fields = fieldsOf(fact.Call)
	case event.Finished:
		fact.Files = withoutPaths(fact.Files)
		view.Data, view.Blocks = fact, markup.Blocks(cmp.Or(fact.ClosingText(), fact.Partial))
	}
	return view
}

// take parses a message into the view, and returns what the page needs of the rest.
func (view *shown) take(message event.Message) event.Message {
	if message.Role != event.User && message.Role != event.Tool {
		view.Blocks = markup.Blocks(message.Text)
	}
	calls := make([]event.ToolCall, len(message.ToolCalls))
	for i, call := range message.ToolCalls {
		calls[i] = event.ToolCall{ID: call.ID, Name: call.Name}
	}
	message.Native, message.Images, message.ToolCalls = nil, transcript.StripImageData(message.Images), calls
	return message
}

func fieldsOf(call event.ToolCall) []field {
	if call.Malformed != "" {
		return []field{{"malformed", call.Malformed}}
	}
	fields := []field{}
	members, _ := jsonutil.ParseObject(call.Arguments) // any other value has no fields
	for _, member := range members {
		fields = append(fields, field{member.Name, textOf(member.Value)})
	}
	return fields
}

func textOf(raw json.RawMessage) (text string) {
	if raw[0] == '"' && json.Unmarshal(raw, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	if len(raw) <= 60 || json.Indent(&indented, raw, "", "  ") != nil {
		return string(raw)
	}
	return indented.String()
}

func withoutPaths(files []event.File) (named []event.File) {
	for _, file := range files {
		file.Path = ""
		named = append(named, file)
	}
	return named
}
