package markup

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/tool"
)

var testTools = []tool.Spec{{Name: "Read", Schema: json.RawMessage(
	`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}}}}`)}}

type outcome struct {
	Result
	reasoning, streamedText string
}

func runFilter(filter *Filter, chunks ...string) outcome {
	var text, reasoning strings.Builder
	for _, chunk := range chunks {
		delta := filter.Write(chunk)
		text.WriteString(delta.Text)
		reasoning.WriteString(delta.Reasoning)
	}
	delta, result := filter.Close(false)
	return outcome{result, reasoning.String() + delta.Reasoning, text.String() + delta.Text}
}

// filterText filters text as one chunk, and fails unless one chunk per character gives the same outcome.
func filterText(t interface{ Errorf(string, ...any) }, text string) outcome {
	expected := runFilter(&Filter{Tools: testTools}, text)
	actual := runFilter(&Filter{Tools: testTools}, strings.Split(text, "")...)
	if !reflect.DeepEqual(actual.Result, expected.Result) || actual.reasoning != expected.reasoning {
		t.Errorf("%q: by character %+v, as one chunk %+v", text, actual, expected)
	}
	if !actual.HasImplicitReasoning && actual.streamedText != actual.Text {
		t.Errorf("%q: streamed %q, but the text is %q", text, actual.streamedText, actual.Text)
	}
	return actual
}

func formatCalls(calls []Call) string {
	var formatted []string
	for _, call := range calls {
		formatted = append(formatted, call.Name+call.Arguments)
	}
	return strings.Join(formatted, " ")
}

const (
	arguments      = `{"path": "42", "limit": 7}`
	envelope       = `{"name": "Read", "arguments": ` + arguments + `}`
	hermesCall     = "<tool_call>\n" + envelope + "\n</tool_call>"
	pythonCall     = `Read(path="42", limit=7)`
	qwenFunction   = "<function=Read>\n<parameter=path>\n42\n</parameter>\n<parameter=limit>\n7\n</parameter>\n</function>"
	invokeElement  = "<invoke name=\"Read\">\n<parameter name=\"path\">42</parameter>\n<parameter name=\"limit\">7</parameter>\n</invoke>"
	glmParameters  = "<arg_key>path</arg_key>\n<arg_value>42</arg_value><arg_key>limit</arg_key><arg_value>7</arg_value>"
	dsmlInvoke     = `<｜DSML｜invoke name="Read"><｜DSML｜parameter name="path" string="true">42</｜DSML｜parameter><｜DSML｜parameter name="limit" string="false">7</｜DSML｜parameter></｜DSML｜invoke>`
	expectedCall   = `Read{"path":"42","limit":7}`
	harmonyMessage = "<|constrain|>json<|message|>" + arguments + "<|call|>"
)

func addNamespace(namespace, xml string) string {
	return strings.NewReplacer("</", "</"+namespace, "<", "<"+namespace).Replace(xml)
}

var taggedCalls = map[string]string{
	"Hermes":            hermesCall,
	"Hermes, unclosed":  "<tool_call>" + envelope,
	"Qwen3 Coder":       "<tool_call>\n" + qwenFunction + "\n</tool_call>",
	"Qwen3, no wrapper": qwenFunction + "\n</tool_call>",
	"Seed-OSS":          "<seed:tool_call>\n" + qwenFunction + "\n</seed:tool_call>",
	"ZAYA":              "<zyphra_tool_call>" + qwenFunction + "</zyphra_tool_call>",
	"Mistral Nemo":      `[TOOL_CALLS] [{"name": "Read", "arguments": ` + arguments + `, "id": "abcdefghi"}]`,
	"Mistral v11":       "[TOOL_CALLS]Read" + arguments,
	"Mistral Small":     "[TOOL_CALLS]Read[CALL_ID]abcdefghi[ARGS]" + arguments,
	"Devstral":          "[TOOL_CALLS]Read[ARGS]" + arguments,
	"Llama 3":           `<|python_tag|>{"type": "function", "name": "Read", "parameters": ` + arguments + "}<|eom_id|>",
	"Llama 3 built-in":  `<|python_tag|>Read.call(path="42", limit=7)`,
	"Llama 4":           "<|python_start|>[" + pythonCall + "]<|python_end|>",
	"LFM2":              "<|tool_call_start|>[" + pythonCall + "]<|tool_call_end|>",
	"OLMo 3":            "<function_calls>" + pythonCall + "</function_calls>",
	"DeepSeek V3":       "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>Read\n```json\n" + arguments + "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"DeepSeek V3.1":     "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>Read<｜tool▁sep｜>" + arguments + "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"DeepSeek V3.2":     "<｜DSML｜function_calls>\n" + dsmlInvoke + "\n</｜DSML｜function_calls>",
	"DeepSeek V4.1":     strings.ReplaceAll("<｜DSML｜calls>"+dsmlInvoke+"</｜DSML｜calls>", "DSML｜", "DSML｜ "),
	"Kimi K2":           "<|tool_calls_section_begin|><|tool_call_begin|>functions.Read:0<|tool_call_argument_begin|>" + arguments + "<|tool_call_end|><|tool_calls_section_end|>",
	"Kimi K3": `<|open|>tools<|sep|><|open|>call tool="Read" index="1"<|sep|><|open|>argument key="path" type="string"<|sep|>42<|close|>argument<|sep|>` +
		`<|open|>argument key="limit" type="number"<|sep|>7<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|><|close|>message<|sep|>`,
	"GLM":               "<tool_call>Read\n" + glmParameters + "\n</tool_call>",
	"Hunyuan 3":         strings.ReplaceAll("<tool_calls><tool_call>Read<tool_sep>"+glmParameters+"</tool_call></tool_calls>", ">", ":opensource>"),
	"K2 Horizon":        addNamespace("ifm|", "<tool_calls><tool_call>Read\n"+glmParameters+"</tool_call></tool_calls>"),
	"MiniMax M1":        "<tool_calls>\n" + envelope + "\n</tool_calls>",
	"MiniMax M2":        "<minimax:tool_call>\n" + invokeElement + "\n</minimax:tool_call>",
	"MiniMax M3":        strings.ReplaceAll(`<tool_call><invoke name="Read"><path>42</path><limit>7</limit></invoke></tool_call>`, "<", minimaxPrefix+"<"),
	"Claude":            "<function_calls>\n" + invokeElement + "\n</function_calls>",
	"invoke only":       invokeElement,
	"Muse":              "to=Read<|message|>" + addNamespace("atem:", "<function_calls>"+invokeElement+"</function_calls>") + "<|eot|>",
	"Step 3":            "<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜>" + addNamespace("steptml:", invokeElement) + "<｜tool_call_end｜><｜tool_calls_end｜>",
	"MiniCPM 5":         `<function name="Read"><param name="path"><![CDATA[42]]></param><param name="limit">7</param></function>`,
	"Harmony":           "<|channel|>commentary to=functions.Read " + harmonyMessage,
	"Harmony, in role":  "<|start|>assistant to=functions.Read<|channel|>commentary " + harmonyMessage,
	"Harmony, stripped": "assistantcommentary to=functions.Read json" + arguments,
	"Granite 3":         "<|tool_call|>[" + envelope + "]",
	"Granite 20B":       "<function_call> " + envelope,
	"Gemma 4":           `<|tool_call>call:Read{path:<|"|>42<|"|>,limit:7}<tool_call|>`,
	"FunctionGemma":     "<start_function_call>call:Read{path:<escape>42<escape>,limit:7}<end_function_call>",
	"Command R7B":       `<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "Read", "parameters": ` + arguments + "}]<|END_ACTION|>",
	"Phi-4":             "functools[" + envelope + "]",
	"InternLM":          "<|action_start|><|plugin|>\n" + envelope + "<|action_end|>",
	"Jamba":             "<tool_calls>[" + envelope + "]</tool_calls>",
	"Apertus":           `<|tools_prefix|>[{"Read": ` + arguments + "}]<|tools_suffix|>",
	"Nemotron":          "<TOOLCALL>[" + envelope + "]</TOOLCALL>",
	"Functionary 3.1":   "<function=Read>" + arguments + "</function>",
	"LongCat":           "<longcat_tool_call>" + envelope + "</longcat_tool_call>",
	"GigaChat":          "<|message_sep|>function call<|role_sep|>\n" + envelope,
	"Solar":             "<|tool_calls|><|tool_call:begin|>0<|tool_call:name|>Read<|tool_call:args|>" + arguments + "<|tool_call:end|>",
	"Inkling":           `<|message_model|>Read<|content_invoke_tool_json|>{"name":"Read","args":` + arguments + "}<|end_message|>",
	"Ergo":              "<ctrl3>" + envelope + "<ctrl4>",
	"PLaMo": "<|plamo:begin_tool_requests:plamo|><|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>Read<|plamo:end_tool_name:plamo|>" +
		"<|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>" + arguments + "<|plamo:end_tool_arguments:plamo|>" +
		"<|plamo:end_tool_request:plamo|><|plamo:end_tool_requests:plamo|>",
}

var untaggedCalls = map[string]string{
	"Llama 3 JSON":    `{"name": "Read", "parameters": ` + arguments + "}",
	"OpenAI envelope": `{"tool_calls": [{"type": "function", "function": ` + envelope + "}]}",
	"Qwen2.5 Coder":   "<tools>\n" + envelope + "\n</tools>",
	"tool_use":        "<tool_use>" + envelope + "</tool_use>",
	"xLAM":            "[" + envelope + "]",
	"pythonic":        "[" + pythonCall + "]",
	"Functionary 3.2": ">>>Read\n" + arguments,
	"Command R+":      "Action:\n```json\n[{\"tool_name\": \"Read\", \"parameters\": " + arguments + "}]\n```",
	"Gemma 3":         "```tool_code\nprint(" + pythonCall + ")\n```",
}

func TestCallsOfEachFamilyAreExtracted(t *testing.T) {
	for _, calls := range []map[string]string{taggedCalls, untaggedCalls} {
		for family, call := range calls {
			for _, prefix := range []string{"", "Let me look. ", "Looking\n\n"} {
				if actual := filterText(t, prefix+call); strings.TrimSpace(actual.Text) != strings.TrimSpace(prefix) || formatCalls(actual.Calls) != expectedCall {
					t.Errorf("%s after %q: got %+v", family, prefix, actual)
				}
			}
			for _, format := range []string{"For example:\n```\n%s\n```\nSee?", "It writes `%s` there.", "Qwen writes %s for that.", "> %s"} {
				text := fmt.Sprintf(format, call)
				if strings.Contains(call, "```") || strings.Contains(call, "\n") && !strings.Contains(format, "```") {
					continue
				}
				if actual := filterText(t, text); actual.Text != text || len(actual.Calls) > 0 {
					t.Errorf("%s quoted as %q: got %+v", family, format, actual)
				}
			}
		}
	}
}

func TestRepeatedAndCutCalls(t *testing.T) {
	for family, call := range taggedCalls {
		if actual := filterText(t, call+"\n"+call); actual.Text != "" || formatCalls(actual.Calls) != expectedCall+" "+expectedCall {
			t.Errorf("%s twice: got %+v", family, actual)
		}
		truncatedCall, _, _ := strings.Cut(call, "limit")
		if actual := filterText(t, truncatedCall); actual.Text != "" || !actual.HasUnreadableCall {
			t.Errorf("%s cut: got %+v", family, actual)
		}
	}
}

func TestCallVariants(t *testing.T) {
	for text, expected := range map[string]string{
		"Read\n" + arguments:                           "|" + expectedCall,
		"```json\n" + envelope + "\n```":               "|" + expectedCall,
		envelope + "; " + envelope:                     "|" + expectedCall + " " + expectedCall,
		"[" + pythonCall + ", Read()]":                 "|" + expectedCall + " Read{}",
		"Sure:" + hermesCall + " Done.":                "Sure: Done.|" + expectedCall,
		"Checking" + hermesCall:                        "Checking|" + expectedCall,
		"Let me check " + hermesCall:                   "Let me check |" + expectedCall,
		"```\nx\n```" + hermesCall:                     "```\nx\n```|" + expectedCall,
		"<tool_call>Read</tool_call>":                  "|Read{}",
		"[TOOL_CALLS]list_files[ARGS]{}":               "|list_files{}",
		`{"name": "read_file", "parameters": {}}`:      "|read_file{}",
		`[Read(tags=['a', None, True], path='\d\'é')]`: `|Read{"tags":["a",null,true],"path":"\\d'é"}`,
		`<tool_call>{"name":"Read","arguments":{"path":"</tool_call>\ud83d\ude00","id":1234567890123456789}}`: `|Read{"path":"</tool_call>😀","id":1234567890123456789}`,
		"<function=Read><parameter=tags>['a']</parameter></function>":                                         `|Read{"tags":["a"]}`,
		"Draft.\n" + hermesCall + "\n</think>\nNo.":                                                           "No.|",
	} {
		if actual := filterText(t, text); actual.Text+"|"+formatCalls(actual.Calls) != expected || actual.HasUnreadableCall {
			t.Errorf("%q: got %+v, expected %q", text, actual, expected)
		}
	}
	for _, text := range []string{
		"<tool_call>", "<|python_tag|>import os\nos.remove(1)", `{"name": "Read", "parameters": {"pa`, `[Read(path="a`, "[TOOL_CALLS]Read[ARGS]{…}",
		"<function=Read>\n<parameter=path>\na\n<parameter=limit>\n1\n</parameter></function>", "<function=Read><parameter=path>a</parameter>",
		`<tool_call>{"name": "Read", "path": "a"}</tool_call>`, `{"name": "Read", "parameters": {"path": a b}}`, `[Read("a")]`,
	} {
		if actual := filterText(t, text); actual.Text != "" || !actual.HasUnreadableCall {
			t.Errorf("%q: got %+v, expected an unreadable call", text, actual)
		}
	}
}

func TestReasoningIsHidden(t *testing.T) {
	for _, format := range []string{
		"\n<think>%s</think>\n\n%s", "<think> %s </think> %s", "<think></think><think>%s</think>%s", "<thinking>%s</thinking>%s",
		"<reasoning>%s</reasoning>%s", "<thought>%s</thought>%s", "[THINK]%s[/THINK]%s", "<seed:think>%s</seed:think>%s", "◁think▷%s◁/think▷%s",
		"<mm:think>%s</mm:think>%s", "<think:opensource>%s</think:opensource>%s", "<ifm|think_fast>%s</ifm|think_fast>%s",
		"<|channel>thought\n%s<channel|>%s<channel|>", "<|inner_prefix|>%s<|inner_suffix|>%s", "<think>%s</think><response>%s</response>",
		"<|START_THINKING|>%s<|END_THINKING|><|START_RESPONSE|>%s<|END_RESPONSE|>", "<think>\n%s\n</think>\n<answer>\n%s</answer>",
		"<|channel|>analysis<|message|>%s<|end|><|start|>assistant<|channel|>final<|message|>%s<|return|>",
		" to=self<|message|>%s<|eom|><|start|>assistant to=user<|message|>%s<|eot|>", "<|think|>%s<|end|><|begin|>assistant<|content|>%s",
		"<|content_thinking|>%s<|end_message|><|message_model|><|content_text|>%s<|end_message|>",
		"Here is my thought process: %s Here's my response: %s", "Here are my reasoning steps:\n%s\n[BEGIN FINAL RESPONSE]\n%s[END FINAL RESPONSE]",
		"%s</think>%s", "%s\n</think>\n\n%s", "%s </think> %s", "%s[/THINK]%s", "%s</seed:think>%s", "%s<|END_THINKING|>%s", "%s\n[BEGIN FINAL RESPONSE]\n%s",
		"%s<|close|>think<|sep|><|open|>response<|sep|>%s<|close|>response<|sep|>", "%s<|end|><|start|>assistant<|channel|>final<|message|>%s",
		"%[2]s<think>%[1]s</think>", "<THINK>%s</THINK>%s", "<Thought>%s</Thought>%s", "<reflection>%s</reflection>%s", "<scratchpad>%s</scratchpad>%s",
	} {
		for _, reasoning := range []string{"The user wants `x`.\nSo say it.", "hmm"} {
			text := fmt.Sprintf(format, reasoning, "It is 4.")
			if actual := filterText(t, text); actual.Text != "It is 4." || strings.TrimSpace(actual.reasoning) != reasoning {
				t.Errorf("%q: got %+v", text, actual)
			}
		}
	}
}

func TestMentionsStayText(t *testing.T) {
	for _, text := range []string{
		"  indented", "<thin", "a < b", "Use a <think> tag", "<think> is a tag.", "<think> and </think> are tags.", "</think> closes the block.",
		"It goes between <think> and </think>.", "It ends with </think>", "The tag </think> ends it.", "Closing tag: </think>\nMore.",
		"Like this:\n<think>\nplan\n</think>\nAnswer", "Models write <think>plan</think> First.", "- </think>\n- <tool_call>\n", "```\nx\n</think>\n```",
		"Text.\n<reasoning>why</reasoning>", "<answer>42</answer>", "<response>ok</response>", "Here is my thought process: first, add.",
		"<tool_call> is a tag.", "[TOOL_CALLS] Mistral uses it.", "**<tool_call>** opens it.", "The format: [TOOL_CALLS]name[ARGS]{...}",
		"<tool_call>" + envelope + "</tool_call> is how Qwen does it.", "Qwen writes <tool_call>{\"name\": \"f\"}</tool_call>",
		`The format is: [TOOL_CALLS]get_weather[ARGS]{"city": "Oslo"}`,
		"Example:\n\n    [TOOL_CALLS]Read[ARGS]{}", "Example:\n```json\n" + envelope + "\n```", "```json\n" + envelope + "\n```\nThat is a call.",
		`{"name": "Alice", "parameters": {}}`, `{"name": "Read"}`, `{"name": "Read", "description": "d", "parameters": {}}`, "[Read()](https://a.example)",
		">>> print(1)", "Read the file.", "The token <|im_end|> ends a turn.", "~~~xml\n" + hermesCall + "\n~~~", "````\n```\n" + hermesCall + "\n```\n````",
	} {
		if actual := filterText(t, text); !reflect.DeepEqual(actual, outcome{Result{Text: text}, "", text}) {
			t.Errorf("%q: got %+v", text, actual)
		}
	}
}

func TestTagThatTheUserNamedStaysText(t *testing.T) {
	for _, text := range []string{"Qwen ends its reasoning with </think>\nand then answers.", "模型用</think>结束思考。", "Es endet mit </think> Danach folgt Text."} {
		for _, prefix := range []string{"", "They ask about a tag.\n</think>\n"} {
			if actual := runFilter(&Filter{UserText: "What is <think> for?"}, prefix+text); actual.Text != text {
				t.Errorf("%q: the text is %q", prefix+text, actual.Text)
			}
		}
	}
}

func TestDeferTextKeepsImplicitReasoningOutOfDeltas(t *testing.T) {
	for text, expected := range map[string]string{"Let me see.\n</think>\nFour.": "Four.", "Four.": "Four."} {
		if actual := runFilter(&Filter{DeferText: true}, strings.Split(text, "")...); actual.streamedText != expected {
			t.Errorf("%q: streamed %q, expected %q", text, actual.streamedText, expected)
		}
	}
	filter := Filter{DeferText: true}
	filter.Write("Let me see")
	if delta, result := filter.Close(true); result.Text != "" || delta.Reasoning != "Let me see" {
		t.Errorf("a truncated reply gave %+v and %+v, expected only reasoning", delta, result)
	}
}

func TestOutcomeIsIndependentOfChunkBoundaries(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	var patterns []string
	for _, markers := range getMarkerIndex() {
		for _, m := range markers {
			patterns = append(patterns, strings.NewReplacer("%n", "Read", "%s", "", "%w", " is").Replace(m.pattern))
		}
	}
	fragment := rapid.OneOf(rapid.SampledFrom(patterns), rapid.SampledFrom([]string{"<think>", "</think>", hermesCall, envelope, "Read"}),
		rapid.SampledFrom([]string{"<", "{}", "```", "`", "\n", " ", " word ", "Word", ".", "。", ":", strings.Repeat(" ", 40)}))
	rapid.Check(t, func(t *rapid.T) {
		for _, fragments := range rapid.SliceOfN(rapid.SliceOfN(fragment, 0, 12), 50, 50).Draw(t, "texts") {
			filterText(t, strings.Join(fragments, ""))
		}
	})
}

func TestRejectedCandidatesExhaustTheScanBudget(t *testing.T) {
	for _, line := range []string{"so <function=f><parameter=a>\n", "Done.\n<think>x\n"} {
		text := strings.Repeat(line, 2000)
		filter := &Filter{Tools: testTools}
		if actual := runFilter(filter, text); actual.Text != text || filter.scanBudget < -len(text) {
			t.Errorf("%q: text length %d of %d, scanBudget %d", line, len(actual.Text), len(text), filter.scanBudget)
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add("\n<think>a</think>Sure。" + hermesCall + " `<tool_call>`\n```\n<tool_call>")
	f.Add(qwenFunction + "[" + pythonCall + "]")
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) && slices.ContainsFunc(filterText(t, text).Calls, func(call Call) bool {
			return call.Arguments != "" && !json.Valid([]byte(call.Arguments))
		}) {
			t.Errorf("%q has a call with invalid JSON", text)
		}
	})
}

func BenchmarkFilter(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "A sentence of the answer, with `code`. ", "brackets": "<", "calls": hermesCall, "openers": "so <tool_call>", "closers": "a</think>", "spaces": " ",
	} {
		for _, size := range []int{1 << 18, 1 << 20} {
			chunks := slices.Repeat([]string{unit}, size/len(unit))
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					runFilter(&Filter{Tools: testTools}, chunks...)
				}
			})
		}
	}
}
