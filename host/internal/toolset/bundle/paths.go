package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	rootVariable = "${CLAUDE_PLUGIN_ROOT}"
	maxJSONBytes = 1 << 20
)

// locate resolves a path that starts at the bundle, and refuses one that leaves it, as written or by a link.
func (b *bundle) locate(path string) (string, error) {
	if path = strings.TrimPrefix(path, rootVariable+"/"); !filepath.IsAbs(path) {
		path = filepath.Join(b.root, path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !isWithin(path, b.root) || (err == nil && !isWithin(resolved, b.root)) {
		return "", fmt.Errorf("%s leads out of the bundle; put a copy inside it", path)
	}
	return resolved, err
}

func mistake(at jsonc.Value, message, fix string) error {
	return errors.New(config.Problem{File: at.File, Line: at.Line, Key: at.Key, Message: message, Fix: fix}.String())
}

func (b *bundle) readJSON(path string) (jsonc.Value, error) {
	path, err := b.locate(path)
	if err != nil {
		return jsonc.Value{}, err
	}
	text, err := textutil.Read(path, maxJSONBytes)
	if err != nil || strings.TrimSpace(text) == "" {
		return jsonc.Value{}, err
	}
	top, mistakes := jsonc.Parse(jsonc.Source{File: path, Text: text, Example: "{}"})
	switch {
	case len(mistakes) > 0:
		return jsonc.Value{}, mistake(jsonc.Value{File: path, Line: mistakes[0].Line, Key: mistakes[0].Key}, mistakes[0].Message, mistakes[0].Fix)
	case top.Kind != jsonc.Object:
		return jsonc.Value{}, mistake(*top, "the file holds "+top.Kind.String(), "Write one object, in { and }.")
	}
	return *top, nil
}

// places returns the paths of one kind of component, each once: the usual one if it is there, and those that the manifest adds.
// The manifest may also hold the component itself.
func (b *bundle) places(key, usual string) (paths []string, inline []jsonc.Value, err error) {
	if path, err := b.locate(usual); err == nil {
		paths = append(paths, path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	declared, _ := b.manifest.Get(key)
	items := []jsonc.Value{declared}
	if declared.Kind == jsonc.List {
		items = declared.Children
	}
	for _, item := range items {
		switch item.Kind {
		case jsonc.Null:
		case jsonc.Object:
			inline = append(inline, item)
		default:
			path, err := b.locate(strings.TrimSpace(item.Text))
			if err != nil {
				return nil, nil, mistake(item, err.Error(), "Give a path inside the bundle, such as ./"+usual+".")
			}
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths, inline, nil
}

// documents returns the JSON of one kind of component, from files and from the manifest.
func (b *bundle) documents(key, usual string) ([]jsonc.Value, error) {
	paths, found, err := b.places(key, usual)
	for _, path := range paths {
		document, err := b.readJSON(path)
		if err != nil {
			return nil, err
		}
		found = append(found, document)
	}
	return found, err
}
