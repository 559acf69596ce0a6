package eval

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/schema"
)

const example = `{"message": "What is 6 times 7?", "expect": {"contains": "42"}}`

// parser holds a file against the type Case before it is decoded, because only a jsonc.Value knows its line.
type parser struct {
	problems []config.Problem
}

func parse(file, text string) (one Case, _ []config.Problem) {
	var p parser
	top, mistakes := jsonc.Parse(jsonc.Source{File: file, Text: text, Example: example})
	for _, m := range mistakes {
		p.problems = append(p.problems, config.Problem{File: file, Line: m.Line, Key: m.Key, Message: m.Message, Fix: m.Fix})
	}
	if len(mistakes) > 0 {
		return one, p.problems
	}
	if p.check(*top, reflect.TypeFor[Case]()); len(p.problems) == 0 {
		p.checkMeaning(*top)
	}
	if len(p.problems) == 0 {
		if err := jsonc.Unmarshal(text, &one); err != nil {
			p.report(*top, err.Error(), "")
		}
		p.checkSchema(*top, one.Context.Schema)
	}
	return one, p.problems
}

func (p *parser) report(at jsonc.Value, message, fix string) {
	p.problems = append(p.problems, config.Problem{File: at.File, Line: at.Line, Key: at.Key, Message: message, Fix: fix})
}

func (p *parser) is(v jsonc.Value, kind jsonc.Kind, fix string) bool {
	if v.Kind != kind {
		p.report(v, fmt.Sprintf("this has to be %s, not %s", kind, v.Kind), fix)
	}
	return v.Kind == kind
}

func (p *parser) check(v jsonc.Value, want reflect.Type) {
	switch want {
	case reflect.TypeFor[json.RawMessage]():
		p.is(v, jsonc.Object, "")
	case reflect.TypeFor[Time]():
		if new(Time).UnmarshalJSON([]byte(v.Text)) != nil {
			p.report(v, "this is not a date with a time and a zone", `Write it like "2026-03-02T09:00:00Z".`)
		}
	case reflect.TypeFor[[]byte]():
		if _, err := base64.StdEncoding.DecodeString(v.Text); p.is(v, jsonc.String, "") && err != nil {
			p.report(v, "this is not base64", "")
		}
	case reflect.TypeFor[event.Image]():
		before := len(p.problems)
		if p.checkObject(v, want); len(p.problems) == before {
			p.checkImage(v)
		}
	case reflect.TypeFor[Texts]():
		for _, item := range v.OneOrMany() {
			p.check(item, want.Elem())
		}
	default:
		p.checkKind(v, want)
	}
}

func (p *parser) checkKind(v jsonc.Value, want reflect.Type) {
	switch want.Kind() {
	case reflect.Pointer:
		p.check(v, want.Elem())
	case reflect.Struct:
		p.checkObject(v, want)
	case reflect.Slice:
		if p.is(v, jsonc.List, "Put it in square brackets.") {
			for _, item := range v.Children {
				p.check(item, want.Elem())
			}
		}
	case reflect.String:
		p.is(v, jsonc.String, "Put it in double quotes.")
	case reflect.Bool:
		p.is(v, jsonc.Bool, "Write it without quotes.")
	case reflect.Float64:
		if n, err := strconv.ParseFloat(v.Text, 64); v.Kind != jsonc.Number || err != nil || n < 0 {
			p.report(v, "this has to be a number, 0 or more", "Write it like 0.05, with no quotes or unit.")
		}
	default:
		if n, err := strconv.Atoi(v.Text); v.Kind != jsonc.Number || err != nil || n < 0 {
			p.report(v, "this has to be a whole number, 0 or more", "Write it like 5000, with no quotes or unit.")
		}
	}
}

func (p *parser) checkObject(v jsonc.Value, want reflect.Type) {
	fix := ""
	if v.Key == "" {
		fix = "A file holds one case, like " + example + "."
	}
	if !p.is(v, jsonc.Object, fix) {
		return
	}
	var keys []string
	types := map[string]reflect.Type{}
	for field := range want.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" {
			keys, types[key] = append(keys, key), field.Type
		}
	}
	for _, member := range v.Children {
		if known := types[member.Name]; known != nil {
			p.check(member, known)
		} else if !member.IsNote() {
			p.report(member, "there is no such key", "Use one of: "+strings.Join(keys, ", ")+".")
		}
	}
}

func (p *parser) checkImage(v jsonc.Value) {
	encoded, _ := v.Get("data")
	data, _ := base64.StdEncoding.DecodeString(encoded.Text) // it has been checked
	image, err := picture.Sniff(data)
	if written, _ := v.Get("mediaType"); err != nil {
		p.report(v, err.Error(), "")
	} else if written.Text != image.MediaType {
		p.report(v, fmt.Sprintf(`"mediaType" has to be %q, which is what the data is`, image.MediaType), "")
	}
}

// checkSchema takes out the layout of the file, which does not count towards the schema's size.
func (p *parser) checkSchema(top jsonc.Value, schemaJSON json.RawMessage) {
	var line bytes.Buffer
	if at, given := top.Get("context", "schema"); given && json.Compact(&line, schemaJSON) == nil {
		if _, err := schema.Compile(line.String()); err != nil {
			p.report(at, strings.TrimPrefix(err.Error(), "line 1: "), "")
		}
	}
}

func isBlank(v jsonc.Value) bool {
	return v.Kind == jsonc.String && strings.TrimSpace(v.Text) == "" || v.Kind == jsonc.List && len(v.Children) == 0
}

// need reports an object that has none of some keys.
func (p *parser) need(v jsonc.Value, keys ...string) {
	if !slices.ContainsFunc(v.Children, func(member jsonc.Value) bool { return slices.Contains(keys, member.Name) && !isBlank(member) }) {
		p.report(v, strconv.Quote(keys[0])+" is missing or empty", "")
	}
}

func (p *parser) checkMeaning(top jsonc.Value) {
	p.need(top, "message", "images")
	p.need(top, "expect")
	expect, _ := top.Get("expect")
	for _, member := range slices.DeleteFunc(slices.Clone(expect.Children), jsonc.Value.IsNote) {
		if member.Kind == jsonc.List && isBlank(member) {
			p.report(member, "this list is empty, so it would test nothing", "Fill it in, or remove it.")
		}
		for _, item := range member.OneOrMany() {
			p.checkExpectation(member.Name, item)
		}
	}
	results, _ := top.Get("results")
	calls := results.Children
	history, _ := top.Get("history")
	for _, turn := range history.Children {
		p.need(turn, "user", "assistant", "calls", "images")
		made, _ := turn.Get("calls")
		calls = slices.Concat(calls, made.Children)
	}
	for _, call := range calls {
		p.need(call, "tool")
	}
	mode, _ := top.Get("context", "mode")
	if _, err := new(policy.Policy).Narrow(policy.Limit{Mode: policy.Mode(mode.Text)}); err != nil {
		p.report(mode, err.Error(), "")
	}
}

func (p *parser) checkExpectation(key string, item jsonc.Value) {
	switch {
	case isBlank(item):
		p.report(item, "this is empty, so it would test nothing", "Fill it in, or remove it.")
	case key == "calls":
		p.need(item, "tool")
	case key == "matches":
		if _, err := regexp.Compile(item.Text); err != nil {
			p.report(item, err.Error(), `The syntax is RE2, and JSON needs \\ for a backslash.`)
		}
	}
}
