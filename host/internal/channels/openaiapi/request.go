package openaiapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"uuid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/schema/jsoninput"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// body is a request for a completion.
type body struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	User          string    `json:"user"`
	Temperature   *float64  `json:"temperature"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Metadata object `json:"metadata"`
	// fields is the whole body.
	fields object
}

func parseBody(data []byte, modelID string) (sent body, err error) {
	text, err := textutil.Decode(data)
	if err != nil {
		return sent, fmt.Errorf("the body is not JSON text: %w", err)
	}
	err = cmp.Or(jsoninput.Decode([]byte(text), &sent), json.Unmarshal([]byte(text), &sent.fields))
	if fieldError, ok := errors.AsType[*jsoninput.FieldError](err); ok {
		return sent, fieldError
	}
	if err != nil {
		return sent, fmt.Errorf(`the body is not a JSON object; send one such as {"model":%q,"messages":[{"role":"user","content":"Hello"}]}`, modelID)
	}
	for name := range strings.FieldsSeq("tools tool_choice functions function_call response_format audio modalities") {
		if sent.fields[name] != nil {
			return sent, fmt.Errorf("%s is not supported: the agent runs its own tools and answers in text; leave it out", name)
		}
	}
	if sent.Model != modelID {
		return sent, fmt.Errorf("model has to be %q, which is openaiApi.modelId", modelID)
	}
	if len(sent.Messages) == 0 {
		return sent, errors.New("messages is missing or empty")
	}
	return sent, nil
}

// unapplied names the sampling fields that ask for something other than the default.
func (b body) unapplied() (warnings []event.Warning) {
	neutral := object{"top_p": 1.0, "n": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0, "logprobs": false}
	var names []string
	for name := range strings.FieldsSeq("top_p n presence_penalty frequency_penalty logprobs top_logprobs logit_bias max_tokens max_completion_tokens seed stop reasoning_effort") {
		if value := b.fields[name]; value != nil && value != neutral[name] && !slices.Contains([]string{"[]", "map[]"}, fmt.Sprint(value)) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []event.Warning{{Code: "sampling_ignored", Text: "Not applied, because the agent's config sets its model: " + strings.Join(names, ", ") + "."}}
}

// namedConversation returns the id that the client gave its chat, if it gave one.
func (b body) namedConversation(header http.Header) string {
	for _, candidate := range []any{
		b.Metadata["conversation_id"], b.Metadata["conversationId"], b.Metadata["chat_id"], b.Metadata["chatId"],
		b.fields["conversation_id"], b.fields["conversationId"], header.Get("X-OpenWebUI-Chat-Id"), header.Get("X-Conversation-Id"),
	} {
		if id, isText := candidate.(string); isText && strings.TrimSpace(id) != "" {
			return strings.TrimSpace(id)
		}
	}
	return ""
}

// request takes the earlier turns from the agent's history or from the client's transcript, and never from both.
func (b body) request(header http.Header) (event.Request, []event.Warning, error) {
	turns, warnings, err := readTurns(b.Messages)
	if err != nil {
		return event.Request{}, nil, err
	}
	req := event.Request{ID: uuid.New().String(), Channel: Name, ConversationID: b.namedConversation(header), DedupeKey: header.Get("Idempotency-Key")}
	req.Temperature = b.Temperature
	if len(b.Metadata) > 0 {
		req.Metadata, _ = json.Marshal(b.Metadata) // What was decoded encodes.
	}
	answered := 0
	for i, one := range turns {
		if one.role == "assistant" {
			answered = i + 1
		}
	}
	continues := req.ConversationID != "" && answered > 0
	if continues {
		turns = slices.DeleteFunc(turns[answered:], func(one turn) bool { return one.role != "user" })
	} else if answered == 0 {
		req.ConversationID = cmp.Or(req.ConversationID, strings.TrimSpace(b.User))
	}
	req.ConversationID = cmp.Or(req.ConversationID, "openai-api:"+req.ID)
	if !slices.ContainsFunc(turns, turn.saysSomething) {
		return req, nil, errors.New("there is nothing to answer; end messages with a user message that has text or an image")
	}
	var dropped []event.Warning
	req.Text, req.Images, dropped = join(turns, !continues)
	return req, slices.Concat(b.unapplied(), warnings, dropped), nil
}

// fromOpenWebUI recognises the one client that draws tool calls from HTML in the content.
func fromOpenWebUI(header http.Header) bool {
	for name := range header {
		if strings.HasPrefix(name, "X-Openwebui-") {
			return true
		}
	}
	return false
}
