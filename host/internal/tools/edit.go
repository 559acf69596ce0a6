package tools

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/tool"
)

const listedMatches = 10

type editArguments struct {
	FilePath   string `json:"file_path"`
	OldString  string `json:"old_string" jsonschema:"Without line numbers; must be unique unless replace_all"`
	NewString  string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

// change is an edit that has been made.
type change struct {
	before, after string
	count         int
}

func (b builtins) edit(ctx context.Context, args editArguments) (tool.Result, error) {
	args.OldString, args.NewString = withLF(args.OldString), withLF(args.NewString)
	switch args.OldString {
	case "":
		return tool.Result{}, errors.New("old_string is empty; give the text to replace, or create the file with Write")
	case args.NewString:
		return tool.Result{}, errors.New("old_string and new_string are the same, so nothing would change")
	}
	resolved, err := b.Workspace.Writable(args.FilePath)
	if err != nil {
		return tool.Result{}, err
	}
	if _, err := b.Workspace.Readable(args.FilePath); err != nil {
		return tool.Result{}, err
	}
	var made change
	err = Exclusively(ctx, func() (err error) {
		made, err = editFile(ctx, resolved, args)
		return err
	})
	name := b.Workspace.Shorten(resolved)
	if err != nil {
		return tool.Result{}, fileError(name, err)
	}
	return tool.Result{Text: fmt.Sprintf("Edited %s (%d replaced).%s", name, made.count, b.diff(name, made.before, made.after))}, nil
}

func editFile(ctx context.Context, resolved string, args editArguments) (change, error) {
	doc, err := loadDocument(resolved)
	if err != nil {
		return change{}, err
	}
	count, err := countMatches(withLF(doc.text), args)
	if err != nil {
		return change{}, err
	}
	if !doc.canHold(args.NewString) {
		return change{}, errors.New("is not UTF-8, so new_string must be ASCII; or convert the file first, with iconv")
	}
	if len(doc.text)+count*(len(args.NewString)-len(args.OldString)) > maxFileBytes {
		return change{}, fmt.Errorf("after this edit %w", errTooLarge)
	}
	after := doc.replaceAll(args.OldString, args.NewString)
	data, err := doc.encode(after)
	if err != nil {
		return change{}, err
	}
	return change{doc.text, after, count}, replace(ctx, resolved, data)
}

func countMatches(text string, args editArguments) (int, error) {
	first := strings.Index(text, args.OldString)
	switch {
	case first < 0 && strings.Contains(withoutSpace(text), withoutSpace(args.OldString)):
		return 0, errors.New("has old_string only with different whitespace; Read it and copy the spaces, tabs and line breaks exactly")
	case first < 0:
		return 0, errors.New("does not contain old_string; Read it and copy the text exactly, without the line numbers")
	case !args.ReplaceAll && strings.Contains(text[first+1:], args.OldString):
		return 0, fmt.Errorf("contains old_string more than once (lines %s); add surrounding text to pick one, or set replace_all",
			matchLines(text, args.OldString))
	}
	return strings.Count(text, args.OldString), nil
}

func withoutSpace(text string) string {
	return strings.NewReplacer(" ", "", "\t", "", "\n", "").Replace(text)
}

// matchLines counts overlapping matches too: either could be the one meant.
func matchLines(text, old string) string {
	var numbers []string
	for from := 0; ; from++ {
		distance := strings.Index(text[from:], old)
		if distance < 0 {
			return strings.Join(numbers, ", ")
		}
		if len(numbers) == listedMatches {
			return strings.Join(numbers, ", ") + " and more"
		}
		from += distance
		numbers = append(numbers, strconv.Itoa(1+strings.Count(text[:from], "\n")))
	}
}
