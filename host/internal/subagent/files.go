package subagent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/toolset/bundle"
	"github.com/mono-agent/mono-agent/skills"
)

// AddLocalFiles adds the Markdown definitions in Dir. It skips each invalid file and returns a warning for it.
func (r *Roster) AddLocalFiles(cfg *config.Config) []string {
	paths, err := listFiles(cfg)
	warnings := appendWarning(nil, err)
	for _, path := range paths {
		warnings = appendWarning(warnings, r.addLocalFile(cfg, path))
	}
	return warnings
}

// AddBundledFiles is AddLocalFiles for the definitions of bundles, which never replace another agent.
func (r *Roster) AddBundledFiles(cfg *config.Config, files []bundle.Agent) (warnings []string) {
	for _, file := range files {
		warnings = appendWarning(warnings, r.addBundledFile(cfg, file))
	}
	return warnings
}

func appendWarning(warnings []string, err error) []string {
	if err == nil {
		return warnings
	}
	return append(warnings, "a subagent is left out: "+strings.ReplaceAll(err.Error(), "\n", "; "))
}

// listFiles returns the paths of the Markdown files in Dir, except the README and any promptPath of the config.
func listFiles(cfg *config.Config) (paths []string, _ error) {
	directory := cfg.Resolve(Dir)
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		path := filepath.Join(directory, entry.Name())
		isPrompt := slices.ContainsFunc(cfg.Subagents.Definitions, func(listed config.Subagent) bool { return cfg.Resolve(listed.PromptPath) == path })
		if strings.HasSuffix(name, ".md") && name != "readme.md" && name[0] != '.' && !entry.IsDir() && !isPrompt {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// addLocalFile removes the built-in agent that an invalid file would have replaced, since the file may restrict it.
func (r *Roster) addLocalFile(cfg *config.Config, path string) error {
	agent, err := fromFile(cfg, path)
	if err == nil {
		return r.add(agent)
	}
	name := cmp.Or(agent.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if index := r.index(name); index >= 0 && (*r)[index].origin == "" {
		*r = slices.Delete(*r, index, index+1)
	}
	return err
}

func (r *Roster) addBundledFile(cfg *config.Config, file bundle.Agent) error {
	agent, err := fromFile(cfg, file.Path)
	if err != nil {
		return err
	}
	if r.index(file.Name) >= 0 {
		return fmt.Errorf("%s: there is already an agent named %s; rename one", file.Path, file.Name)
	}
	if err := checkName(file.Name); err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	agent.Name = file.Name
	agent.Prompt = skills.ExpandPlaceholders(agent.Prompt, "", file.Root)
	return r.add(agent)
}
