package host_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestCallInTextRunsAndStreamedReasoningIsReplaced(t *testing.T) {
	definition, server := onFake(t, fakemodel.Replies(
		fakemodel.Reply{Text: `[TOOL_CALLS]Glob[ARGS]{"pattern": "*.none"}`},
		fakemodel.Reply{Text: "Nothing matched, so say that.\n</think>\n\nNo files."},
	), host.Definition{Settings: `"tools": {"allowedTools": ["Glob"]}`})
	var streamedText, answer string
	for item, err := range embed(t, definition).Conversation("").Stream(t.Context(), event.Request{Text: "list"}) {
		switch fact := must(item, err).Fact.(type) {
		case event.Delta:
			if fact.Text != "" {
				streamedText = streamedText[:fact.Offset] + fact.Text
			}
		case event.Finished:
			answer = fact.Text
		}
	}
	if streamedText != "No files." || answer != "No files." {
		t.Errorf("streamed %q and answered %q, expected %q", streamedText, answer, "No files.")
	}
	if result := server.Requests()[1].Last(); result.ToolName != "Glob" || result.IsError {
		t.Errorf("the second request ends with %+v, expected the result of Glob", result)
	}
}

func TestClaudeThinkingIsReplayedOnlyAfterAnUnchangedPrefix(t *testing.T) {
	for mode, expectedCount := range map[string]int{"continuous": 3, "per-message": 1} {
		t.Run(mode, func(t *testing.T) {
			server := fakemodel.Anthropic(t, func(req fakemodel.Request) fakemodel.Reply {
				reply := fakemodel.Reply{Reasoning: fmt.Sprintf("<step %d> é", len(req.Messages)), Text: "Done."}
				if req.Last().Role == event.User {
					reply.ToolCalls = []event.ToolCall{fakemodel.Call("Glob", `{"pattern": "<é>.none"}`)}
				}
				return reply
			})
			conversation := embed(t, host.Definition{
				Model: "lab:claude-sonnet-5-6", Environ: []string{"LAB_KEY=stand-in-key-000"},
				Settings: fmt.Sprintf(`{"tools": {"allowedTools": ["Glob"]}, "runtime": {"session": {"mode": %q}},
					"providers": {"lab": {"type": "anthropic", "baseUrl": %q, "apiKeyEnv": "LAB_KEY"}}}`, mode, server.URL),
			}).Conversation("")
			for range 2 {
				must(conversation.Send(t.Context(), event.Request{Text: "list"}))
			}
			count := strings.Count(string(server.Requests()[3].Body), `"signature"`)
			if count != expectedCount || len(server.Refusals()) > 0 {
				t.Errorf("replayed %d thinking blocks, expected %d; rejections: %q", count, expectedCount, server.Refusals())
			}
		})
	}
}
