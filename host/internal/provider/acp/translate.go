package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

// arguments are a call's raw input, which the protocol leaves to each agent.
type arguments map[string]any

func argumentsOf(input json.RawMessage) arguments {
	var decoded any
	if jsonutil.Decode(input, &decoded) != nil || decoded == nil {
		return arguments{}
	}
	if object, ok := decoded.(map[string]any); ok {
		return object
	}
	return arguments{"input": decoded}
}

func (a arguments) text(name string) string {
	text, _ := a[name].(string)
	return text
}

// words returns nil for anything but a list of strings.
func (a arguments) words(name string) (words []string) {
	list, _ := a[name].([]any)
	for _, item := range list {
		word, ok := item.(string)
		if !ok {
			return nil
		}
		words = append(words, word)
	}
	return words
}

// rename gives an argument the name that our tool knows it by.
func (a arguments) rename(to string, from ...string) {
	for _, name := range from {
		if text := a.text(name); text != "" && a[to] == nil {
			a[to] = text
			delete(a, name)
		}
	}
}

func (a arguments) json() json.RawMessage {
	encoded, _ := json.Marshal(a) // it was read from JSON
	return encoded
}

// translate makes the call one of a built-in tool where it can, so that rules, hooks and cards know it.
// One that does not say what it does is judged as a command that cannot be read.
func (c *call) translate() external.Call {
	args := argumentsOf(c.input)
	paths := c.paths(args)
	as := func(name string, effect tool.Effect) external.Call {
		return c.named(name, effect, args, policy.Action{Tool: name, Effect: effect, Arguments: args.json()})
	}
	// Some agents give a command that only looks at files the kind of what it does.
	mayBeCommand := c.kind == sdk.ToolKindExecute || c.kind == sdk.ToolKindRead || c.kind == sdk.ToolKindSearch
	switch argv := args.words("command"); {
	case mayBeCommand && args.text("command") != "":
		args.rename("workdir", "cwd")
		return as("Bash", tool.Execute)
	case mayBeCommand && len(argv) > 0:
		args.rename("workdir", "cwd")
		delete(args, "command")
		args["executable"], args["args"] = argv[0], argv[1:]
		return as("Exec", tool.Execute)
	case c.kind == sdk.ToolKindFetch && args.text("url") != "":
		return as("WebFetch", tool.Read)
	case c.kind == sdk.ToolKindFetch && args.text("query") != "":
		return as("WebSearch", tool.Read)
	case c.kind == sdk.ToolKindRead && len(paths) == 1:
		args.setPath(paths[0])
		return as("Read", tool.Read)
	case c.kind == sdk.ToolKindEdit && len(paths) == 1:
		if name := c.asEdit(args); name != "" {
			args.setPath(paths[0])
			return as(name, tool.Edit)
		}
	}
	return c.byKind(args, paths)
}

func (a arguments) setPath(path string) {
	delete(a, "filePath")
	delete(a, "path")
	a["file_path"] = path
}

// asEdit names the tool whose arguments show the whole change, if there is one.
func (c *call) asEdit(args arguments) string {
	args.rename("old_string", "oldString")
	args.rename("new_string", "newString")
	switch diffs := c.diffs(); {
	case args["old_string"] != nil:
		return "Edit"
	case args["content"] != nil:
		return "Write"
	case len(diffs) != 1:
		return ""
	case diffs[0].OldText == nil:
		args["content"] = diffs[0].NewText
		return "Write"
	default:
		args["old_string"], args["new_string"] = *diffs[0].OldText, diffs[0].NewText
		return "Edit"
	}
}

// byKind is for a call that is like none of ours. Its name cannot be taken for that of a tool of the host.
func (c *call) byKind(args arguments, paths []string) external.Call {
	if c.title != "" && args["title"] == nil {
		args["title"] = c.title
	}
	if diffs := c.diffs(); len(diffs) > 0 {
		args["diffs"] = diffs
	} else if len(c.locations) > 0 {
		args["locations"] = paths
	}
	onEach := func(name string, effect tool.Effect) (actions []policy.Action) {
		for _, path := range paths {
			actions = append(actions, policy.Action{Tool: name, Effect: effect, Arguments: arguments{"file_path": path}.json()})
		}
		return actions
	}
	unreadable := policy.Action{Tool: "Bash", Effect: tool.Execute, Arguments: args.json(), Opaque: true}
	name := external.KindPrefix + string(c.kind)
	switch c.kind {
	case sdk.ToolKindThink:
		return c.named(name, tool.Read, args, unreadable)
	case sdk.ToolKindRead, sdk.ToolKindSearch:
		return c.named(name, tool.Read, args, newer([]policy.Action{unreadable}, onEach("Read", tool.Read))...)
	case sdk.ToolKindEdit:
		return c.named(name, tool.Edit, args, newer([]policy.Action{unreadable}, onEach("Write", tool.Edit))...)
	case sdk.ToolKindDelete, sdk.ToolKindMove: // a path may be a folder, with anything in it
		return c.named(name, tool.Edit, args, append(onEach("Write", tool.Edit), unreadable)...)
	case sdk.ToolKindExecute, sdk.ToolKindFetch, sdk.ToolKindSwitchMode:
		return c.named(name, tool.Execute, args, unreadable)
	}
	return c.named(external.KindPrefix+"other", tool.Execute, args, unreadable)
}

// named keeps the name that the call was announced under.
func (c *call) named(name string, effect tool.Effect, args arguments, actions ...policy.Action) external.Call {
	return external.Call{ID: c.recordedID, Name: cmp.Or(c.name, name), Arguments: args.json(), Effect: effect, Actions: actions}
}

func (c *call) diffs() (diffs []*sdk.ToolCallContentDiff) {
	for _, part := range c.content {
		if part.Diff != nil {
			diffs = append(diffs, part.Diff)
		}
	}
	return diffs
}

// paths is every file that the call names, once.
func (c *call) paths(args arguments) []string {
	all := []string{args.text("file_path"), args.text("filePath"), args.text("path")}
	for _, location := range c.locations {
		all = append(all, location.Path)
	}
	for _, diff := range c.diffs() {
		all = append(all, diff.Path)
	}
	for i, path := range all {
		if path != "" && !filepath.IsAbs(path) && path[0] != '~' {
			all[i] = c.dir + "/" + strings.TrimPrefix(path, "./") // not cleaned: .. after a link is for the policy to resolve
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(path string) bool { return path == "" })
}
