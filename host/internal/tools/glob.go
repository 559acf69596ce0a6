package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/tool"
)

type globArguments struct {
	Pattern string `json:"pattern" jsonschema:"Such as * or src/**/*.go"`
	Path    string `json:"path,omitempty" jsonschema:"Folder to search"`
	Limit   int    `json:"limit,omitempty" arg:"unsigned" jsonschema:"Default 100"`
	paging
}

func (b builtins) glob(ctx context.Context, args globArguments) (tool.Result, error) {
	if err := checkGlob("pattern", args.Pattern); err != nil {
		return tool.Result{}, err
	}
	// The walk starts at the pattern's fixed part, which may be absolute or name a skipped folder.
	base, pattern := doublestar.SplitPattern(args.Pattern)
	if args.Path != "" && !filepath.IsAbs(base) && !strings.HasPrefix(base+"/", "~/") {
		base = args.Path + "/" + base
	}
	top, err := b.Workspace.Readable(base)
	if err != nil {
		return tool.Result{}, err
	}
	info, err := os.Stat(top)
	if errors.Is(err, fs.ErrNotExist) {
		return tool.Result{Text: fmt.Sprintf("No matches: the folder %s does not exist.", b.Workspace.Shorten(top))}, nil
	}
	if err == nil && !info.IsDir() {
		return tool.Result{}, fmt.Errorf("%s is not a folder; give the folder to search", b.Workspace.Shorten(top))
	}
	found := args.page(args.Limit)
	if err := b.Workspace.Walk(ctx, top, b.lister(top, cmp.Or(pattern, "*"), found)); err != nil {
		return tool.Result{}, err
	}
	none := "No matches."
	if !strings.Contains(pattern, "**") {
		none += " Put **/ before a name to search subfolders too."
	}
	return tool.Result{Text: results(found, none)}, nil
}

func (b builtins) lister(top, pattern string, found *page) func(workspace.Entry) error {
	pattern, foldersOnly := strings.CutSuffix(pattern, "/")
	anyDepth, depth := strings.Contains(pattern, "**"), strings.Count(pattern, "/")
	return func(entry workspace.Entry) error {
		if entry.IsDir && isSkipped(entry.Name) && entry.Name != pattern {
			return fs.SkipDir
		}
		if (entry.IsDir || !foldersOnly) && doublestar.MatchUnvalidated(pattern, entry.Name) {
			name := b.presentable(b.Workspace.Shorten(filepath.Join(top, entry.Name)))
			if entry.IsDir {
				name += "/"
			}
			if !found.add(name) {
				return fs.SkipAll
			}
		}
		if entry.IsDir && !anyDepth && strings.Count(entry.Name, "/") >= depth {
			return fs.SkipDir
		}
		return nil
	}
}
