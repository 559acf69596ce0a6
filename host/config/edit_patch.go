package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

type operation struct {
	Op, Path, From string
	Value          json.RawMessage
}

func (d document) patch(patch []byte) (document, error) {
	if len(patch) > maxFileBytes {
		return d, errors.New("the patch is larger than the limit of 1 MiB")
	}
	var operations []operation
	if _, mistakes := jsonc.Parse(jsonc.Source{Text: string(patch), Example: "[]"}); len(mistakes) > 0 {
		return d, fmt.Errorf("the patch cannot be read: %s. %s", mistakes[0].Message, mistakes[0].Fix)
	}
	if jsonc.Unmarshal(string(patch), &operations) != nil {
		return d, errors.New(`a patch is a list such as [{"op": "replace", "path": "/runtime/effort", "value": "low"}]`)
	}
	patched := d
	for i, o := range operations {
		var err error
		if patched, err = patched.apply(o); err != nil {
			return d, fmt.Errorf("operation %d (%s): %w", i+1, printable(o.Op+" "+o.Path), err)
		}
		if len(patched) > maxFileBytes {
			return d, errors.New("the config would be larger than the limit of 1 MiB")
		}
	}
	return patched, nil
}

func (d document) apply(o operation) (document, error) {
	if o.Op == "move" || o.Op == "copy" {
		source, err := d.slotAt(o.From)
		if err != nil || !source.taken() {
			return d, fmt.Errorf("there is nothing at %s", printable(o.From))
		}
		if o.Op == "move" {
			if strings.HasPrefix(o.Path, o.From+"/") {
				return d, errors.New("a value cannot move into itself")
			}
			d = source.remove()
		}
		o.Op, o.Value = "add", source.value()
	}
	s, err := d.slotAt(o.Path)
	switch {
	case err != nil:
		return d, err
	case o.Op != "add" && o.Op != "replace" && o.Op != "test" && o.Op != "remove":
		return d, errors.New("op is one of add, remove, replace, move, copy and test")
	case o.Op != "remove" && o.Value == nil:
		return d, errors.New("it has no value")
	case o.Op == "add":
		return s.add(o.Value), nil
	case !s.taken():
		return d, errNoSuchKey
	case o.Op == "remove":
		return s.remove(), nil
	case o.Op == "replace":
		return s.replace(o.Value), nil
	}
	var have, want any
	if json.Unmarshal(s.value(), &have) != nil || json.Unmarshal(o.Value, &want) != nil || !reflect.DeepEqual(have, want) {
		return d, errors.New("the key has another value")
	}
	return d, nil
}

// value is what a taken slot holds, as plain JSON.
func (s slot) value() (value json.RawMessage) {
	at := s.spans[s.index]
	_ = jsonc.Unmarshal(s.view()[at.value:at.end], &value) // it has been parsed as part of the whole
	return value
}

func (d document) set(key []string, value any) (document, error) {
	var pointer strings.Builder
	for _, name := range key {
		pointer.WriteString("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name))
	}
	s, err := d.slotAt(pointer.String())
	switch missing := errors.Is(err, errNoSuchKey); {
	case missing && value == nil:
		return d, nil
	case missing:
		return d.set(key[:len(key)-1], map[string]any{key[len(key)-1]: value})
	case err != nil:
		return d, fmt.Errorf("%s: %w", strings.Join(key, "."), err)
	case value == nil && s.taken():
		return s.remove(), nil
	case value == nil:
		return d, nil
	}
	encoded, err := jsonutil.Marshal(value)
	switch {
	case err != nil:
		return d, err
	case s.taken():
		return s.replace(encoded), nil
	}
	return s.add(encoded), nil
}
