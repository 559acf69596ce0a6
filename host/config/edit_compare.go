package config

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// Options loads this config again with the variables that it has now.
func (c *Config) Options() Options {
	options := Options{Path: c.Path, Environ: c.Environ(), Models: c.givenModels}
	if c.inCode {
		options.Path, options.Text = c.Dir, c.text
	}
	if _, err := os.Stat(c.EnvFile); err == nil {
		options.EnvFile = c.EnvFile
	}
	return options
}

// Difference is one key that an edit adds, removes or changes. A side that is empty lacks the key.
// A block that appears or disappears is listed as {}, followed by its keys.
type Difference struct {
	Key           []string
	Before, After json.RawMessage
}

// Differences compares the data before and after, whatever operations led there.
func (e Edit) Differences() ([]Difference, error) {
	var before, after map[string]any
	if err := errors.Join(jsonc.Unmarshal(e.before.plain(), &before), jsonc.Unmarshal(e.text.plain(), &after)); err != nil {
		return nil, err
	}
	return differences(nil, before, after), nil
}

func differences(parent []string, before, after map[string]any) (found []Difference) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		key := append(slices.Clip(parent), name)
		was, wasBlock := surface(before, name)
		is, isBlock := surface(after, name)
		if !reflect.DeepEqual(was, is) {
			found = append(found, Difference{key, was, is})
		}
		found = append(found, differences(key, wasBlock, isBlock)...)
	}
	return found
}

// surface returns a member as JSON, with a block's own members apart.
func surface(parent map[string]any, name string) (json.RawMessage, map[string]any) {
	value, exists := parent[name]
	if block, isBlock := value.(map[string]any); isBlock {
		return json.RawMessage("{}"), block
	}
	if !exists {
		return nil, nil
	}
	encoded, _ := jsonutil.Marshal(value) // it was read from JSON
	return encoded, nil
}

// Unmasked returns the settings before and after as the file alone gives them, with no variable overriding any.
// They are for comparing: a config that needs its variables to load is incomplete here.
func (e Edit) Unmasked() (before, after *Config, err error) {
	load := func(text document) (*Config, error) {
		cfg, err := locate(Options{Path: e.options.Path})
		if err != nil {
			return nil, err
		}
		l := &loader{cfg: cfg, excused: map[string]bool{}}
		if root := l.parseJSON("", text.plain(), origin{file: cfg.Path}); root != nil {
			l.build(root)
		}
		return cfg, nil
	}
	if before, err = load(e.before); err == nil {
		after, err = load(e.text)
	}
	return before, after, err
}

// HideSecrets returns the text of a config file, such as an earlier version of it, with the secrets that it holds hidden.
func HideSecrets(options Options, data []byte) string {
	return Edit{options: options}.shown(document(data))
}
