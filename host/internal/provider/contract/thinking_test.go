package contract

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// startThinkingConversation returns a Claude route that checks prefixes, and a request that replays three of its replies.
func startThinkingConversation(t *testing.T) (*rig, model.Request) {
	r := only(transport.Anthropic)[0].start(t, func(req fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Reasoning: fmt.Sprintf("<thought%d>", len(req.Messages)), Text: "Answer."}
	})
	r.endpoint.Model = "claude-sonnet-5-6"
	req := ask(user("first", picture))
	for range 3 {
		appendReply(t, r, &req)
	}
	return r, req
}

// appendReply adds the model's reply, as loaded from storage, and another user message to req.
func appendReply(t *testing.T, r *rig, req *model.Request) {
	var stored event.Message
	if err := json.Unmarshal([]byte(jsonOf(t, r.accepted(*req).Message)), &stored); err != nil {
		t.Fatal(err)
	}
	req.Messages = append(req.Messages, stored, user("next"))
}

func countThinkingBlocks(r *rig) int { return bytes.Count(r.sent().Body, []byte(`"signature"`)) }

func TestThinkingAfterAnEditIsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		edit          func(*model.Request)
		expectedCount int
	}{
		"no edit":           {func(*model.Request) {}, 3},
		"rewind":            {func(req *model.Request) { req.Messages = req.Messages[:5] }, 2},
		"compaction":        {func(req *model.Request) { req.Messages = slices.Replace(req.Messages, 0, 3, user("summary")) }, 0},
		"system prompt":     {func(req *model.Request) { req.System += " Today is Friday." }, 0},
		"tool description":  {func(req *model.Request) { req.Tools[0].Description += " Fast." }, 0},
		"image removed":     {func(req *model.Request) { req.Messages[0].Images = nil }, 0},
		"message redacted":  {func(req *model.Request) { req.Messages[4].Text = "[redacted]" }, 2},
		"middle block lost": {func(req *model.Request) { req.Messages[3].Native = nil }, 1},
		"no stored digest":  {func(req *model.Request) { req.Messages[1].Native.Digest = "" }, 0},
		"thinking redacted": {func(req *model.Request) {
			native := req.Messages[3].Native
			native.Data = bytes.ReplaceAll(native.Data, []byte("thought"), []byte("[redacted]"))
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r, req := startThinkingConversation(t)
			c.edit(&req)
			appendReply(t, r, &req)
			equal(t, "thinking blocks after the edit", countThinkingBlocks(r), c.expectedCount)
			r.accepted(req)
			equal(t, "thinking blocks one turn later", countThinkingBlocks(r), c.expectedCount+1)
		})
	}
}

func TestPrefixMismatchErrorIsRepaired(t *testing.T) {
	mismatch := fakemodel.Reply{Status: 400, Error: "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different " +
		"conversation. Content that preceded this block when it was created is missing from this request, starting at `messages.0`."}
	r := only(transport.Anthropic)[0].replying(t, fakemodel.Reply{Reasoning: "Hm.", Text: "Answer."}, mismatch, fine)
	req := ask(user("first"))
	appendReply(t, r, &req)
	equal(t, "warnings", codes(r.answer(req)), "history_repaired")
	equal(t, "thinking blocks", countThinkingBlocks(r), 0)
}

func TestOtherModelsKeepReasoningAfterAnEdit(t *testing.T) {
	r := only(transport.DeepSeek)[0].replying(t, thoughtful, fine)
	req := continued(t, r.accepted(hello))
	req.Messages[0].Text = "summary"
	r.accepted(req)
	equal(t, "replayed reasoning", r.sent().Messages[1].Reasoning, thoughtful.Reasoning)
}

func TestEagerInputStreamingIsRequestedUntilRejected(t *testing.T) {
	rejection := fakemodel.Reply{Status: 400, Error: "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"}
	r := only(transport.Anthropic)[0].replying(t, fine, rejection, fine)
	r.accepted(hello)
	contains(t, string(r.sent().Body), `"eager_input_streaming":true`)
	equal(t, "warnings", codes(r.answer(hello)), "field_unsupported")
	lacks(t, string(r.sent().Body), "eager_input_streaming")
}
