package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mono-agent/mono-agent/host/tool"
)

// call is an action whose arguments have been read. At most one of file, script, fetches and sends is set.
type call struct {
	Action
	file    *file
	script  *script
	workdir string
	fetches bool
	// sends is a file that the call hands to someone.
	sends *file
	// host is empty if the URL has none that can be read.
	host string
}

// decode reads arguments by running a tool that only keeps them, so that they cannot be judged as one thing
// and run as another.
func decode[A any](raw json.RawMessage) (arguments A, err error) {
	keep := func(_ context.Context, decoded A) (tool.Result, error) {
		arguments = decoded
		return tool.Result{}, nil
	}
	_, err = tool.New("decode", "", tool.Read, keep).Run(context.Background(), tool.Call{Arguments: raw})
	return arguments, cmp.Or(errors.Unwrap(err), err) // The outer error lists only the arguments in A.
}

func (p *Policy) read(action Action) (c call, err error) {
	c.Action = action
	if action.Opaque || action.external() { // An MCP tool may have the name of a built-in one.
		return c, nil
	}
	switch action.Tool {
	case "Read", "Write", "Edit", "Glob", "Grep":
		var path string
		if path, err = pathArgument(action); err == nil {
			c.file, err = p.locate(path)
		}
	case "PublishReplyFile", "TelegramSendFile":
		var path string
		if path, err = sentPath(action.Arguments); err == nil && path != "" {
			c.sends, err = p.locate(path)
		}
	case "Bash", "Monitor":
		c.script, c.workdir, err = bashArguments(action.Arguments)
	case "Exec":
		c.script, c.workdir, err = execArguments(action.Arguments)
	case "WebFetch":
		c.fetches = true
		c.host, err = hostArgument(action.Arguments)
	}
	return c, err
}

// pathArgument returns the file that a tool opens, or the folder at which its search starts.
func pathArgument(action Action) (string, error) {
	if action.Tool != "Glob" && action.Tool != "Grep" {
		args, err := decode[struct {
			FilePath string `json:"file_path"`
		}](action.Arguments)
		return args.FilePath, err
	}
	args, err := decode[struct {
		Pattern string `json:"pattern"`
		Path    string `json:"path,omitempty"`
	}](action.Arguments)
	if action.Tool == "Grep" {
		return args.Path, err
	}
	base, _ := doublestar.SplitPattern(args.Pattern)
	if args.Path != "" && !filepath.IsAbs(base) && !startsAtHome(base) {
		base = args.Path + "/" + base
	}
	return base, err
}

func sentPath(raw json.RawMessage) (string, error) {
	args, err := decode[struct {
		Path string `json:"path,omitempty"`
	}](raw)
	return args.Path, err
}

// reading returns the Read that a call amounts to when it sends a file.
func (c call) reading() call {
	return call{Tool: "Read", Effect: tool.Read, file: c.sends}
}

func bashArguments(raw json.RawMessage) (*script, string, error) {
	args, err := decode[struct {
		Command string `json:"command"`
		Workdir string `json:"workdir,omitempty"`
	}](raw)
	return parseScript(args.Command), args.Workdir, err
}

func execArguments(raw json.RawMessage) (*script, string, error) {
	args, err := decode[struct {
		Executable string   `json:"executable"`
		Args       []string `json:"args,omitempty"`
		Workdir    string   `json:"workdir,omitempty"`
	}](raw)
	if strings.HasPrefix(args.Executable, "~/") {
		args.Executable = expands + args.Executable
	}
	return programScript(slices.Concat([]string{args.Executable}, args.Args)), args.Workdir, err
}

func hostArgument(raw json.RawMessage) (string, error) {
	args, err := decode[struct {
		URL string `json:"url"`
	}](raw)
	return hostOf(args.URL), err
}

// ExecLine returns the shell command that does what a call of Exec does, or "" if Exec would refuse the arguments.
func ExecLine(arguments json.RawMessage) string {
	s, _, err := execArguments(arguments)
	if err != nil {
		return ""
	}
	return s.text
}
