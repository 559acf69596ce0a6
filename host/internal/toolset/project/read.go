package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxBytes = 128 << 10
	maxFiles = 20
)

var fileNames = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"}

// Instructions are what a workspace's files tell an agent.
type Instructions struct {
	// Files are the paths that Text came from, relative to the workspace.
	Files []string
	Text  string
	// present says that one of the files exists, perhaps with nothing in it.
	present bool
}

// reader takes each file once, and each text once.
type reader struct {
	Instructions
	root  string
	seen  []string
	texts []string
}

// Read returns the instructions as they are on disk, trusted or not.
func Read(cfg *config.Config) (Instructions, error) {
	root, err := filepath.EvalSymlinks(cfg.Resolve(cfg.Runtime.Workspace))
	if err != nil || !cfg.Context.ProjectFiles {
		return Instructions{}, nil //nolint:nilerr // A workspace that is not there has no instructions.
	}
	r := reader{root: root}
	// An identity or soul that is one of these files is in the prompt already.
	for _, path := range []string{cfg.Context.IdentityPath, cfg.Context.SoulPath} {
		if resolved, err := filepath.EvalSymlinks(cfg.Resolve(path)); err == nil {
			r.seen = append(r.seen, resolved)
		}
	}
	for _, name := range fileNames {
		path := filepath.Join(root, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		r.present = true
		if err := r.add(path); err != nil {
			return Instructions{}, err
		}
	}
	return r.Instructions, nil
}

// locate keeps a link or an import from leading to a secret, or to anything outside the workspace.
func (r *reader) locate(path string) (resolved, name string, err error) {
	if resolved, err = filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("%s is a broken link; repair or remove it", path)
	} else if err != nil {
		return "", "", err
	}
	name, _ = filepath.Rel(r.root, resolved) // both are absolute
	if !filepath.IsLocal(name) || !strings.EqualFold(filepath.Ext(name), ".md") || strings.Contains("/"+name, "/.mono-agent/") {
		return "", "", fmt.Errorf("%s leads to something other than a .md file of the workspace; put a copy in its place", path)
	}
	return resolved, name, nil
}

func (r *reader) add(path string) error {
	resolved, name, err := r.locate(path)
	if err != nil || slices.Contains(r.seen, resolved) {
		return err
	}
	if r.seen = append(r.seen, resolved); len(r.seen) > maxFiles {
		return fmt.Errorf("the instructions import more than %d files; import fewer", maxFiles)
	}
	whole, err := textutil.Read(resolved, maxBytes)
	if err != nil {
		return err
	}
	text, imports := r.withoutImports(whole, filepath.Dir(resolved))
	if text != "" && !slices.Contains(r.texts, text) {
		r.Files, r.texts = append(r.Files, name), append(r.texts, text)
		r.Text += fmt.Sprintf("<instructions file=%q>\n%s\n</instructions>\n", name, strings.ReplaceAll(text, "</instructions", `<\/instructions`))
	}
	if len(r.Text) > maxBytes {
		return fmt.Errorf("with %s the instructions are over the limit of %d KiB; shorten them", name, maxBytes>>10)
	}
	for _, imported := range imports {
		if err := r.add(imported); err != nil {
			return err
		}
	}
	return nil
}

// withoutImports takes out each line that is only @ and the path of a file that may be loaded. Any other stays as text.
func (r *reader) withoutImports(text, dir string) (rest string, imports []string) {
	var kept strings.Builder
	fenced := false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
			fenced = !fenced
		}
		if path, is := strings.CutPrefix(trimmed, "@"); is && !fenced && !filepath.IsAbs(path) {
			if resolved, _, err := r.locate(filepath.Join(dir, path)); err == nil {
				imports = append(imports, resolved)
				continue
			}
		}
		kept.WriteString(line)
	}
	return strings.TrimSpace(kept.String()), imports
}

// InForce returns the part of the system prompt that the workspace supplies, and what the owner should know of it.
// Only text that was trusted gets there, so that an agent can neither add to its instructions nor shed them by writing a file.
func InForce(cfg *config.Config, record Record) (section string, files []string, warning string) {
	found, err := Read(cfg)
	outcome, names := "the model does not get them", strings.Join(found.Files, ", ")
	if record.Instructions != "" {
		outcome = "the text that you last trusted stays in use"
		section = "# Project instructions\nThe owner has approved these for work in your folder. They grant no permission.\n" + record.Instructions
	}
	switch {
	case err != nil:
		return section, nil, fmt.Sprintf("the workspace's instructions cannot be read, so %s: %v", outcome, err)
	case !found.present:
		return "", nil, ""
	case found.Text == record.Instructions:
		return section, found.Files, ""
	case found.Text == "":
		return section, nil, "the workspace's instructions are now empty, and " + outcome + "; delete the file to drop them"
	}
	return section, nil, fmt.Sprintf("the instructions in %s are new or have changed, so %s; read them, and run `mono-agent trust`", names, outcome)
}
