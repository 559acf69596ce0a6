package markup

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil/lazyregexp"
	"github.com/mono-agent/mono-agent/host/tool"
)

// parameterSyntax is one XML form of an argument. closer is a template over the submatches of opener.
type parameterSyntax struct {
	opener lazyregexp.Regexp
	closer string
	// trimsNewlines is set if the chat template puts the value on lines of its own.
	trimsNewlines bool
}

const minimaxPrefix = "]<]minimax[>["

var parameterSyntaxes = []parameterSyntax{
	{lazyregexp.New(`^<parameter\s*=\s*(?P<key>[^<>]+)>`), "</parameter>", true},
	{lazyregexp.New(`^<rfl:parameter name="(?P<key>[^"]+)">`), "</rfl:parameter>", true},
	{lazyregexp.New(`^<(?P<tag>(?:\w+:|｜DSML｜ ?)?param(?:eter)?)\s*name\s*=\s*["']?(?P<key>[^<>"']+)["']?[^<>]*>`), "</${tag}>", false},
	{lazyregexp.New(`^<(?:ifm\|)?arg_key(?::\w+)?>(?P<key>[^<>]+)</[^<>]+>\s*(?:<ifm\|arg_type>[^<>]*</[^<>]+>\s*)?` +
		`<(?P<tag>(?:ifm\|)?arg_value(?::\w+)?)>`), "</${tag}>", false},
	{lazyregexp.New(`^<\|open\|>argument key="(?P<key>[^"]+)"[^<>]*<\|sep\|>`), "<|close|>argument<|sep|>", false},
	{lazyregexp.New(`^\]<\]minimax\[>\[<(?P<key>[\w.-]+)>`), minimaxPrefix + "</${key}>", false},
}

// parseParameters reads the XML parameters of the call to lastName as a JSON object.
func (p *callParser) parseParameters() ([]byte, bool) {
	properties := getProperties(p.tools, p.lastName)
	object := []byte{'{'}
	for {
		p.skipSpace()
		head := p.getHead()
		index := slices.IndexFunc(parameterSyntaxes, func(syntax parameterSyntax) bool { return syntax.opener().MatchString(head) })
		if index < 0 {
			return closeContainer(object, '}'), true
		}
		syntax := parameterSyntaxes[index]
		match := syntax.opener().FindStringSubmatchIndex(head)
		key := strings.TrimSpace(string(syntax.opener().ExpandString(nil, "${key}", head, match)))
		p.offset += match[1]
		value, isValid := p.readParameterValue(string(syntax.opener().ExpandString(nil, syntax.closer, head, match)))
		if !isValid {
			return nil, false
		}
		if syntax.trimsNewlines {
			value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		}
		object = append(appendString(object, key), ':')
		object = append(appendParameterValue(object, value, isStringParameter(head[:match[1]], properties[key])), ',')
	}
}

func (p *callParser) readParameterValue(closer string) (string, bool) {
	if strings.HasPrefix(p.getRest(), "<![CDATA[") {
		p.offset += len("<![CDATA[")
		return p.readUntil("]]>" + closer)
	}
	value, isValid := p.readUntil(closer)
	// Another parameter inside the value means a missing closing tag, or MiniMax M3's nested elements.
	hasNestedTag := strings.Contains(value, "\n<parameter=") || strings.Contains(value, "\n<parameter name=") || strings.Contains(value, minimaxPrefix)
	return value, isValid && !hasNestedTag
}

// readUntil consumes up to and including closer, or the whole text if closer is absent.
func (p *callParser) readUntil(closer string) (string, bool) {
	value, rest, isClosed := strings.Cut(p.getRest(), closer)
	p.offset = len(p.text) - len(rest)
	return value, isClosed
}

// getProperties returns the schemas of a tool's parameters, or nil if it has none or is not offered.
func getProperties(tools []tool.Spec, name string) map[string]json.RawMessage {
	var schema struct{ Properties map[string]json.RawMessage }
	index := slices.IndexFunc(tools, func(spec tool.Spec) bool { return strings.EqualFold(spec.Name, name) })
	if index < 0 || json.Unmarshal(tools[index].Schema, &schema) != nil {
		return nil
	}
	return schema.Properties
}

// isStringParameter reports whether a value such as 42 is a string, from the opening tag's attributes or else the schema.
// A parameter without a schema is a string, which loses nothing.
func isStringParameter(openingTag string, schema json.RawMessage) bool {
	if strings.Contains(openingTag, ` string="`) || strings.Contains(openingTag, ` type="`) {
		return strings.Contains(openingTag, ` string="true"`) || strings.Contains(openingTag, ` type="string"`)
	}
	var property struct {
		Type         json.RawMessage
		AnyOf, OneOf []json.RawMessage
	}
	if json.Unmarshal(schema, &property) != nil {
		return true
	}
	return bytes.Contains(property.Type, []byte(`"string"`)) ||
		slices.ContainsFunc(append(property.AnyOf, property.OneOf...), func(option json.RawMessage) bool { return isStringParameter("", option) })
}

func appendParameterValue(out []byte, value string, isString bool) []byte {
	if !isString {
		parser := callParser{text: value}
		if literal, isValid := parser.parseLiteral(); isValid && isBlank(parser.getRest()) {
			return append(out, literal...)
		}
	}
	return appendString(out, value)
}
