package skills

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxFrontMatterBytes = 64 << 10

var keyLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^["']?([\w.-]+)["']?\s*:($|[^/].*)`)
})

// entry is a top-level key of the front matter, with the lines that belong to it.
// Front matter is split before any of it is read as YAML, because much of it is not YAML, and a mistake in
// one value must not hide another key, such as one that limits the skill.
type entry struct {
	key   string
	line  int
	lines []string
}

type frontMatter []entry

func splitFrontMatter(text string) (entries frontMatter, body string, err error) {
	lines, body, err := textutil.SplitFrontMatter(text, true)
	if len(text)-len(body) > maxFrontMatterBytes {
		return nil, "", fmt.Errorf(`the front matter is over %d KiB; close it with a line of "---" before the text`, maxFrontMatterBytes>>10)
	}
	for _, line := range lines {
		entries = entries.add(line.Text, line.Number, line.IsNested)
	}
	return entries, body, err
}

// add takes a line with no key for the rest of the value above it, indented or not.
func (f frontMatter) add(line string, number int, nested bool) frontMatter {
	if match := keyLine().FindStringSubmatch(strings.TrimSpace(line)); match != nil && !nested {
		key := strings.ReplaceAll(strings.ToLower(match[1]), "_", "-")
		return append(f, entry{key, number, []string{strings.TrimSpace(match[2])}})
	}
	if len(f) == 0 {
		return frontMatter{{line: number, lines: []string{line}}}
	}
	f[len(f)-1].lines = append(f[len(f)-1].lines, line)
	return f
}

func (f frontMatter) has(key string) bool {
	return slices.ContainsFunc(f, func(e entry) bool { return e.key == key })
}

// only returns the entry for a key that must not be ambiguous, or an empty one.
func (f frontMatter) only(key string) (found entry, err error) {
	for _, e := range f {
		if e.key != key {
			continue
		}
		if found.line != 0 {
			return found, fmt.Errorf("line %d: %s is already set on line %d; keep one of them", e.line, key, found.line)
		}
		found = e
	}
	return found, nil
}

func (e entry) raw() string { return strings.TrimSpace(strings.Join(e.lines, "\n")) }

// text reads the value as prose. Unquoted text is taken as written, where YAML would refuse ": " and drop " #".
func (e entry) text() string {
	raw := e.raw()
	if raw == "" || raw == "~" || raw == "null" {
		return ""
	}
	if header, rest, _ := strings.Cut(raw, "\n"); isBlockHeader(header) {
		return rest
	}
	if raw[0] == '"' || raw[0] == '\'' {
		var document struct{ Text string }
		if yaml.Unmarshal([]byte("text: "+strings.ReplaceAll(raw, "\n", "\n ")), &document) == nil {
			return document.Text
		}
	}
	return textutil.Unquote(raw)
}

func isBlockHeader(line string) bool {
	line = withoutComment(line)
	return line != "" && (line[0] == '|' || line[0] == '>') && strings.Trim(line[1:], "+-123456789") == ""
}

func withoutComment(line string) string {
	line, _, _ = strings.Cut(line, "#")
	return strings.TrimSpace(line)
}

// truth is false for an absent key.
func (e entry) truth() (bool, error) {
	switch strings.ToLower(strings.Trim(withoutComment(e.raw()), `"'“”‘’`)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0", "":
		return false, nil
	}
	return false, fmt.Errorf("line %d: %s has to be true or false", e.line, e.key)
}
