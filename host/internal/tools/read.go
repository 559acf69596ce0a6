package tools

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	readLines     = 240
	maxReadLines  = 500
	readLineChars = 2000
)

type readArguments struct {
	FilePath  string `json:"file_path"`
	StartLine int    `json:"start_line,omitempty" arg:"unsigned" jsonschema:"From 1"`
	Limit     int    `json:"limit,omitempty" arg:"unsigned" jsonschema:"Lines; default 240, max 500"`
	Offset    int    `json:"offset,omitempty" arg:"hidden,unsigned"`
	outputLimit
}

func (b builtins) read(ctx context.Context, args readArguments) (tool.Result, error) {
	resolved, err := b.Workspace.Readable(args.FilePath)
	if err != nil {
		return tool.Result{}, err
	}
	result, err := b.readFile(ctx, resolved, args)
	if err != nil {
		return tool.Result{}, fileError(b.Workspace.Shorten(resolved), err)
	}
	return result, nil
}

func (b builtins) readFile(ctx context.Context, resolved string, args readArguments) (tool.Result, error) {
	file, err := nofollow.Open(resolved)
	if err != nil {
		return tool.Result{}, err
	}
	defer file.Close()
	content := bufio.NewReaderSize(file, sniffBytes)
	start, _ := content.Peek(sniffBytes) // A failure shows again on the next read.
	if _, err := picture.Sniff(start); !errors.Is(err, picture.ErrFormat) {
		return readImage(content)
	}
	text, err := decodeStream(content)
	if err != nil {
		return tool.Result{}, err
	}
	numbered, err := b.numberLines(ctx, text, args)
	return tool.Result{Text: numbered}, err
}

func readImage(content io.Reader) (tool.Result, error) {
	data, err := io.ReadAll(io.LimitReader(content, picture.MaxBytes+1))
	if err != nil {
		return tool.Result{}, err
	}
	image, err := picture.Sniff(data)
	if err != nil {
		return tool.Result{}, fmt.Errorf("cannot be shown: %w", err)
	}
	return tool.Result{Text: fmt.Sprintf("[%s, %d bytes]", image.MediaType, len(data)), Images: []event.Image{image}}, nil
}

func (b builtins) numberLines(ctx context.Context, text *bufio.Reader, args readArguments) (string, error) {
	first := cmp.Or(args.StartLine, args.Offset+1)
	shown := page{maxLines: min(cmp.Or(args.Limit, readLines), maxReadLines), maxChars: args.chars(pageChars)}
	last := 0
	err := eachLine(ctx, text, shownLineBytes, func(l line) bool {
		last = l.number
		return l.number < first || shown.add(fmt.Sprintf("%d\t%s", l.number, clip(b.presentableLine(l), readLineChars)))
	})
	switch {
	case err != nil:
		return "", err
	case last == 0:
		return "[The file is empty.]", nil
	case last < first:
		return "", fmt.Errorf("ends at line %d; use a start_line from 1 to %d", last, last)
	case shown.full:
		return fmt.Sprintf("%s\n[More follows: continue with start_line=%d.]", shown.text(), last), nil
	}
	return shown.text(), nil
}
