package markup

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxLiteralDepth bounds the nesting of arguments.
const maxLiteralDepth = 64

// parseLiteral converts a JSON, Python or Gemma literal to JSON. Numbers keep their digits.
func (p *callParser) parseLiteral() ([]byte, bool) { return p.appendLiteral(nil, 0) }

func (p *callParser) appendLiteral(out []byte, depth int) ([]byte, bool) {
	switch {
	case depth > maxLiteralDepth:
		return nil, false
	case p.skipLiteral("{"):
		return p.appendMembers(out, ":", "}", depth)
	case p.skipLiteral("["):
		return p.appendElements(out, "]", depth)
	case p.skipLiteral("("):
		return p.appendElements(out, ")", depth)
	}
	if quote := p.skipQuote(); quote != "" {
		value, isValid := p.readString(quote)
		return appendString(out, value), isValid
	}
	word := p.readWord()
	switch word {
	case "True", "False":
		word = strings.ToLower(word)
	case "None":
		word = "null"
	}
	return append(out, word...), json.Valid([]byte(word))
}

// appendMembers reads keys and values, joined by assignment, up to closer.
func (p *callParser) appendMembers(out []byte, assignment, closer string, depth int) ([]byte, bool) {
	out = append(out, '{')
	for !p.skipLiteral(closer) {
		key, isValid := p.readKey()
		if !isValid || !p.skipLiteral(assignment) {
			return nil, false
		}
		out = append(appendString(out, key), ':')
		if out, isValid = p.appendLiteral(out, depth+1); !isValid || !p.skipComma(closer) {
			return nil, false
		}
		out = append(out, ',')
	}
	return closeContainer(out, '}'), true
}

func (p *callParser) appendElements(out []byte, closer string, depth int) ([]byte, bool) {
	out = append(out, '[')
	for !p.skipLiteral(closer) {
		var isValid bool
		if out, isValid = p.appendLiteral(out, depth+1); !isValid || !p.skipComma(closer) {
			return nil, false
		}
		out = append(out, ',')
	}
	return closeContainer(out, ']'), true
}

// skipComma consumes a comma, which is optional before closer.
func (p *callParser) skipComma(closer string) bool {
	return p.skipLiteral(",") || strings.HasPrefix(p.getRest(), closer)
}

func (p *callParser) readKey() (string, bool) {
	if quote := p.skipQuote(); quote != "" {
		return p.readString(quote)
	}
	key := p.readWord()
	return key, key != ""
}

func (p *callParser) readWord() string {
	word := p.getRest()[:countPrefix(p.getRest(), func(b byte) bool { return isNameByte(b) || b == '+' })]
	p.offset += len(word)
	return word
}

// skipQuote consumes and returns the delimiter that opens a string, or returns "".
func (p *callParser) skipQuote() string {
	for _, quote := range []string{`"""`, "'''", `"`, "'", `<|"|>`, "<escape>"} {
		if p.skipLiteral(quote) {
			return quote
		}
	}
	return ""
}

// readString reads up to the closing quote. Gemma's strings, whose delimiters are tokens, have no escapes.
func (p *callParser) readString(quote string) (string, bool) {
	if quote[0] == '<' {
		return p.readUntil(quote)
	}
	var value strings.Builder
	for rest := p.getRest(); rest != ""; rest = p.getRest() {
		switch {
		case strings.HasPrefix(rest, quote):
			p.offset += len(quote)
			return value.String(), true
		case rest[0] == '\\' && len(rest) > 1:
			decoded, length := decodeEscape(rest)
			value.WriteString(decoded)
			p.offset += length
		default:
			value.WriteByte(rest[0])
			p.offset++
		}
	}
	return "", false
}

// decodeEscape decodes the escape sequence that starts text. As in Python, an unknown one keeps its backslash.
func decodeEscape(text string) (decoded string, length int) {
	const unitLength = len(`\ud83d`)
	if strings.IndexByte(`"'/`, text[1]) >= 0 {
		return text[1:2], 2
	}
	if r, _, rest, err := strconv.UnquoteChar(text, 0); err == nil {
		return string(r), len(text) - len(rest)
	}
	if len(text) >= 2*unitLength && text[1] == 'u' && text[unitLength:unitLength+2] == `\u` {
		high, highErr := strconv.ParseUint(text[2:unitLength], 16, 16)
		low, lowErr := strconv.ParseUint(text[unitLength+2:2*unitLength], 16, 16)
		if highErr == nil && lowErr == nil {
			return string(utf16.DecodeRune(rune(high), rune(low))), 2 * unitLength
		}
	}
	return `\`, 1
}

func appendString(out []byte, value string) []byte {
	out, _ = jsontext.AppendQuote(out, value) // invalid UTF-8 is reported, and replaced with U+FFFD
	return out
}

// closeContainer ends an object or array whose members each end with a comma.
func closeContainer(out []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(out, []byte(",")), bracket)
}
