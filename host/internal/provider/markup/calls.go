package markup

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil/lazyregexp"
	"github.com/mono-agent/mono-agent/host/tool"
)

// maxHeadLength bounds the markup that one regular expression has to match.
const maxHeadLength = 512

const namePattern = `([\w.-]+)(?::\d+)?`

var (
	// openerPattern matches what may precede a call besides a callWrapper marker.
	openerPattern = lazyregexp.New(`^(?:functools|<tools>|<tool_use>|function<｜tool(?:▁|_)sep｜>|[\w-]*<\|tool_call:name\|>|print\()`)
	closerPattern = lazyregexp.New(`^(?:(?:\]<\]minimax\[>\[)?</[^<>]*(?i:call|invoke|function)[^<>]*>|<\|/tool_calls?\|>|<tool_call\|>|<ctrl4>|</s>|</tools>|</tool_use>|` +
		`<[|｜][^<>]*(?i:end|suffix)[^<>]*[|｜]>|<end_function_call>|<\|close\|>\w+<\|sep\|>|<\|tool_response>|\[/TOOL_CALLS\]|\[END_TOOL_REQUEST\])`)
	fencePattern      = lazyregexp.New("^(?:Action:\\s*)?```(?:json|tool_code)?")
	pythonListPattern = lazyregexp.New(`^\[\s*[\w.-]+\(`)
	// headPatterns match the start of a call and capture the tool's name.
	headPatterns = []lazyregexp.Regexp{
		lazyregexp.New(`^<function=["']?([^<>"'\n]+)["']?>`),
		lazyregexp.New(`^(?:\]<\]minimax\[>\[)?<(?:\w+:|｜DSML｜ ?)?(?:invoke|function)\s*name\s*=\s*["']?([^<>"']+)["']?[^<>]*>`),
		lazyregexp.New(`^<\|open\|>call tool="([^"]+)"[^<>]*<\|sep\|>`),
		lazyregexp.New(`^(?:<\|channel\|>\s*\w+\s*|(?:assistant)?commentary\s*)?to=([\w.-]+)(?:\s*(?:<\|channel\|>|<\|constrain\|>|\w+))*(?:\s*<\|message\|>)?`),
		lazyregexp.New(`^(?:call:|>>>)` + namePattern),
	}
	bareNamePattern = lazyregexp.New(`^` + namePattern)
	// separatorPattern matches what stands between a call's name and its arguments.
	separatorPattern = lazyregexp.New(`^(?:\s|\[CALL_ID\]\w*|\[ARGS\]|<｜tool▁sep｜>|<tool_sep(?::\w+)?>|<\|tool_call_argument_begin\|>|<\|tool_call:args\|>|` +
		`<\|plamo:(?:end_tool_name|begin_tool_arguments):plamo\|>|<\|plamo:constrain\|>json<\|plamo:msg\|>)*`)
	keywordCallPattern = lazyregexp.New(`^[\w.-]+\(\s*(?:\w+\s*=|\))`)
)

// callParser reads consecutive calls. A call is a JSON envelope, or a name followed by JSON, Python or XML arguments.
type callParser struct {
	text  string
	tools []tool.Spec
	// isUntagged restricts JSON envelopes to those that cannot be ordinary data.
	isUntagged bool

	// offset is how far text was scanned, and end is where the last call or closer ends.
	offset, end int
	// closers are the brackets and fences that are still open, innermost last.
	closers  []string
	calls    []Call
	lastName string
}

func (p *callParser) getRest() string { return p.text[p.offset:] }
func (p *callParser) getHead() string {
	return p.text[p.offset:min(p.offset+maxHeadLength, len(p.text))]
}

func (p *callParser) skipSpace() {
	p.offset = len(p.text) - len(strings.TrimLeft(p.getRest(), whiteSpace))
}

// skipLiteral consumes white space and then literal, if it is next.
func (p *callParser) skipLiteral(literal string) bool {
	p.skipSpace()
	if !strings.HasPrefix(p.getRest(), literal) {
		return false
	}
	p.offset += len(literal)
	return true
}

// consumePattern consumes a match of pattern and returns its submatches, or nil.
func (p *callParser) consumePattern(pattern lazyregexp.Regexp) []string {
	match := pattern().FindStringSubmatch(p.getHead())
	if match != nil {
		p.offset += len(match[0])
	}
	return match
}

func (p *callParser) peekMarker() (marker, int) {
	return matchMarker(p.getRest(), true, func(m marker) bool { return m.kind != untaggedCall })
}

// parseCalls reports whether text starts with well-formed calls.
func (p *callParser) parseCalls() bool {
	for isFirst := true; ; isFirst = false {
		expectsCall := p.skipDelimiters(isFirst) || isFirst
		m, length := p.peekMarker()
		isOtherMarkup := length != noMatch && m.kind != callHead
		if !expectsCall && (isOtherMarkup || length == noMatch && !p.startsCall()) {
			return len(p.closers) == 0
		}
		if !p.parseCall() {
			return false
		}
		p.end = p.offset
	}
}

func (p *callParser) startsCall() bool {
	head := p.getHead()
	return strings.HasPrefix(head, "{") || keywordCallPattern().MatchString(head) ||
		slices.ContainsFunc(headPatterns, func(pattern lazyregexp.Regexp) bool { return pattern().MatchString(head) })
}

// skipDelimiters consumes the markup between calls, and reports whether its last token requires a call to follow.
func (p *callParser) skipDelimiters(expectsCall bool) bool {
	for {
		switch {
		case p.skipCloser():
			p.end = p.offset
			expectsCall = false
		case p.skipOpener(expectsCall):
			expectsCall = true
		case !p.skipLiteral(",") && !p.skipLiteral(";"):
			return expectsCall
		}
	}
}

func (p *callParser) skipOpener(expectsCall bool) bool {
	m, length := p.peekMarker()
	switch {
	case length != noMatch && m.kind == callWrapper:
		p.offset += length
	case pythonListPattern().MatchString(p.getHead()):
		p.offset++
		p.closers = append(p.closers, "]")
	case expectsCall && p.consumePattern(fencePattern) != nil:
		p.closers = append(p.closers, "```")
	default:
		match := p.consumePattern(openerPattern)
		if match != nil && match[0] == "print(" {
			p.closers = append(p.closers, ")")
		}
		return match != nil
	}
	return true
}

func (p *callParser) skipCloser() bool {
	p.skipSpace()
	if last := len(p.closers) - 1; last >= 0 && p.skipLiteral(p.closers[last]) {
		p.closers = p.closers[:last]
		return true
	}
	m, length := p.peekMarker()
	if length != noMatch && m.kind == controlToken {
		p.offset += length
		return true
	}
	return length == noMatch && p.consumePattern(closerPattern) != nil
}

func (p *callParser) parseCall() bool {
	if rest := p.getRest(); strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, "[") {
		value, isValid := p.parseLiteral()
		return isValid && p.addEnvelope(value, 0)
	}
	var head []string
	for _, pattern := range append(slices.Clip(headPatterns), bareNamePattern) {
		if head = p.consumePattern(pattern); head != nil {
			break
		}
	}
	if head == nil {
		return false
	}
	p.lastName = normalizeName(head[1])
	p.consumePattern(separatorPattern)
	isMessage := strings.HasSuffix(head[0], "<|message|>")
	if m, length := p.peekMarker(); isMessage && length != noMatch && m.kind == callWrapper {
		return true // Muse names the tool again inside the message.
	}
	arguments, isValid := p.parseArguments(isMessage)
	p.calls = append(p.calls, Call{p.lastName, string(arguments)})
	return isValid
}

// parseArguments returns a JSON object. mayEndReply allows XML parameters without a closing tag after them.
func (p *callParser) parseArguments(mayEndReply bool) ([]byte, bool) {
	if p.consumePattern(fencePattern) != nil {
		p.closers = append(p.closers, "```")
		p.skipSpace()
	}
	if strings.HasPrefix(p.getRest(), "{") {
		return p.parseLiteral()
	}
	if p.skipLiteral("(") {
		return p.appendMembers(nil, "=", ")", 0)
	}
	arguments, isValid := p.parseParameters()
	return arguments, isValid && (p.skipCloser() || mayEndReply && p.getRest() == "" && len(arguments) > len("{}"))
}

// addEnvelope adds the calls of a JSON value that holds both their names and their arguments.
func (p *callParser) addEnvelope(value json.RawMessage, depth int) bool {
	const maxDepth = 4
	var elements []json.RawMessage
	var members map[string]json.RawMessage
	switch {
	case depth > maxDepth:
		return false
	case json.Unmarshal(value, &elements) == nil:
		return !slices.ContainsFunc(elements, func(element json.RawMessage) bool { return !p.addEnvelope(element, depth+1) })
	case json.Unmarshal(value, &members) != nil:
		return false
	}
	var name string
	nameValue := takeMember(members, "name", "tool_name", "tool", "function", "tool_call", "tool_calls")
	arguments := takeMember(members, "arguments", "parameters", "args", "input")
	switch {
	case nameValue == nil && arguments == nil && len(members) == 1 && !p.isUntagged:
		for name, arguments = range members { // Apertus uses the name as the key.
			break
		}
	case json.Unmarshal(nameValue, &name) != nil:
		return p.addEnvelope(nameValue, depth+1)
	case arguments == nil:
		takeMember(members, "id", "tool_call_id", "type")
		if p.isUntagged || len(members) > 0 {
			return false
		}
	case p.isUntagged && members["description"] != nil: // a tool's definition
		return false
	}
	p.calls = append(p.calls, Call{normalizeName(name), string(arguments)})
	return name != ""
}

// takeMember deletes keys from members and returns the value of the first that was present.
func takeMember(members map[string]json.RawMessage, keys ...string) (value json.RawMessage) {
	for _, key := range keys {
		if value == nil {
			value = members[key]
		}
		delete(members, key)
	}
	return value
}

// normalizeName removes the namespace of Harmony and Kimi, and the method of Llama's built-in tools.
func normalizeName(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(name), "functions."), ".call")
}

// resemblesOfferedTool reports whether name is one of tools, or starts or ends with one or the reverse, ignoring case and separators.
func resemblesOfferedTool(tools []tool.Spec, name string) bool {
	const minLength = 4
	separators := strings.NewReplacer("_", "", "-", "", ".", "")
	name = separators.Replace(strings.ToLower(name))
	return slices.ContainsFunc(tools, func(spec tool.Spec) bool {
		longer, shorter := name, separators.Replace(strings.ToLower(spec.Name))
		if len(longer) < len(shorter) {
			longer, shorter = shorter, longer
		}
		return longer == shorter || len(shorter) >= minLength && (strings.HasPrefix(longer, shorter) || strings.HasSuffix(longer, shorter))
	})
}
