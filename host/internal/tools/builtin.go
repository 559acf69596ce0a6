// Package tools holds the built-in file and command tools, and Define, with which others are made.
package tools

import (
	"context"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	bashDescription = "Run a command in a fresh shell with no input. Background processes end with it."
	execDescription = "Run one program without a shell."
)

// Options is what the built-in tools need from the host. The functions are optional.
type Options struct {
	Workspace *workspace.Workspace
	// Env is the whole environment of commands, as process.Environment returns it.
	Env []string
	// Wrap confines the commands of Bash and Exec.
	Wrap process.Wrapper
	// GetFileScope returns what replaces Workspace and Wrap in one call.
	GetFileScope func(tool.Call) (*workspace.Workspace, process.Wrapper)
	// Spill saves command output that is too long to show, already redacted, where Read can reach it.
	Spill func(call tool.Call, whole []byte) (path string, err error)
	// Redact hides secrets. It sees text before any cut, which would leave half a secret unrecognisable.
	Redact func(string) string
}

// builtins gives every tool the options.
type builtins struct{ Options }

// Builtin returns the tools in a fixed order. Every request carries their descriptions, so these are terse.
func Builtin(options Options) []tool.Tool {
	if options.Redact == nil {
		options.Redact = func(text string) string { return text }
	}
	b := builtins{options}
	return []tool.Tool{
		tool.New("Read", "Read a text file as numbered lines, or view an image. Relative paths start at the workspace.", tool.Read, bindFileScope(b, builtins.read)),
		tool.New("Write", "Create a file, or replace all of its content.", tool.Edit, bindFileScope(b, builtins.write)),
		tool.New("Edit", "Replace exact text in a file. Read it first.", tool.Edit, bindFileScope(b, builtins.edit)),
		tool.New("Glob", "List files and folders by name pattern.", tool.Read, bindFileScope(b, builtins.glob)),
		tool.New("Grep", "Search file contents with a regular expression.", tool.Read, bindFileScope(b, builtins.grep)),
		tool.New("Bash", bashDescription, tool.Execute, b.bash),
		tool.New("Exec", execDescription, tool.Execute, b.exec),
	}
}

// bindFileScope returns run with the options of each call.
func bindFileScope[A any](b builtins, run func(builtins, context.Context, A) (tool.Result, error)) func(context.Context, A) (tool.Result, error) {
	return func(ctx context.Context, args A) (tool.Result, error) {
		scoped := b
		scoped.Options = b.For(tool.CallOf(ctx))
		return run(scoped, ctx, args)
	}
}
