package hooks

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/process"
)

const objectionCode = 2

func (r *Runner) command(ctx context.Context, hook config.Hook, payload []byte) (answer, error) {
	if err := ctx.Err(); err != nil {
		return answer{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdout, stderr := &boundedBuffer{onOverflow: cancel}, &boundedBuffer{onOverflow: cancel}
	running, err := process.Begin(process.Command{
		Argv:  r.argv(hook),
		Dir:   r.options.Dir,
		Env:   slices.Concat(r.options.Env, []string{"CLAUDE_PROJECT_DIR=" + r.options.Dir}),
		Input: payload,
	}, stdout, stderr)
	if err != nil {
		return answer{}, err
	}
	exit, stopped := running.Wait(ctx)
	reason := strings.TrimSpace(stderr.buffer.String())
	switch {
	case stdout.overflowed || stderr.overflowed: // Truncated output is not quoted, since it could end in half a secret.
		return answer{}, errTooLong
	case stopped: // It may have caught the signal and exited with 0.
		return answer{}, ctx.Err()
	case exit.Code == objectionCode:
		return answer{objects: true, reason: reason}, nil
	case exit.Code != 0:
		return answer{}, errors.New(strings.TrimSuffix(exit.String()+": "+reason, ": "))
	}
	return readOutput(stdout.buffer.String())
}

func (r *Runner) argv(hook config.Hook) []string {
	if hook.Args == nil {
		return process.Shell(hook.Command, r.options.Env)
	}
	argv := append([]string{hook.Command}, hook.Args...)
	for i, word := range argv {
		argv[i] = strings.ReplaceAll(word, "${CLAUDE_PROJECT_DIR}", r.options.Dir)
	}
	return argv
}

// boundedBuffer stores up to maxOutputBytes, and calls onOverflow for each write that exceeds them.
type boundedBuffer struct {
	buffer     bytes.Buffer
	overflowed bool
	onOverflow func()
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.buffer.Len()+len(data) > maxOutputBytes {
		b.overflowed = true
		b.onOverflow()
		return len(data), nil
	}
	return b.buffer.Write(data)
}
