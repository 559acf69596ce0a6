package fakemodel

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

// preservedThinkingPattern matches the models that check a thinking block against the conversation before it.
var preservedThinkingPattern = regexp.MustCompile(`claude-[a-z]+-(5-[1-9]\b|[6-9])`)

// signThinking returns the signature of a thinking block that follows history. Its three dot-separated parts
// cover the block, the prefix (system prompt, tool set and messages without thinking) and the previous block.
func signThinking(req Request, history []event.Message, thinking string) string {
	if !preservedThinkingPattern.MatchString(req.Model) {
		return sign(req.Model, thinking)
	}
	tools := slices.SortedFunc(slices.Values(req.Tools), func(a, b tool.Spec) int { return strings.Compare(a.Name, b.Name) })
	messages := slices.Clone(history)
	previousThinking := ""
	for i := range messages {
		if messages[i].Reasoning != "" {
			previousThinking = messages[i].Reasoning
		}
		messages[i].Reasoning = ""
		messages[i].ToolName = ""
	}
	return sign(req.Model, thinking) + "." + sign(req.System, marshal([]any{tools, messages})) + "." + sign("", previousThinking)
}

// checkThinkingPrefix verifies the thinking among blocks, the content of the turn after req.Messages.
// The first block of a request may lack its predecessor, since thinking may be removed oldest first.
func checkThinkingPrefix(req Request, blocks []anthropicBlock) error {
	if !preservedThinkingPattern.MatchString(req.Model) {
		return nil
	}
	isFirstBlock := !slices.ContainsFunc(req.Messages, func(message event.Message) bool { return message.Reasoning != "" })
	for _, block := range blocks {
		if block.Type != "thinking" {
			continue
		}
		expected := signThinking(req, req.Messages, block.Thinking)
		if isFirstBlock {
			expected = expected[:strings.LastIndexByte(expected, '.')]
		}
		if !strings.HasPrefix(block.Signature, expected) {
			return invalid("Invalid `signature` in `thinking` block. The block is bound to a different conversation. " +
				"Content that preceded this block when it was created is missing from this request, starting at `messages.0`.")
		}
	}
	return nil
}
