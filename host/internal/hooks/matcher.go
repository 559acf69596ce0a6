package hooks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/config"
)

// matcher is a list of names, compared without case, or a regular expression. With neither, it matches everything.
type matcher struct {
	names      []string
	expression *regexp.Regexp
}

func compileMatcher(event Event, text string) (matcher, error) {
	if text = strings.TrimSpace(text); text == "" || text == "*" || event == UserPromptSubmit || event == Stop {
		return matcher{}, nil
	}
	separates := func(r rune) bool { return r == '|' || r == ',' || r == ' ' }
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' && !separates(r)
	}
	if !strings.ContainsFunc(text, special) {
		return matcher{names: strings.FieldsFunc(text, separates)}, nil
	}
	if name, _, found := strings.Cut(text, "("); found && strings.HasSuffix(text, ")") && config.IsBuiltinTool(name) {
		// As a regular expression it would match no tool, and the hook would never run.
		return matcher{}, fmt.Errorf("%q is a permission rule, and a matcher sees only the tool's name; write %s, and test tool_input in the hook", text, name)
	}
	expression, err := regexp.Compile(text)
	if err != nil {
		return matcher{}, fmt.Errorf("%w; write names such as Edit|Write, or a regular expression with no lookaround such as mcp__.*", err)
	}
	return matcher{expression: expression}, nil
}

func (m matcher) matches(name string) bool {
	if m.expression != nil {
		return m.expression.MatchString(name)
	}
	return len(m.names) == 0 || slices.ContainsFunc(m.names, func(listed string) bool { return strings.EqualFold(listed, name) })
}

// pick returns the name under which a hook is told of the event. A script written for Claude Code knows an MCP
// tool by its long name, and would let through Exec what it stops in Bash.
func (m matcher) pick(input Input) (string, bool) {
	if input.Event == PreCompact || input.Event == PostCompact {
		return trigger(input), m.matches(trigger(input))
	}
	if input.Event == SubagentStart || input.Event == SubagentStop {
		return input.Agent, m.matches(input.Agent)
	}
	if len(input.OtherNames) > 0 {
		long := slices.MaxFunc(input.OtherNames, func(a, b string) int { return len(a) - len(b) })
		if slices.ContainsFunc(input.OtherNames, m.matches) {
			return long, true
		}
	} else if (input.Tool == "Exec" || input.Tool == "Monitor") && !m.matches(input.Tool) {
		return "Bash", m.matches("Bash")
	}
	return input.Tool, m.matches(input.Tool)
}

func trigger(input Input) string {
	if input.Manual {
		return "manual"
	}
	return "auto"
}
