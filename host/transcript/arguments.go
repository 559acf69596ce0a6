package transcript

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// Arguments maps a call's argument names to their values: strings decoded, and other types as JSON.
type Arguments map[string]string

// ParseArguments decodes call.Arguments. The result is empty unless that is a JSON object.
func ParseArguments(call event.ToolCall) Arguments {
	var rawValues map[string]json.RawMessage
	_ = json.Unmarshal(call.Arguments, &rawValues) // invalid JSON leaves rawValues empty
	args := Arguments{}
	for name, value := range rawValues {
		text := string(value)
		_ = json.Unmarshal(value, &text) // fails for any type but string, and text remains JSON
		args[name] = text
	}
	return args
}

// SummarizeCall returns the main argument of call, or all arguments if the tool has no main one.
// The result is neither sanitized nor truncated.
func SummarizeCall(call event.ToolCall) string {
	if call.Malformed != "" {
		return call.Malformed
	}
	args := ParseArguments(call)
	if summary := args.formatMainArgument(call.Name); summary != "" {
		return summary
	}
	return strings.Join(args.FormatPairs(), ", ")
}

func (a Arguments) formatMainArgument(toolName string) string {
	switch toolName {
	case "Bash", "Monitor":
		return a["command"]
	case "Exec":
		commandLine, _ := a.FormatArgv()
		return commandLine
	case "Read", "Write", "Edit":
		return a["file_path"]
	case "Glob", "Grep":
		return appendOptional(a["pattern"], " in ", a["path"])
	case "WebFetch":
		return strings.TrimPrefix(a["url"], "https://")
	case "WebSearch", "MemoryRecall":
		return a["query"]
	case "NodeRepl":
		return strings.Join(strings.Fields(a["code"]), " ")
	case "ReadSkill":
		return appendOptional(a["name"], " · ", a["file"])
	case "Plan":
		return a["title"]
	case "Agent":
		return cmp.Or(a["description"], a["prompt"], a.formatLength("jobs", "subagent"))
	case TodoTool:
		return a.formatLength("items", "item")
	case "Remember":
		return a["text"]
	case "Advisor":
		return a["question"]
	case "AskUser":
		return a.formatQuestions()
	case ProposeTool:
		return a["rationale"]
	}
	return ""
}

func appendOptional(text, separator, suffix string) string {
	if suffix == "" {
		return text
	}
	return text + separator + suffix
}

// FormatArgv returns the shell-quoted command line of an Exec call, and whether "args" is an array of strings.
func (a Arguments) FormatArgv() (string, bool) {
	var argv []string
	err := json.Unmarshal([]byte(cmp.Or(a["args"], "[]")), &argv)
	argv = slices.Insert(argv, 0, a["executable"])
	for i, arg := range argv {
		if arg == "" || strings.ContainsAny(arg, " \t\n'\"\\$`;&|<>()*?#") {
			argv[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(argv, " "), err == nil
}

// formatLength returns the length of the array argument name followed by noun, or "" if it is not an array.
func (a Arguments) formatLength(name, noun string) string {
	var elements []json.RawMessage
	if json.Unmarshal([]byte(a[name]), &elements) != nil {
		return ""
	}
	return Count(len(elements), noun)
}

func (a Arguments) formatQuestions() string {
	var questions []event.Question
	_ = json.Unmarshal([]byte(a["questions"]), &questions) // invalid JSON leaves questions empty
	if len(questions) == 1 {
		return questions[0].Question
	}
	headers := make([]string, len(questions))
	for i, question := range questions {
		headers[i] = question.Header
	}
	return strings.Join(headers, ", ")
}

// FormatPairs returns "name: value" for each argument, sorted by name.
func (a Arguments) FormatPairs() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		pairs = append(pairs, name+": "+a[name])
	}
	return pairs
}
