package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	diffLines     = 40
	diffChars     = 2000
	diffLineChars = 200
)

type writeArguments struct {
	FilePath string `json:"file_path"`
	Content  string `json:"content"`
}

func (b builtins) write(ctx context.Context, args writeArguments) (tool.Result, error) {
	if len(args.Content) > maxFileBytes {
		return tool.Result{}, fmt.Errorf("content %w", errTooLarge)
	}
	if strings.HasSuffix(args.FilePath, "/") {
		return tool.Result{}, fmt.Errorf("%s names a folder; add a file name, and its folders are created", args.FilePath)
	}
	resolved, err := b.Workspace.Writable(args.FilePath)
	if err != nil {
		return tool.Result{}, err
	}
	name, verb := b.Workspace.Shorten(resolved), "Created"
	var before *document
	err = Exclusively(ctx, func() error {
		if _, err := os.Lstat(resolved); err == nil {
			verb, before = "Replaced", b.showable(resolved)
		}
		if before != nil && b.losesSecret(before.text, args.Content) {
			return errors.New("holds a secret that you were shown as " + secret.Mask + ", and this would write that mark in its place; use Edit on the other lines")
		}
		return replace(ctx, resolved, []byte(args.Content))
	})
	if err != nil {
		return tool.Result{}, fileError(name, err)
	}
	text := fmt.Sprintf("%s %s (%d bytes).", verb, name, len(args.Content))
	if before != nil {
		text += b.diff(name, before.text, args.Content)
	}
	return tool.Result{Text: text}, nil
}

func (b builtins) losesSecret(before, after string) bool {
	marks := strings.Count(before, secret.Mask)
	return strings.Count(after, secret.Mask) > marks && strings.Count(b.presentable(before), secret.Mask) > marks
}

// showable returns a file's text if a diff may quote it.
func (b builtins) showable(resolved string) *document {
	if _, err := b.Workspace.Readable(resolved); err != nil {
		return nil
	}
	doc, _ := loadDocument(resolved) // A binary or huge file is replaced without a diff.
	return doc
}

// diff returns the start of a unified diff on a new line, or nothing if the texts read the same.
func (b builtins) diff(name, before, after string) string {
	whole := udiff.Unified(name, name, withLF(b.presentable(before)), withLF(b.presentable(after)))
	if whole == "" {
		return ""
	}
	shown := page{maxLines: diffLines, maxChars: diffChars}
	for text := range strings.Lines(whole) {
		if !shown.add(clip(strings.TrimSuffix(text, "\n"), diffLineChars)) {
			return "\n" + shown.text() + "\n[The rest of the diff is not shown.]"
		}
	}
	return "\n" + shown.text()
}
