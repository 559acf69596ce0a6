package hooks

import (
	"errors"
	"io"

	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// payload returns what a hook is told, as one line of JSON with Claude Code's field names.
func (r *Runner) payload(input Input, name string) ([]byte, error) {
	fields := map[string]any{
		"hook_event_name": input.Event,
		"session_id":      input.ConversationID,
		"run_id":          input.RunID,
		"transcript_path": "", // There is no such file, but scripts expect the key.
		"cwd":             r.options.Dir,
		"permission_mode": input.Mode,
	}
	if input.Agent != "" {
		fields["agent_id"], fields["agent_type"] = input.RunID, input.Agent
	}
	switch input.Event {
	case PreToolUse, PostToolUse:
		arguments, err := r.toolInput(input)
		if err != nil {
			return nil, err
		}
		fields["tool_name"], fields["tool_use_id"], fields["tool_input"] = name, input.CallID, arguments
		if input.Event == PostToolUse {
			fields["tool_response"] = toolResponse(input, arguments)
		}
	case UserPromptSubmit, SubagentStart:
		fields["prompt"] = input.Text
	case Stop, SubagentStop:
		fields["last_assistant_message"], fields["stop_hook_active"] = input.Text, false
	case PreCompact:
		fields["trigger"], fields["custom_instructions"] = name, input.Text
	case PostCompact:
		fields["trigger"], fields["compact_summary"] = name, input.Text
	}
	return jsonutil.MarshalLine(r.redacted(fields)) // Scripts grep the raw text for > and &&.
}

// toolInput decodes the arguments, so that a hook sees neither a repeated key nor an escape that the tool would not.
func (r *Runner) toolInput(input Input) (map[string]any, error) {
	var arguments map[string]any
	if err := jsonutil.Decode(input.Arguments, &arguments); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("the call's arguments are not a JSON object")
	}
	if arguments == nil {
		arguments = map[string]any{}
	}
	if len(input.OtherNames) > 0 {
		return arguments, nil
	}
	if input.Tool == "Exec" {
		arguments["command"] = policy.ExecLine(input.Arguments)
	}
	if path, ok := arguments["file_path"].(string); ok && r.options.Resolve != nil {
		resolved, err := r.options.Resolve(path)
		if err != nil {
			return nil, err
		}
		arguments["file_path"] = resolved
	}
	return arguments, nil
}

func toolResponse(input Input, arguments map[string]any) map[string]any {
	response := map[string]any{"success": !input.Result.IsError}
	if input.Tool == "Bash" || input.Tool == "Exec" {
		response["stdout"], response["stderr"] = input.Result.Text, ""
	} else {
		response["output"] = input.Result.Text
	}
	if path, ok := arguments["file_path"]; ok {
		response["filePath"] = path
	}
	return response
}

// redacted works on values, not on their JSON, where escapes would disguise a secret.
func (r *Runner) redacted(value any) any {
	switch value := value.(type) {
	case string:
		return r.options.Redact(value)
	case []any:
		for i, item := range value {
			value[i] = r.redacted(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = r.redacted(item)
		}
	}
	return value
}
