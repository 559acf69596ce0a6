package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	commandChars   = 20_000
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 24 * time.Hour
	// maxLegacySeconds divides the old timeout argument: seconds up to here, milliseconds above.
	maxLegacySeconds = 600
)

var errTimedOut = errors.New("timed out")

// commandArguments holds the arguments that Bash and Exec share.
type commandArguments struct {
	Workdir     string `json:"workdir,omitempty" jsonschema:"Default: the workspace"`
	TimeoutMS   int    `json:"timeout_ms,omitempty" arg:"unsigned" jsonschema:"Default 120000"`
	Timeout     int    `json:"timeout,omitempty" arg:"hidden,unsigned"`
	Description string `json:"description,omitempty" arg:"hidden"`
	outputLimit
}

// askedTimeout is zero if the call names none.
func (a commandArguments) askedTimeout() time.Duration {
	legacy := time.Duration(a.Timeout) * time.Millisecond
	if a.Timeout <= maxLegacySeconds {
		legacy = time.Duration(a.Timeout) * time.Second
	}
	return cmp.Or(time.Duration(a.TimeoutMS)*time.Millisecond, legacy)
}

func (a commandArguments) timeout() time.Duration {
	return min(cmp.Or(a.askedTimeout(), defaultTimeout), maxTimeout)
}

// For returns the options with the variables and the file scope of call's request.
func (o Options) For(call tool.Call) Options {
	o.Env = process.WithVariables(o.Env, call.Request.Env)
	if o.GetFileScope != nil {
		o.Workspace, o.Wrap = o.GetFileScope(call)
	}
	return o
}

// Script returns the command with which Bash runs a script. An empty workdir is the workspace.
func (o Options) Script(script, workdir string) (process.Command, error) {
	if strings.TrimSpace(script) == "" {
		return process.Command{}, errors.New("command is empty; give the shell command to run")
	}
	env := slices.DeleteFunc(slices.Clone(o.Env), func(entry string) bool {
		return strings.HasPrefix(entry, "BASH_ENV=") || strings.HasPrefix(entry, "ENV=")
	})
	return o.command(process.Shell(script, env), env, workdir)
}

func (o Options) command(argv, env []string, workdir string) (process.Command, error) {
	dir, err := o.Workspace.Resolve(workdir)
	if err != nil {
		return process.Command{}, fmt.Errorf("workdir: %w", err)
	}
	return process.Command{Argv: argv, Dir: dir, Env: env, Wrap: o.Wrap}, nil
}

// launch runs a call's command, which text spells out for people.
type launch func(ctx context.Context, call tool.Call, command process.Command, text string, args commandArguments) (tool.Result, error)

type bashArguments struct {
	Command string `json:"command"`
	commandArguments
}

// foregroundOnly takes the argument that the schema lacks here, so that its refusal can say why.
type foregroundOnly struct {
	Background bool `json:"background,omitempty" arg:"hidden"`
}

func (f foregroundOnly) or(run launch) launch {
	if !f.Background {
		return run
	}
	return func(context.Context, tool.Call, process.Command, string, commandArguments) (tool.Result, error) {
		return tool.Result{}, errors.New("not run: background needs processJobs.enabled, and a conversation that can be told the outcome later, such as a chat. Run it without")
	}
}

func (b builtins) bash(ctx context.Context, args struct {
	bashArguments
	foregroundOnly
}) (tool.Result, error) {
	return b.bashWith(ctx, tool.CallOf(ctx), args.bashArguments, args.or(b.runCommand))
}

func (b builtins) bashWith(ctx context.Context, call tool.Call, args bashArguments, run launch) (tool.Result, error) {
	command, err := b.For(call).Script(args.Command, args.Workdir)
	if err != nil {
		return tool.Result{}, err
	}
	return run(ctx, call, command, args.Command, args.commandArguments)
}

type execArguments struct {
	Executable string   `json:"executable" jsonschema:"Name or path only"`
	Args       []string `json:"args,omitempty"`
	commandArguments
}

func (b builtins) exec(ctx context.Context, args struct {
	execArguments
	foregroundOnly
}) (tool.Result, error) {
	return b.execWith(ctx, tool.CallOf(ctx), args.execArguments, args.or(b.runCommand))
}

func (b builtins) execWith(ctx context.Context, call tool.Call, args execArguments, run launch) (tool.Result, error) {
	program := args.Executable
	if strings.HasPrefix(program, "~/") {
		home, err := b.Workspace.Resolve("~")
		if err != nil {
			return tool.Result{}, err
		}
		program = home + program[1:]
	}
	options := b.For(call)
	command, err := options.command(slices.Concat([]string{program}, args.Args), options.Env, args.Workdir)
	if err != nil {
		return tool.Result{}, err
	}
	result, err := run(ctx, call, command, strings.Join(command.Argv, " "), args.commandArguments)
	if err != nil && strings.Contains(program, " ") {
		err = fmt.Errorf("%w. executable is the program alone: put its arguments in args", err)
	}
	return result, err
}

func (b builtins) runCommand(ctx context.Context, call tool.Call, command process.Command, _ string, args commandArguments) (tool.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, args.timeout(), errTimedOut)
	defer cancel()
	ran, err := process.Run(ctx, command)
	if err != nil {
		return tool.Result{}, err
	}

	text := b.fit(call, b.wholeOutput(ran.Output), args.chars(commandChars))
	var ending string
	switch {
	case ran.Stopped && errors.Is(context.Cause(ctx), errTimedOut):
		ending = fmt.Sprintf("timed out after %s and was stopped; raise timeout_ms if it needs longer", args.timeout())
	case ran.Stopped:
		ending = "cancelled before it finished"
	case ran.Exit.Code != 0 || ran.Exit.Note != "":
		ending = ran.Exit.String()
	case strings.TrimSpace(text) == "":
		return tool.Result{Text: "[exit code 0, no output]"}, nil
	default:
		return tool.Result{Text: text}, nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if ran.Exit.Note != "" {
		text += "[" + b.presentable(ran.Exit.Note) + "]\n"
	}
	return tool.Result{Text: text + "[" + ending + "]", IsError: true}, nil
}

func (b builtins) wholeOutput(output process.Output) string {
	if output.Dropped == 0 {
		return b.presentable(string(output.Head))
	}
	return fmt.Sprintf("%s\n[About %d bytes were not kept: the capture limit is %d MiB.]\n%s",
		b.presentableStart(output.Head), output.Dropped+2*edgeBytes, process.MaxOutput>>20, b.presentableEnd(output.Tail))
}

// fit keeps both ends of long output: what a command set out to do, and how it went.
func (b builtins) fit(call tool.Call, whole string, limit int) string {
	hidden := utf8.RuneCountInString(whole) - limit
	if hidden <= 0 {
		return whole
	}
	advice := "Narrow the command to see them."
	if b.Spill != nil {
		if path, err := b.Spill(call, []byte(whole)); err != nil {
			advice = fmt.Sprintf("Saving them failed: %v.", err)
		} else {
			advice = fmt.Sprintf("Read or Grep the saved output: %s", path)
		}
	}
	return fmt.Sprintf("%s\n[%d characters not shown. %s]\n%s", textutil.HeadRunes(whole, limit/2), hidden, advice, textutil.TailRunes(whole, limit-limit/2))
}
