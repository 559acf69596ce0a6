package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/tool"
)

const maxGrepNotes = 5

type grepArguments struct {
	Pattern         string `json:"pattern"`
	Path            string `json:"path,omitempty" jsonschema:"File or folder"`
	Glob            string `json:"glob,omitempty" jsonschema:"Such as *.go"`
	OutputMode      string `json:"output_mode,omitempty" enum:"files_with_matches,content,count" jsonschema:"Default files_with_matches"`
	Context         int    `json:"context,omitempty" arg:"unsigned" jsonschema:"Lines around each match"`
	CaseInsensitive bool   `json:"case_insensitive,omitempty"`
	Multiline       bool   `json:"multiline,omitempty"`
	HeadLimit       int    `json:"head_limit,omitempty" arg:"unsigned" jsonschema:"Default 100"`
	Type            string `json:"type,omitempty" arg:"hidden"`
	paging
}

func (b builtins) grep(ctx context.Context, args grepArguments) (tool.Result, error) {
	expression, err := compileExpression(args)
	if err != nil {
		return tool.Result{}, err
	}
	wanted, err := fileFilter(args)
	if err != nil {
		return tool.Result{}, err
	}
	top, err := b.Workspace.Readable(args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	if args.Context > 0 { // Asking for context is asking for lines.
		args.OutputMode = cmp.Or(args.OutputMode, "content")
	}
	s := &searcher{builtins: b, args: args, expression: expression, found: args.page(args.HeadLimit)}
	if info, statErr := os.Stat(top); statErr == nil && info.IsDir() {
		err = s.searchTree(ctx, top, wanted)
	} else if err = s.searchFile(ctx, top, b.Workspace.Shorten(top)); err != nil {
		err = fileError(b.Workspace.Shorten(top), err)
	}
	if err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Text: results(s.found, "No matches.") + strings.Join(s.notes, "")}, nil
}

func compileExpression(args grepArguments) (*regexp.Regexp, error) {
	if err := checkPatternSize("pattern", args.Pattern); err != nil {
		return nil, err
	}
	flags := ""
	if args.CaseInsensitive {
		flags += "(?i)"
	}
	if args.Multiline {
		flags += "(?ms)"
	}
	expression, err := regexp.Compile(flags + args.Pattern)
	if err != nil {
		return nil, fmt.Errorf(`pattern: %w. Escape literal ( [ { * + ? with \; lookaround and backreferences are not supported`, err)
	}
	return expression, nil
}

// fileFilter combines the glob and type arguments. It is given a path from the top of the search.
func fileFilter(args grepArguments) (func(name string) bool, error) {
	glob, excludes := strings.CutPrefix(cmp.Or(args.Glob, "*"), "!")
	if err := checkGlob("glob", glob); err != nil {
		return nil, err
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimPrefix(glob, "./")
	types := fileTypes()
	extensions, known := types[strings.ToLower(args.Type)]
	if args.Type != "" && !known {
		return nil, fmt.Errorf("type must be one of %s; or use glob", strings.Join(slices.Sorted(maps.Keys(types)), ", "))
	}
	return func(name string) bool {
		return doublestar.MatchUnvalidated(glob, name) != excludes && (!known || slices.Contains(extensions, path.Ext(name)))
	}, nil
}

func fileTypes() map[string][]string {
	types := map[string][]string{}
	for names, extensions := range map[string]string{
		"c": ".c .h", "cpp": ".cc .cpp .cxx .h .hh .hpp", "cs csharp": ".cs", "css": ".css .scss", "csv": ".csv",
		"go": ".go", "html": ".htm .html", "java": ".java", "js javascript": ".js .jsx .cjs .mjs .vue",
		"json": ".json", "kotlin": ".kt .kts", "lua": ".lua", "md markdown": ".md .markdown .mdx", "php": ".php",
		"py python": ".py .pyi", "rb ruby": ".rb", "rs rust": ".rs", "sh": ".sh .bash .zsh", "sql": ".sql",
		"swift": ".swift", "toml": ".toml", "ts typescript": ".ts .tsx .cts .mts", "txt": ".txt", "xml": ".xml",
		"yaml": ".yaml .yml",
	} {
		for name := range strings.FieldsSeq(names) {
			types[name] = strings.Fields(extensions)
		}
	}
	return types
}

func (s *searcher) searchTree(ctx context.Context, top string, wanted func(string) bool) error {
	err := s.Workspace.Walk(ctx, top, func(entry workspace.Entry) error {
		if entry.IsDir && isSkipped(entry.Name) {
			return fs.SkipDir
		}
		if entry.IsDir || !wanted(entry.Name) {
			return nil
		}
		name := s.Workspace.Shorten(filepath.Join(top, entry.Name))
		if err := s.searchFile(ctx, entry.Resolved, name); err != nil && !errors.Is(err, errBinary) {
			s.note(fileError(name, err).Error())
		}
		if s.found.full {
			return fs.SkipAll
		}
		return nil
	})
	return cmp.Or(err, ctx.Err())
}

// note says what was missed, so that "No matches" is never taken for more than it means.
func (s *searcher) note(text string) {
	if len(s.notes) < maxGrepNotes {
		s.notes = append(s.notes, "\n[Not fully searched: "+s.presentable(text)+"]")
	}
}
