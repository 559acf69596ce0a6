package tools

import (
	"context"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Job is a command that is to outlast its call.
type Job struct {
	Command process.Command
	// Text spells the command out for people, and Description is what the model said of it, if anything.
	Text, Description string
	// Timeout is zero if the call names none.
	Timeout time.Duration
}

type backgroundArgument struct {
	Background bool `json:"background,omitempty" jsonschema:"Return at once, and be told when it ends; do not wait or poll. Lifts the default timeout."`
}

// WithBackground returns Bash and Exec with one more argument, which hands the command to start. Redact is required.
func WithBackground(options Options, start func(context.Context, tool.Call, Job) (tool.Result, error)) []tool.Tool {
	b := builtins{options}
	launcher := func(choice backgroundArgument) launch {
		if !choice.Background {
			return b.runCommand
		}
		return func(ctx context.Context, call tool.Call, command process.Command, text string, args commandArguments) (tool.Result, error) {
			return start(ctx, call, Job{Command: command, Text: text, Description: args.Description, Timeout: args.askedTimeout()})
		}
	}
	type bash struct {
		bashArguments
		backgroundArgument
	}
	type exec struct {
		execArguments
		backgroundArgument
	}
	return []tool.Tool{
		tool.New("Bash", bashDescription, tool.Execute, func(ctx context.Context, args bash) (tool.Result, error) {
			return b.bashWith(ctx, tool.CallOf(ctx), args.bashArguments, launcher(args.backgroundArgument))
		}),
		tool.New("Exec", execDescription, tool.Execute, func(ctx context.Context, args exec) (tool.Result, error) {
			return b.execWith(ctx, tool.CallOf(ctx), args.execArguments, launcher(args.backgroundArgument))
		}),
	}
}
