package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/secret"
)

// Source is where a value came from.
type Source string

// The three sources.
const (
	SourceEnv     Source = "env"
	SourceJSON    Source = "json"
	SourceDefault Source = "default"
)

// Setting is one key and the value in effect.
type Setting struct {
	Key string `json:"key"`
	// Value is a string, bool, int, float64, []any or map[string]any, or nil if the key has none.
	Value  any    `json:"value"`
	Source Source `json:"source"`
	// Origin is the variable's name, or file:line. It is empty for a default.
	Origin string `json:"origin,omitempty"`
	// Secret marks a secret key, or a value with a secret in it. Either way the secret reads "(hidden)".
	Secret bool `json:"secret,omitempty"`
}

// Settings lists every key in the order of the schema. A list is one setting, and so is an absent block.
func (c *Config) Settings() []Setting {
	return c.appendSettings(nil, "", rootField(), reflect.ValueOf(c))
}

func (c *Config) appendSettings(list []Setting, key string, f *field, v reflect.Value) []Setting {
	if block := reflect.Indirect(v); block.Kind() == reflect.Struct {
		eachMember(f, block, func(name string, child *field, value reflect.Value) {
			list = c.appendSettings(list, join(key, name), child, value)
		})
		return list
	}
	s := Setting{Key: key, Source: SourceDefault, Secret: f.is("secret")}
	if at, set := c.origins[key]; at.variable != "" {
		s.Source, s.Origin = SourceEnv, at.variable
	} else if set {
		s.Source, s.Origin = SourceJSON, at.place()
	}
	d := display{cfg: c}
	s.Value = d.value(key, f, v)
	s.Secret = s.Secret || d.hid
	return append(list, s)
}

// eachMember visits the stored keys of a struct, then its other keys in order.
func eachMember(f *field, v reflect.Value, visit func(name string, f *field, v reflect.Value)) {
	for _, child := range f.fields {
		if child.stored {
			visit(child.key, child, v.FieldByIndex(child.index))
		}
	}
	if f.rest != nil {
		v = v.FieldByIndex(f.rest)
	}
	if v.Kind() == reflect.Map {
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			visit(key.String(), f.elem, v.MapIndex(key))
		}
	}
}

// display copies a value for showing, and notes whether it had to hide anything.
type display struct {
	cfg *Config
	hid bool
}

func (d *display) value(key string, f *field, v reflect.Value) any {
	if v.IsZero() && !d.cfg.IsSet(key) && v.Kind() != reflect.Bool && v.Kind() != reflect.Struct {
		return unsetValue(f, v)
	}
	v = reflect.Indirect(v)
	switch f.kind {
	case kindObject:
		members := map[string]any{}
		eachMember(f, v, func(name string, child *field, value reflect.Value) {
			if childKey := join(key, name); f.is("headers") {
				members[name] = d.text(value.String(), true)
			} else if !value.IsZero() || d.cfg.IsSet(childKey) && child.key != "config" {
				members[name] = d.value(childKey, child, value)
			}
		})
		return members
	case kindList:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = d.value(indexed(key, i), f.elem, v.Index(i))
		}
		return items
	case kindString:
		return d.text(v.String(), f.is("secret"))
	}
	return d.loose(v.Interface(), f.kind == kindAny && secret.IsName(key[strings.LastIndexByte(key, '.')+1:]))
}

// unsetValue is nil, except where an empty list or a zero is the default.
func unsetValue(f *field, v reflect.Value) any {
	low, _ := f.limits()
	switch {
	case f.kind == kindList:
		return []any{}
	case f.kind == kindNumber && low == 0 && f.enum() == nil:
		return v.Interface()
	}
	return nil
}

// loose copies data that has no schema.
func (d *display) loose(value any, isSecret bool) any {
	switch v := value.(type) {
	case string:
		return d.text(v, isSecret)
	case []any:
		items := slices.Clone(v)
		for i, item := range items {
			items[i] = d.loose(item, isSecret)
		}
		return items
	case map[string]any:
		members := maps.Clone(v)
		for name, member := range members {
			members[name] = d.loose(member, isSecret || secret.IsName(name) || name == "headers" || name == "env")
		}
		return members
	}
	return value
}

func (d *display) text(text string, secret bool) string {
	shown := hidden
	if !secret {
		shown, _ = splitURL(text)
		shown = d.cfg.hideKnown(shown)
	}
	d.hid = d.hid || shown != text
	return shown
}
