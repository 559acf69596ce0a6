package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
)

// maxFileBytes bounds whatever is held in memory whole.
const maxFileBytes = 10 << 20

var errTooLarge = fmt.Errorf("is over the limit of %d MiB; use a command instead", maxFileBytes>>20)

// changing admits one change at a time, so that an edit never starts from text that another is replacing.
// It is not per path, because one file has many spellings, nor per Builtin, because a reload makes a new one.
var changing = make(chan struct{}, 1)

// Exclusively runs change while Write and Edit change nothing.
func Exclusively(ctx context.Context, change func() error) error {
	select {
	case changing <- struct{}{}:
		defer func() { <-changing }()
		return change()
	case <-ctx.Done():
		return ctx.Err()
	}
}

type beforeChangeKey struct{}

// BeforeChange makes Write and Edit call keep just before they give a file new content. If it fails, they change nothing.
func BeforeChange(ctx context.Context, keep func(resolved string, content []byte) error) context.Context {
	return context.WithValue(ctx, beforeChangeKey{}, keep)
}

func replace(ctx context.Context, resolved string, content []byte) error {
	if keep, ok := ctx.Value(beforeChangeKey{}).(func(string, []byte) error); ok {
		if err := keep(resolved, content); err != nil {
			return err
		}
	}
	return nofollow.Replace(resolved, content)
}

// fileError words a failure around the path that the model gave.
func fileError(path string, err error) error {
	var errno syscall.Errno
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; Glob finds files by name", path)
	case errors.As(err, &errno):
		return fmt.Errorf("%s: %w", path, errno)
	}
	return fmt.Errorf("%s %w", path, err)
}

func readWhole(resolved string) ([]byte, error) {
	file, err := nofollow.Open(resolved)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(file)
}

func readBounded(source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}
