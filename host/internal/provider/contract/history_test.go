package contract

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

var thoughtful = fakemodel.Reply{Reasoning: "I should <look> first.", Text: "Looking.", ToolCalls: []event.ToolCall{fakemodel.Call("Read", `{"path":"a"}`)}}

// continued is the request after a reply with one call, as the host makes it: stored, loaded and with a new id.
func continued(t *testing.T, reply model.Reply) model.Request {
	t.Helper()
	var stored event.Message
	if err := json.Unmarshal([]byte(jsonOf(t, reply.Message)), &stored); err != nil {
		t.Fatal(err)
	}
	stored.ToolCalls[0].ID = "renamed"
	req := ask(user("hi"), stored, result("renamed", "contents"))
	req.Effort = "high"
	return req
}

func TestReasoningReturnsToItsRoute(t *testing.T) {
	each(t, dialects, func(t *testing.T, w target) {
		r := w.replying(t, thoughtful, fine)
		first := r.accepted(hello)
		r.accepted(continued(t, first))

		seen, replayed := thoughtful.Reasoning, thoughtful.Reasoning
		switch w.dialect {
		case transport.Gemini:
			seen, replayed = "", ""
			contains(t, string(r.sent().Body), "thought_signature")
			lacks(t, string(r.sent().Body), "skip_thought")
		case transport.Groq:
			replayed = ""
		}
		equal(t, "reasoning", first.Message.Reasoning, seen)
		turn := r.sent().Messages[1]
		equal(t, "replayed turn", turn.Reasoning+turn.Text+callsOf(turn), replayed+`Looking.Read{"path":"a"}`)
	})
}

func TestAnyRouteContinuesAnyOther(t *testing.T) {
	each(t, dialects, func(t *testing.T, from target) {
		req := continued(t, from.replying(t, thoughtful).accepted(hello))
		each(t, dialects, func(t *testing.T, to target) {
			r := to.replying(t, fine)
			r.endpoint.Model += "-other"
			r.endpoint.Route += "-other"
			r.accepted(req)
			turn := r.sent().Messages[1]
			equal(t, "replayed turn", turn.Reasoning+turn.Text+callsOf(turn), `Looking.Read{"path":"a"}`)
		})
	})
}

func TestARefusedSignatureIsStrippedOnce(t *testing.T) {
	each(t, only(transport.Anthropic, transport.OpenAI, transport.Gemini, transport.OpenRouter), func(t *testing.T, w target) {
		req := continued(t, w.replying(t, thoughtful).accepted(hello))
		r := w.replying(t, fine)
		r.endpoint.Model += "-updated"
		equal(t, "warnings", codes(r.answer(req)), "history_repaired")
		r.answer(req)
		equal(t, "refusals", len(r.Refusals()), 1)

		fresh := w.replying(t, thoughtful)
		fresh.endpoint = r.endpoint
		fresh.endpoint.BaseURL = fresh.URL
		r.answer(continued(t, fresh.accepted(hello)))
		if w.dialect != transport.Gemini {
			equal(t, "newer reasoning", r.sent().Messages[1].Reasoning, thoughtful.Reasoning)
		}
	})
}

func TestAwkwardHistoryIsAcceptedAsFirstSent(t *testing.T) {
	long := strings.Repeat("x", 90)
	broken := called("b")
	broken.ToolCalls[0].Arguments = nil
	cases := map[string][]event.Message{
		"users in a row":   {user("one"), user("two")},
		"user after tool":  {user("one"), called("a"), result("a", "out"), user("two")},
		"empty messages":   {user(""), said("one"), user(" "), said(" \n"), user("two"), called("a"), result("a", "")},
		"replies in a row": {user("one"), said("two"), called("a"), result("a", "out")},
		"foreign ids":      {user("one two"), called("fs.Read:0", long+"1", long+"2"), result("fs.Read:0", "x"), result(long+"1", "y"), result(long+"2", "z")},
		"no arguments":     {user("one two"), broken, result("b", "out")},
		"ends on a reply":  {user("one"), said("two")},
	}
	each(t, dialects, func(t *testing.T, w target) {
		for name, history := range cases {
			t.Run(name, func(t *testing.T) {
				r := w.replying(t, fine)
				r.accepted(ask(history...))
				contains(t, jsonOf(t, r.sent().Messages), "one", "two")
				first := string(r.sent().Body)
				r.accepted(ask(history...))
				equal(t, "the same request again", string(r.sent().Body), first)

				r.accepted(model.Request{Messages: history})
				contains(t, jsonOf(t, r.sent().Messages), "one", "two")
			})
		}
	})
}

func TestA400AboutOurHistoryIsRepaired(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		req := ask(user("hi"), called("a"), result("a", "contents"))
		r := w.replying(t, fakemodel.Reply{Status: 400, Error: "Invalid parameter: 'tool_call_id' has the wrong form"}, fine)
		equal(t, "warnings", codes(r.answer(req)), "history_repaired")
		contains(t, r.sent().Messages[1].Text+r.sent().Last().Text, "Read", `{"path":"a"}`, "contents")
		equal(t, "tools still offered", len(r.sent().Tools), 1)
		r.answer(req)
		equal(t, "the next request's last role", r.sent().Last().Role, event.Tool)

		stubborn := w.replying(t, fakemodel.Reply{Status: 400, Error: "bad tool_call_id"})
		stubborn.fails(req, model.Rejected, "bad tool_call_id")
		equal(t, "requests", len(stubborn.Requests()), 2)
	})
}

func TestAModelWithoutToolsStillChats(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		for refusals, stated := range []*bool{new(false), nil} {
			r := w.start(t, fakemodel.Replies(fine), fakemodel.NoTools)
			r.endpoint.ToolUse = stated
			req := ask(user("hi"), called("a"), result("a", "contents"), user("and?"))
			equal(t, "warnings", codes(r.answer(req)), "tools_unsupported")
			contains(t, r.sent().Last().Text, "contents", "and?")
			equal(t, "warnings the second time", codes(r.answer(req)), "")
			equal(t, "refusals", len(r.Refusals()), refusals)
		}
	})
}

func TestALimitIsRememberedOnlyIfTheResendWorked(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		r := w.replying(t, fakemodel.Reply{Status: 500, Error: "tools param requires --jinja flag"}, fakemodel.Reply{Status: 503}, fine)
		r.fails(hello, model.Unavailable)
		r.answer(hello)
		equal(t, "tools", len(r.sent().Tools), 1)
	})
}

func TestAModelWithoutThinkingStillChats(t *testing.T) {
	each(t, append(only(transport.Mistral, transport.OpenRouter, transport.Groq), wires...), func(t *testing.T, w target) {
		req := hello
		req.Effort = "high"
		r := w.start(t, fakemodel.Replies(fine), fakemodel.NoThinking)
		contains(t, codes(r.answer(req)), "effort_unsupported")
		refusals := len(r.Refusals())
		r.answer(req)
		equal(t, "refusals", len(r.Refusals()), refusals)

		stated := w.start(t, fakemodel.Replies(fine), fakemodel.NoThinking)
		stated.endpoint.Reasoning = new(false)
		stated.accepted(req)
	})
}

func TestImages(t *testing.T) {
	each(t, dialects, func(t *testing.T, w target) {
		r := w.replying(t, fine)
		r.accepted(ask(user("", picture), called("a", "b"), result("a", "", picture), result("b", "text"), user("and?")))
		var images []event.Image
		for _, m := range r.sent().Messages {
			images = append(images, m.Images...)
		}
		equal(t, "images", jsonOf(t, images), jsonOf(t, []event.Image{picture, picture}))
	})
}

func TestAModelWithoutVision(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		for _, stated := range []*bool{new(false), nil} {
			r := w.start(t, fakemodel.Replies(fine), fakemodel.NoVision)
			r.endpoint.Vision = stated
			r.fails(ask(user("what is this?", picture)), model.Rejected, "cannot see images")
			r.answer(ask(user("what is this?", picture), user("never mind"), called("a"), result("a", "", picture)))
			contains(t, r.sent().Messages[0].Text, "An image was here")
			contains(t, r.sent().Last().Text, "An image was here")
		}
	})
}

func TestAnUnreadableImageDoesNotBlockLaterTurns(t *testing.T) {
	each(t, wires, func(t *testing.T, w target) {
		r := w.start(t, func(req fakemodel.Request) fakemodel.Reply {
			if transport.HasImages(req.Messages) {
				return fakemodel.Reply{Status: 400, Error: "Could not process image"}
			}
			return fine
		})
		r.fails(ask(user("see", picture)), model.Rejected, "Could not process image")
		equal(t, "warnings", codes(r.answer(ask(user("see", picture), user("never mind")))), "history_repaired")
	})
}

func TestOneBadToolNeverFailsTheRequest(t *testing.T) {
	req := hello
	req.Tools = []tool.Spec{{Name: "a.b/c", Schema: readTool.Schema}}
	for i, schema := range []string{
		`null`, `true`, `{}`, `{"type":"string"}`,
		`{"properties":{"list":{"type":"array"},"map":{"type":"object"},"any":true},"required":["list","gone"]}`,
		`{"$schema":"x","type":"object","properties":{"n":{"type":["integer","null"],"required":true}},"additionalProperties":false}`,
		`{"$ref":"#/$defs/t","$defs":{"t":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/t"}}}}}}`,
		`{"oneOf":[{"properties":{"a":{"const":1}}},{"properties":{"b":{"anyOf":[{"type":"null"},{"type":"array"}]}}}]}`,
	} {
		req.Tools = append(req.Tools, tool.Spec{Name: fmt.Sprint("t", i), Schema: json.RawMessage(schema)})
	}
	each(t, dialects, func(t *testing.T, w target) {
		r := w.replying(t, fine)
		equal(t, "warnings", codes(r.accepted(req)), "tool_skipped")
		equal(t, "tools", len(r.sent().Tools), len(req.Tools)-1)
	})
	each(t, wires, func(t *testing.T, w target) {
		r := w.start(t, func(req fakemodel.Request) fakemodel.Reply {
			if strings.Contains(string(req.Tools[0].Schema), "pattern") {
				return fakemodel.Reply{Status: 400, Error: "JSON schema conversion failed: Pattern must start with '^'"}
			}
			return fine
		})
		req.Tools = []tool.Spec{{Name: "t", Schema: json.RawMessage(`{"properties":{"a":{"type":"string","pattern":"x"}}}`)}}
		equal(t, "warnings", codes(r.answer(req)), "schemas_simplified")
	})
}
