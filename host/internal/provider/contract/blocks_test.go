package contract

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in %s", part, text)
		}
	}
}

func TestAnthropicCacheBreakpoints(t *testing.T) {
	r := only(transport.Anthropic)[0].replying(t, fine)
	r.accepted(ask(user("one"), said("two"), user("three"), called("a"), result("a", "four")))
	type marked struct {
		Mark *struct{} `json:"cache_control"`
	}
	var body struct {
		Tools, System []marked
		Messages      []struct{ Content []marked }
	}
	if err := json.Unmarshal(r.sent().Body, &body); err != nil {
		t.Fatal(err)
	}
	marks := []bool{body.Tools[0].Mark != nil, body.System[0].Mark != nil}
	for _, m := range body.Messages {
		marks = append(marks, m.Content[0].Mark != nil)
	}
	equal(t, "marks on tools, system and each turn", jsonOf(t, marks), "[true,true,false,false,true,false,true]")
}

func TestAnthropicReplaysBlocksInOrder(t *testing.T) {
	r := rawStream(t, transport.Anthropic, `{"type":"message","stop_reason":"tool_use","content":[
		{"type":"redacted_thinking","data":"SECRET1"},{"type":"text","text":"Before."},
		{"type":"redacted_thinking","data":"SECRET2"},{"type":"text","text":" After."},
		{"type":"tool_use","id":"toolu_1","name":"Read","input":{}}]}`)
	req := continued(t, r.accepted(hello))
	r.accepted(req)
	inOrder(t, string(r.sent().Body), "SECRET1", `"Before."`, "SECRET2", `" After."`, "renamed")

	req.Messages[1].Text = "[redacted]"
	r.accepted(req)
	inOrder(t, string(r.sent().Body), "SECRET1", "[redacted]", "SECRET2", "renamed")
}

func TestAnthropicThinkingOnABudget(t *testing.T) {
	r := only(transport.Anthropic)[0].replying(t, thoughtful, fine)
	r.endpoint.Model = "claude-haiku-4-5"
	req := continued(t, r.accepted(hello))
	for limit, want := range map[int]string{0: "thinking:{budget_tokens:16384,type:enabled}", 4096: "thinking:{budget_tokens:3072,type:enabled}", 1000: ""} {
		req.MaxTokens = limit
		r.accepted(req)
		equal(t, "thinking", r.effortFields(), want)
	}
	req.MaxTokens, req.Messages[1].Native = 0, nil
	r.accepted(req)
	equal(t, "thinking amid another model's turn", r.effortFields(), "")
}

func TestResponsesKeepsPhasesAndStoresNothing(t *testing.T) {
	r := rawStream(t, transport.OpenAI, `{"object":"response","status":"completed","output":[
		{"type":"reasoning","id":"rs_1","summary":[{"text":"One."},{"text":"Two."}]},
		{"type":"message","phase":"commentary","content":[{"text":"Before."}]},
		{"type":"function_call","call_id":"c","name":"Read","arguments":"{}"},
		{"type":"message","phase":"final_answer","content":[{"text":"After."}]},
		{"type":"reasoning","id":"rs_2","encrypted_content":"dangling"}]}`)
	first := r.accepted(hello)
	equal(t, "reply", first.Message.Reasoning+"|"+first.Message.Text, "One.\n\nTwo.|Before.\n\nAfter.")
	r.accepted(continued(t, first))
	inOrder(t, string(r.sent().Body), `"Before."`, "commentary", "renamed", `"After."`, "final_answer", `"store":false`)
}

func TestResponsesRefusalsAndErrorEvents(t *testing.T) {
	rawStream(t, transport.OpenAI, fakemodel.Events(`{"type":"response.output_item.done","item":{"type":"message","content":[{"type":"refusal","refusal":"No."}]}}`)...).
		fails(hello, model.Rejected, "declined", "No.")
	rawStream(t, transport.OpenAI, fakemodel.Events(`{"type":"error","code":"context_length_exceeded","message":"Too long."}`)...).
		fails(hello, model.Overflow, "Too long.")
}

func TestResponsesGivesAnEarlierReplyItsType(t *testing.T) {
	r := only(transport.OpenAI)[0].replying(t, fine)
	r.accepted(ask(user("one"), said("two"), user("three")))
	contains(t, string(r.sent().Body), `"role":"assistant","type":"message"`)
}

func TestResponsesWithoutOutputIndexes(t *testing.T) {
	const (
		thought = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":""}`
		message = `{"type":"message","id":"msg_1","content":[{"type":"output_text","text":"Looking."}]}`
		call    = `{"type":"function_call","call_id":"fc_1","name":"Read","arguments":"{}"}`
	)
	reply := rawStream(t, transport.OpenAI, fakemodel.Events(
		`{"type":"response.reasoning_text.delta","item_id":"rs_1","delta":"Hm."}`,
		`{"type":"response.output_text.delta","item_id":"msg_1","delta":"Looking."}`,
		`{"type":"response.function_call_arguments.delta","item_id":"fc_1","delta":"{}"}`,
		`{"type":"response.output_item.done","item":`+thought+`}`,
		`{"type":"response.output_item.done","item":`+message+`}`,
		`{"type":"response.output_item.done","item":`+call+`}`,
		`{"type":"response.completed","response":{"status":"completed","output":[`+thought+`,`+message+`,`+call+`]}}`,
	)...).accepted(hello).Message
	equal(t, "reply", reply.Reasoning+"|"+reply.Text+"|"+callsOf(reply), "Hm.|Looking.|Read{}")
}

func TestResponsesNoticesACutThatIsCalledCompleted(t *testing.T) {
	for written, want := range map[int]string{47: "", 48: "output_limit"} {
		r := only(transport.OpenAI)[0].replying(t, fakemodel.Reply{Text: "Once upon", Usage: event.Usage{InputTokens: 9, OutputTokens: written}})
		r.endpoint.MaxTokens = 48
		equal(t, "warnings", codes(r.accepted(hello)), want)
	}
}
