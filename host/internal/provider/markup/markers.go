package markup

import (
	"strings"
	"sync"
)

type markerKind int

const (
	// reasoningStart opens a reasoning block that ends at the marker's closer.
	reasoningStart markerKind = iota
	// reasoningEnd closes a block that the chat template opened in the prompt.
	reasoningEnd
	// answerStart is a header of visible text. As the reply's first marker it also acts as reasoningEnd.
	answerStart
	// answerTagStart and answerTagEnd are ordinary XML tags that wrap the answer only directly after reasoning.
	answerTagStart
	answerTagEnd
	// controlToken is removed from the text.
	controlToken
	// callWrapper precedes one or more calls, and callHead is the start of a call.
	callWrapper
	callHead
	// untaggedCall is the start of JSON or Python that is a call only if it names an offered tool.
	untaggedCall
)

// marker is one piece of a model family's markup. See matchPattern for the syntax of pattern and closer.
type marker struct {
	pattern, closer string
	kind            markerKind
	// leadingOnly restricts the marker to the start of the reply.
	leadingOnly bool
}

// reasoningMarkers and markerPatterns follow the parsers and chat templates of llama.cpp and vLLM.
var reasoningMarkers = []marker{
	{pattern: "<think%s>", closer: "</think%s>"}, // DeepSeek, Qwen, GLM, Hunyuan and most others
	{pattern: "<thinking>", closer: "</thinking>"},
	{pattern: "<seed:think>", closer: "</seed:think>"},
	{pattern: "<mm:think>", closer: "</mm:think>"},                                // MiniMax M3
	{pattern: "<ifm|think>", closer: "</ifm|think>"},                              // K2 Horizon
	{pattern: "<ifm|think_%n>", closer: "</ifm|think_%n>"},                        // K2 Horizon
	{pattern: "[THINK]", closer: "[/THINK]"},                                      // Mistral
	{pattern: "◁think▷", closer: "◁/think▷"},                                      // Kimi VL
	{pattern: "<|open|>think<|sep|>", closer: "<|close|>think<|sep|>"},            // Kimi K3
	{pattern: "<|START_THINKING|>", closer: "<|END_THINKING|>"},                   // Command
	{pattern: "<|inner_prefix|>", closer: "<|inner_suffix|>"},                     // Apertus
	{pattern: "<|channel>thought", closer: "<channel|>"},                          // Gemma 4
	{pattern: "<|channel|> analysis <|message|>", closer: "<|end|>"},              // Harmony
	{pattern: "to=self<|message|>", closer: "<|eom|>"},                            // Muse
	{pattern: "<|think|>", closer: "<|end|>"},                                     // Solar
	{pattern: "<|content_thinking|>", closer: "<|end_message|>"},                  // Inkling
	{pattern: "<|plamo:begin_think:plamo|>", closer: "<|plamo:end_think:plamo|>"}, // PLaMo
	{pattern: "<|begin_of_thought|>", closer: "<|end_of_thought|>"},
	{pattern: "<ctrl1>", closer: "<ctrl2>"}, // Ergo
	{pattern: "<thought>", closer: "</thought>", leadingOnly: true},
	{pattern: "<thoughts>", closer: "</thoughts>", leadingOnly: true},
	{pattern: "<Thought>", closer: "</Thought>", leadingOnly: true},
	{pattern: "<THINK>", closer: "</THINK>", leadingOnly: true},
	{pattern: "<reflection>", closer: "</reflection>", leadingOnly: true},
	{pattern: "<scratchpad>", closer: "</scratchpad>", leadingOnly: true},
	{pattern: "<inner_monologue>", closer: "</inner_monologue>", leadingOnly: true},
	{pattern: "<reasoning>", closer: "</reasoning>", leadingOnly: true},
	{pattern: "<scratch_pad>", closer: "</scratch_pad>", leadingOnly: true},                        // Hermes
	{pattern: "Here is my thought process:", closer: "Here%w my response:", leadingOnly: true},     // Granite 3.2
	{pattern: "Here's my thought process:", closer: "Here%w my response:", leadingOnly: true},      // Granite 3.2
	{pattern: "Here are my reasoning steps:", closer: "[BEGIN FINAL RESPONSE]", leadingOnly: true}, // Apriel
}

// markerPatterns is in order of precedence, after the starts of reasoningMarkers and before their closers.
var markerPatterns = []struct {
	kind     markerKind
	patterns []string
}{
	{reasoningEnd, []string{"assistantfinal"}}, // Harmony, decoded without its special tokens
	{answerStart, []string{
		"<|channel|> final <|message|>", "<|channel|> final %n <|message|>", "<|channel|> final <|constrain|> %n <|message|>",
		"<|channel|> commentary <|message|>", "to=user<|message|>", "to=commentary<|message|>", "<|START_RESPONSE|>", "<|START_TEXT|>",
		"<|open|>response<|sep|>", "<|content|>", "<|content_text|>", "<|begin_of_solution|>",
	}},
	{answerTagStart, []string{"<response>", "<answer>\n"}},
	{answerTagEnd, []string{"</response>", "</answer>"}},
	{callWrapper, []string{
		"<tool_call%s>", "<tool_calls%s>", // Hermes, Qwen, GLM, Granite, Hunyuan, Jamba, MiniMax M1, Apriel, xLAM
		"<function_call>", "<function_calls>", "<TOOLCALL>", // Granite 20B, Claude, OLMo, Nemotron
		"<%n:tool_call>", "<%n:function_calls>", // Seed-OSS, MiniMax M2, Muse
		"<longcat_tool_call>", "<zyphra_tool_call>", "<dots_function_call>", "<ifm|tool_call>", "<ifm|tool_calls>",
		"]<]minimax[>[<tool_call>", "[TOOL_CALLS]", "[TOOL_REQUEST]", // MiniMax M3, Mistral, LM Studio
		"<|python_tag|>", "<|python_start|>", "<|tool_call_start|>", // Llama 3, Llama 4, LFM2
		"<|tool_call|>", "<|tool_call>", "<start_function_call>", // Granite 3, Phi-4, Gemma 4, FunctionGemma
		"<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>", "<｜tool_calls_begin｜>", "<｜tool_call_begin｜>", // DeepSeek, Step
		"<｜DSML｜ function_calls>", "<｜DSML｜ tool_calls>", "<｜DSML｜ calls>", // DeepSeek V3.2 and later
		"<|tool_calls_section_begin|>", "<|tool_call_begin|>", "<|open|>tools<|sep|>", // Kimi
		"<|START_ACTION|>", "<|action_start|> <|plugin|>", "<|tools_prefix|>", // Command, InternLM, Apertus
		"<|tool_calls|>", "<|tool_call:begin|>", "<|function_call|>", "function call<|role_sep|>", // Solar, GigaChat
		"<|message_model|>%n<|content_invoke_tool_json|>", "<|content_invoke_tool_json|>", "<ctrl3>", // Inkling, Ergo
		"<|plamo:begin_tool_requests:plamo|>", "<|plamo:begin_tool_request:plamo|>", "<|plamo:begin_tool_name:plamo|>",
	}},
	{controlToken, []string{
		"<|start|> assistant", "<|channel|> commentary to=assistant", "<|begin|>assistant", "<|message_model|>", "<|channel>", ">>>all\n",
		"<|end|>", "<|return|>", "<|call|>", "<|calls|>", "<|flush|>", "<|eom|>", "<|eot|>", "<|eom_id|>", "<|eot_id|>", "<|im_end|>", "<turn|>",
		"<|END_RESPONSE|>", "<|END_TEXT|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>", "<|end_message|>", "<|message_sep|>",
		"<|content_model_end_sampling|>", "<|end_of_solution|>", "[END FINAL RESPONSE]", "<｜end▁of▁sentence｜>",
	}},
	{callHead, []string{
		"<function=", "<function name=", "<invoke name=", "<%n:invoke name=", "<｜DSML｜ invoke name=", "functools[",
		"<|channel|> %n to=", "to=functions.", "to=%n<|", "commentary to=functions.", "assistantcommentary to=", // Harmony, Muse
	}},
	{untaggedCall, []string{"[ %n( %n =", "[ %n( )", `[ %n("`, ">>>%n\n{", "call:%n{", "```tool_code"}},
}

// jsonCallKeys are the first members of a call in bare JSON, as Llama 3, xLAM and Command R+ write it.
var jsonCallKeys = []string{
	`"name" :`, `"tool_name" :`, `"tool" :`, `"function" :`, `"type" : "function"`, `"tool_call`, `"arguments" :`, `"parameters" :`,
}

// getMarkerIndex returns the markers by the first byte of their pattern, in order of precedence.
var getMarkerIndex = sync.OnceValue(func() *[256][]marker {
	var index [256][]marker
	addMarker := func(m marker) { index[m.pattern[0]] = append(index[m.pattern[0]], m) }
	for _, m := range reasoningMarkers {
		addMarker(m)
	}
	for _, group := range markerPatterns {
		for _, pattern := range group.patterns {
			addMarker(marker{pattern: pattern, kind: group.kind})
		}
	}
	for _, m := range reasoningMarkers {
		if !isLetter(m.closer[0]) {
			addMarker(marker{pattern: m.closer, kind: reasoningEnd})
		}
	}
	for _, key := range jsonCallKeys {
		for _, value := range []string{"{ " + key, "[ { " + key} {
			for _, prefix := range []string{"", "<tools> ", "<tool_use> ", "Action: ```json ", "```json ", "``` "} {
				addMarker(marker{pattern: prefix + value, kind: untaggedCall, leadingOnly: strings.HasPrefix(prefix, "`")})
			}
		}
	}
	return &index
})

// Results of matchPattern other than a length.
const (
	noMatch      = -1
	partialMatch = -2
)

// maxWildcardLength bounds a wildcard, and with it the text that is buffered for a partial match.
const maxWildcardLength = 128

// matchPattern returns the length of pattern's match at the start of text. It returns partialMatch if more text could
// change the result and isFinal is false. In pattern, a space is optional white space, %n is a name, %s is an optional
// ":name" and %w is "'s" or " is".
func matchPattern(pattern, text string, isFinal bool) int {
	offset := 0
	for i := 0; i < len(pattern); i++ {
		start := offset
		isMatch := true
		switch pattern[i] {
		case ' ':
			offset += countPrefix(text[offset:], isSpace)
		case '%':
			i++
			offset += matchWildcard(pattern[i], text[offset:])
			isMatch = offset > start || pattern[i] == 's'
		default:
			isMatch = offset < len(text) && text[offset] == pattern[i]
			if isMatch {
				offset++
				continue
			}
		}
		if offset == len(text) && !isFinal {
			return partialMatch
		}
		if !isMatch {
			return noMatch
		}
	}
	return offset
}

func matchWildcard(wildcard byte, text string) int {
	switch {
	case wildcard == 'n':
		return countPrefix(text, isNameByte)
	case wildcard == 'w':
		return countPrefix(text, func(b byte) bool { return strings.IndexByte("' is", b) >= 0 })
	case strings.HasPrefix(text, ":"):
		return 1 + countPrefix(text[1:], isNameByte)
	}
	return 0
}

// findPattern returns the offset and the matchPattern result of the first full or partial match of pattern in text.
func findPattern(pattern, text string, isFinal bool) (offset, length int) {
	for ; ; offset++ {
		skipped := strings.IndexByte(text[offset:], pattern[0])
		if skipped < 0 {
			return len(text), noMatch
		}
		offset += skipped
		if length = matchPattern(pattern, text[offset:], isFinal); length != noMatch {
			return offset, length
		}
	}
}

// matchMarker returns the first marker that isEligible and matches the start of text, with its matchPattern result.
func matchMarker(text string, isFinal bool, isEligible func(marker) bool) (marker, int) {
	if text == "" {
		return marker{}, noMatch
	}
	for _, m := range getMarkerIndex()[text[0]] {
		if second := m.pattern[1]; len(text) > 1 && second != text[1] && second != ' ' && second != '%' {
			continue
		}
		if length := matchPattern(m.pattern, text, isFinal); length != noMatch && isEligible(m) {
			return m, length
		}
	}
	return marker{}, noMatch
}

func countPrefix(text string, matches func(byte) bool) int {
	count := 0
	for count < min(len(text), maxWildcardLength) && matches(text[count]) {
		count++
	}
	return count
}

const whiteSpace = " \t\r\n"

func isSpace(b byte) bool  { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }
func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
func isNameByte(b byte) bool {
	return isLetter(b) || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.'
}
