package tools

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mono-agent/mono-agent/host/internal/workspace/globlimit"
)

const (
	searchLines     = 100
	maxSearchLines  = 1000
	maxPatternBytes = 4096
)

// skippedFolders hold generated or fetched files. A search enters one only if it starts there.
var skippedFolders = []string{
	".git", ".hg", ".svn", "node_modules", "dist", "coverage", ".next", ".nuxt", ".turbo", ".cache",
	".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".tox",
}

func isSkipped(folder string) bool { return slices.Contains(skippedFolders, path.Base(folder)) }

// paging holds the arguments that Glob and Grep share.
type paging struct {
	Offset     int `json:"offset,omitempty" arg:"unsigned" jsonschema:"Results to skip"`
	MaxMatches int `json:"max_matches,omitempty" arg:"hidden,unsigned"`
	outputLimit
}

func (p paging) page(limit int) *page {
	lines := min(cmp.Or(limit, p.MaxMatches, searchLines), maxSearchLines)
	if p.MaxMatches > 0 {
		lines = min(lines, p.MaxMatches)
	}
	return &page{skip: p.Offset, maxLines: lines, maxChars: p.chars(pageChars)}
}

// results words a page of a search.
func results(found *page, none string) string {
	switch {
	case found.seen == 0:
		return none
	case len(found.lines) == 0:
		return fmt.Sprintf("[The results end at %d; use a smaller offset.]", found.seen)
	case found.full:
		return fmt.Sprintf("%s\n[More follows: continue with offset=%d, or narrow the search.]", found.text(), found.skip+len(found.lines))
	}
	return found.text()
}

func checkPatternSize(argument, pattern string) error {
	if pattern == "" || len(pattern) > maxPatternBytes {
		return fmt.Errorf("%s must hold 1 to %d bytes", argument, maxPatternBytes)
	}
	return nil
}

func checkGlob(argument, pattern string) error {
	if err := checkPatternSize(argument, pattern); err != nil {
		return err
	}
	if err := globlimit.Check(pattern); err != nil {
		return fmt.Errorf("%s %w", argument, err)
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf(`%s is not a valid glob; close each [ and {, or escape it with \`, argument)
	}
	return nil
}
