package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// document is the text of a config file with its own line ends and byte order mark. It is changed by splicing
// at the offsets that the parser gives, since the parser's own patching drops comments and lays nothing out.
type document string

func (d document) plain() string {
	text, _ := textutil.Decode([]byte(d)) // what is not text reads as empty, and so does not load
	return text
}

// view is the text as the parser can read it, at the same offsets.
func (d document) view() string {
	body := strings.TrimLeft(string(d), "\uFEFF")
	return strings.Repeat(" ", len(d)-len(body)) + strings.NewReplacer("\r\n", " \n", "\r", "\n", "\x1a", " ").Replace(body) + "\n"
}

func (d document) parse() (hujson.Value, error) { return hujson.Parse([]byte(d.view())) }

// splice puts text, whose lines end in LF, in the place of d[from:to].
func (d document) splice(from, to int, text string) document {
	newline := "\n"
	if strings.Contains(string(d), "\r\n") {
		newline = "\r\n"
	} else if strings.Contains(string(d), "\r") {
		newline = "\r"
	}
	return d[:from] + document(strings.ReplaceAll(text, "\n", newline)) + d[to:]
}

// indentAt is the indentation of the line that holds an offset.
func (d document) indentAt(offset int) string {
	line := string(d[strings.LastIndexAny(string(d[:offset]), "\r\n")+1:])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// withoutStrings replaces the strings that have one of these values, however they are escaped.
func (d document) withoutStrings(values []string, instead string) document {
	root, _ := d.parse() // a text that does not parse has no strings
	for _, value := range slices.Backward(slices.Collect(root.All())) {
		if literal, ok := value.Value.(hujson.Literal); ok && literal.Kind() == '"' && slices.Contains(values, strings.TrimSpace(literal.String())) {
			d = d.splice(value.StartOffset, value.EndOffset, strconv.Quote(instead))
		}
	}
	return d
}

// span is a member of an object or an item of a list. comma is -1 if none follows it.
type span struct{ start, value, end, comma int }

// slot is a place within an object or list.
type slot struct {
	document
	// open and close are the offsets of the brackets.
	open, close int
	spans       []span
	isList      bool
	name        string
	// index is len(spans) for a place that is not taken.
	index int
	// unit is one level of the file's indentation.
	unit string
}

var errNoSuchKey = errors.New("there is no such key")

func (d document) slotAt(pointer string) (slot, error) {
	root, err := d.parse()
	if err != nil {
		return slot{}, err
	}
	cut := strings.LastIndexByte(pointer, '/')
	if cut < 0 || pointer[0] != '/' {
		return slot{}, errors.New("a path starts with / and names a key")
	}
	parent := root.Find(pointer[:cut])
	if parent == nil {
		return slot{}, errNoSuchKey
	}
	s := slot{document: d, open: parent.StartOffset, close: parent.EndOffset - 1, unit: "  "}
	s.name = strings.NewReplacer("~1", "/", "~0", "~").Replace(pointer[cut+1:])
	if top, ok := root.Value.(*hujson.Object); ok && len(top.Members) > 0 {
		s.unit = cmp.Or(d.indentAt(top.Members[0].Name.StartOffset), s.unit)
	}
	switch container := parent.Value.(type) {
	case *hujson.Object:
		s.index = len(container.Members)
		for i, member := range container.Members {
			if s.note(member.Name.StartOffset, member.Value); member.Name.Value.(hujson.Literal).String() == s.name {
				s.index = i
			}
		}
	case *hujson.Array:
		for _, item := range container.Elements {
			s.note(item.StartOffset, item)
		}
		s.isList, s.index = true, len(s.spans)
		if s.name != "-" {
			if s.index, _ = strconv.Atoi(s.name); strconv.Itoa(s.index) != s.name || s.index < 0 || s.index > len(s.spans) {
				return slot{}, errors.New("the list has no such place")
			}
		}
	default:
		return slot{}, errors.New("the value above it is neither an object nor a list")
	}
	return s, nil
}

func (s *slot) note(start int, value hujson.Value) {
	comma := value.EndOffset + len(value.AfterExtra)
	if s.document[comma] != ',' {
		comma = -1
	}
	s.spans = append(s.spans, span{start, value.StartOffset, value.EndOffset, comma})
}

func (s slot) taken() bool { return s.index < len(s.spans) }

// onOneLine reports whether the entries start on the line of their bracket.
func (s slot) onOneLine() bool {
	return len(s.spans) > 0 && !strings.ContainsAny(string(s.document[s.open:s.spans[0].start]), "\r\n")
}

// render lays a value out to suit its neighbours. A list of plain values stays on one line.
func (s slot) render(value json.RawMessage, indent string) string {
	var out bytes.Buffer
	if value = bytes.TrimSpace(value); s.onOneLine() || value[0] == '[' && !bytes.ContainsRune(value, '{') {
		_ = json.Indent(&out, value, "", "") // the value has been decoded once already
		return strings.NewReplacer(",\n", ", ", "\n", "").Replace(out.String())
	}
	_ = json.Indent(&out, value, indent, s.unit)
	return out.String()
}

func (s slot) replace(value json.RawMessage) document {
	old := s.spans[s.index]
	return s.splice(old.value, old.end, s.render(value, s.indentAt(old.start)))
}

func (s slot) add(value json.RawMessage) document {
	if s.taken() && !s.isList {
		return s.replace(value)
	}
	indent := s.indentAt(s.open) + s.unit
	if len(s.spans) > 0 {
		indent = s.indentAt(s.spans[0].start)
	}
	entry, gap := s.render(value, indent), "\n"+indent
	if !s.isList {
		name, _ := jsonutil.Marshal(s.name) // any string can be marshalled
		entry = string(name) + ": " + entry
	}
	if s.onOneLine() {
		gap = " "
	}
	if s.taken() {
		return s.splice(s.spans[s.index].start, s.spans[s.index].start, entry+","+gap)
	}
	// The new entry goes after any comments, which belong to what was there.
	end := len(strings.TrimRight(s.view()[:s.close], " \t\n"))
	if len(s.spans) == 0 {
		if !strings.ContainsAny(string(s.document[end:s.close]), "\r\n") {
			entry += "\n" + s.indentAt(s.open)
		}
		return s.splice(end, end, gap+entry)
	}
	switch last := s.spans[len(s.spans)-1]; {
	case s.onOneLine():
		return s.splice(last.end, last.end, ","+gap+entry)
	case last.comma >= 0:
		return s.splice(end, end, gap+entry+",")
	default:
		return s.splice(end, end, gap+entry).splice(last.end, last.end, ",")
	}
}

// remove takes out an entry, its comma, and its line if nothing else is on it. Comments around it stay.
func (s slot) remove() document {
	d, old := s.document, s.spans[s.index]
	if old.comma >= 0 {
		d = d.splice(old.comma, old.comma+1, "")
	}
	from, to := old.start, old.end
	before, after := strings.TrimRight(string(d[:from]), " \t"), strings.TrimLeft(string(d[to:]), " \t")
	switch {
	case len(s.spans) == 1 && strings.TrimSpace(string(d[s.open+1:from])) == "" && strings.IndexAny(strings.TrimSpace(after), "]}") == 0:
		from, to = s.open+1, len(d)-len(strings.TrimLeft(after, " \t\r\n"))
	case strings.LastIndexAny(before, "\r\n") == len(before)-1 && strings.IndexAny(after, "\r\n") == 0:
		from, to = len(strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\r")), len(d)-len(after)
	case s.onOneLine() && old.comma < 0:
		from = len(before)
	default:
		to = len(d) - len(after)
	}
	d = d.splice(from, to, "")
	if old.comma < 0 && s.index > 0 {
		comma := s.spans[s.index-1].comma
		d = d.splice(comma, comma+1, "")
	}
	return d
}
