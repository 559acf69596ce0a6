package subagent

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// fromFile reads an agent in Claude Code's format.
func fromFile(cfg *config.Config, path string) (definition, error) {
	text, err := textutil.Read(path, maxInstructionBytes)
	if err != nil {
		return definition{}, err
	}
	lines, body, splitErr := textutil.SplitFrontMatter(text, false)
	fields, err := textutil.ParseFields(foldValues(lines))
	body = strings.TrimSpace(body)
	if mistake, ok := errors.AsType[*textutil.LineError](errors.Join(splitErr, err)); ok {
		return definition{}, fmt.Errorf("%s:%d: %s", path, mistake.Line, mistake.Message)
	}
	one := definition{origin: path, Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Prompt: body}
	var problems []error
	for _, field := range fields {
		if err := one.set(cfg, field.Key, field.Value); err != nil {
			problems = append(problems, fmt.Errorf("%s:%d: %s: %w", path, field.Line, field.Key, err))
		}
	}
	switch err := checkName(one.Name); {
	case len(problems) > 0:
	case err != nil:
		problems = append(problems, fmt.Errorf("%s:1: %w", path, err))
	case one.Description == "":
		problems = append(problems, fmt.Errorf(`%s:1: an agent needs a description; start the file with "---", "description: When to use it" and "---", a line each`, path))
	case body == "":
		problems = append(problems, fmt.Errorf("%s:%d: the agent has no instructions; write them under the front matter", path, strings.Count(strings.TrimRight(text, "\n"), "\n")+1))
	}
	return one, errors.Join(problems...)
}

// foldValues appends the continuation lines of a YAML list or block scalar to the line of their key.
func foldValues(lines []textutil.FrontMatterLine) (folded []textutil.FrontMatterLine) {
	for len(lines) > 0 {
		keyLine := lines[0]
		var values []string
		for lines = lines[1:]; len(lines) > 0 && strings.ContainsAny(lines[0].Text[:1], " \t-"); lines = lines[1:] {
			value := strings.TrimSpace(lines[0].Text)
			if value[0] == '-' {
				value, _, _ = strings.Cut(value, " #")
			}
			values = append(values, value)
		}
		if key, header, hasColon := strings.Cut(keyLine.Text, ":"); hasColon && values != nil && strings.Trim(header, " \t|>+-") == "" {
			keyLine.Text = key + ":"
		}
		keyLine.Text += " " + strings.Join(values, " ")
		folded = append(folded, keyLine)
	}
	return folded
}

func (d *definition) set(cfg *config.Config, key, value string) (err error) {
	if key != "description" {
		value, _, _ = strings.Cut(" "+value, " #")
		value = strings.TrimSpace(value)
	}
	switch key {
	case "name":
		d.Name, err = value, checkName(value)
	case "description":
		d.Description = value
	case "tools":
		d.AllowedTools, err = nameList(value)
	case "disallowedTools":
		d.DisallowedTools, err = nameList(value)
	case "mcpServers":
		d.MCPServers, err = nameList(value)
	case "model":
		// Claude Code's short names say nothing of which provider this agent has.
		if !slices.Contains([]string{"", "inherit", "sonnet", "opus", "haiku", "fable"}, value) && !strings.HasPrefix(value, "claude-") {
			d.Model = value
			_, err = cfg.Route(value)
		}
	case "effort":
		if d.Effort = value; !config.ValidEffort(value) {
			err = fmt.Errorf("it has to be one of %s", strings.Join(config.Efforts, ", "))
		}
	case "permissionMode":
		d.mode = value
		_, err = new(policy.Policy).Narrow(policy.Limit{Mode: policy.Mode(value)})
	case "maxTurns":
		d.MaxTurns, err = positive(value)
	case "timeoutMs":
		d.TimeoutMs, err = positive(value)
	case "color", "skills", "memory", "background", "isolation", "initialPrompt":
	default: // it may have been meant as a limit
		err = errors.New("this key is not supported; the keys are name, description, tools, disallowedTools, mcpServers, model, effort, permissionMode, maxTurns and timeoutMs")
	}
	return err
}

// nameList reads "A, B", "[A, B]" and "- A - B". It is nil only for a blank value.
func nameList(value string) ([]string, error) {
	if value == "" {
		return nil, nil
	}
	names := []string{}
	for _, name := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t,[]\"'“”", r) }) {
		if server, whole := strings.CutSuffix(name, "__*"); whole {
			name = server
		}
		if strings.ContainsAny(name, "*():{}") {
			return nil, fmt.Errorf("%q is not a name; list whole names, and put rules such as Bash(git *) in the config's permissions", name)
		}
		if name != "-" {
			names = append(names, name)
		}
	}
	return names, nil
}

func positive(value string) (int, error) {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil || n < 1 {
		return 0, errors.New("it has to be a whole number, 1 or more")
	}
	return int(n), nil
}
