// Package secret recognizes credentials, and keeps them out of everything that is stored, logged or sent.
package secret

import (
	"bytes"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

// minLength spares ordinary words: local servers are often given keys such as "ollama" or "none".
const minLength = 8

// placeholders are the longer values that everyone knows. Masking them would hide nothing, and garble ordinary text.
var placeholders = []string{"password", "postgres", "changeme", "lm-studio", "lmstudio", "not-needed", "no-key-required", "sk-no-key-required", "placeholder"}

// Redactor replaces known secrets. Its copies share what they know. The zero value knows none, and cannot learn.
type Redactor struct {
	known *known
}

type known struct {
	learning sync.Mutex
	forms    atomic.Pointer[[]string]
}

// NewRedactor returns a Redactor that knows the given secrets.
func NewRedactor(secrets []string) Redactor {
	r := Redactor{&known{}}
	r.known.forms.Store(new([]string))
	r.Learn(secrets...)
	return r
}

// Learn adds secrets, as they are and as they look inside a URL and a JSON string.
// It also learns each line of one that has several, since some tools redact line by line.
func (r Redactor) Learn(secrets ...string) {
	r.known.learning.Lock()
	defer r.known.learning.Unlock()
	forms := slices.Clone(r.forms())
	for _, value := range secrets {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minLength && !slices.Contains(placeholders, strings.ToLower(line)) {
				quoted, _ := json.Marshal(line) // a string always encodes
				forms = append(forms, line, url.QueryEscape(line), string(quoted[1:len(quoted)-1]))
			}
		}
	}
	slices.Sort(forms)
	forms = slices.Compact(forms)
	r.known.forms.Store(&forms)
}

func (r Redactor) forms() []string {
	if r.known == nil {
		return nil
	}
	return *r.known.forms.Load()
}

type span struct{ start, end int }

// spans finds the secrets in text. Overlapping ones merge, so that no part of either is left.
func (r Redactor) spans(text string) []span {
	var found []span
	for _, form := range r.forms() {
		for from := 0; ; {
			at := strings.Index(text[from:], form)
			if at < 0 {
				break
			}
			found = append(found, span{from + at, from + at + len(form)})
			from += at + 1
		}
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var merged []span
	for _, next := range found {
		if last := len(merged) - 1; last >= 0 && next.start < merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// Text returns text with every secret masked.
func (r Redactor) Text(text string) string {
	spans := r.spans(text)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	from := 0
	for _, secret := range spans {
		out.WriteString(text[from:secret.start])
		out.WriteString(Mask)
		from = secret.end
	}
	return out.String() + text[from:]
}

// JSON masks secrets inside a JSON value and keeps it valid. A value that holds none keeps its bytes.
func (r Redactor) JSON(raw json.RawMessage) json.RawMessage {
	if len(r.forms()) == 0 || (!bytes.ContainsRune(raw, '\\') && len(r.spans(string(raw))) == 0) {
		return raw
	}
	var value any
	if jsonutil.Decode(raw, &value) != nil {
		return raw
	}
	before, _ := json.Marshal(value) // what was decoded encodes
	after, _ := json.Marshal(r.value(value))
	if bytes.Equal(before, after) {
		return raw
	}
	return after
}

func (r Redactor) value(value any) any {
	switch value := value.(type) {
	case string:
		return r.Text(value)
	case json.Number:
		if masked := r.Text(string(value)); masked != string(value) {
			return masked
		}
	case []any:
		for i := range value {
			value[i] = r.value(value[i])
		}
	case map[string]any:
		masked := make(map[string]any, len(value))
		for key, item := range value {
			masked[r.Text(key)] = r.value(item)
		}
		return masked
	}
	return value
}

// Stream masks text that arrives in pieces, where a secret can straddle two of them.
type Stream struct {
	Redactor Redactor
	held     string
}

// Next returns what is safe to show now, and holds back an ending that could be the start of a secret.
func (s *Stream) Next(piece string) string {
	text := s.held + piece
	safe := len(text)
	for _, form := range s.Redactor.forms() {
		for start := max(0, len(text)-len(form)+1); start < safe; start++ {
			if strings.HasPrefix(form, text[start:]) {
				safe = start
			}
		}
	}
	for _, secret := range s.Redactor.spans(text) {
		if secret.start < safe && safe < secret.end {
			safe = secret.start
		}
	}
	s.held = text[safe:]
	return s.Redactor.Text(text[:safe])
}

// Flush returns what is still held, once the text has ended.
func (s *Stream) Flush() string {
	rest := s.Redactor.Text(s.held)
	s.held = ""
	return rest
}

// Writer masks each write as a whole, which suits a logger: it writes one record at a time.
func (r Redactor) Writer(to io.Writer) io.Writer { return writer{r, to} }

type writer struct {
	redactor Redactor
	to       io.Writer
}

func (w writer) Write(record []byte) (int, error) {
	_, err := io.WriteString(w.to, w.redactor.Text(string(record)))
	return len(record), err
}
