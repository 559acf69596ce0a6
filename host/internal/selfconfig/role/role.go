// Package role reads and replaces the Role section of an identity file, and leaves every other byte as it is.
package role

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const space = " \t\r\n"

var heading = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\x{FEFF}? {0,3}#{1,2}([ \t]+(.*?))?[ \t#]*\r?\n?$`) })

// span finds the lines between the Role heading and the next heading of its rank or above.
func span(text string) (from, to int, found bool) {
	fenced := false
	for line := range strings.Lines(text) {
		fenced = fenced != (strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"))
		if title := heading().FindStringSubmatch(line); title != nil && !fenced {
			if found {
				break
			}
			if found = strings.Contains(line, "##") && strings.EqualFold(title[2], "Role"); found {
				from = to + len(line)
			}
		}
		to += len(line)
	}
	return from, to, found
}

// Of returns the Role with LF line ends, or "" if the file has none.
func Of(identity []byte) string {
	text, _ := textutil.Decode(identity) // what is not text has no Role
	if from, to, found := span(text); found {
		return strings.Trim(text[from:to], space)
	}
	return ""
}

// With returns the file with another Role, in the file's own encoding and line ends. A file without the section gains one.
func With(identity []byte, body string) ([]byte, error) {
	body = strings.Trim(strings.ReplaceAll(body, "\r\n", "\n"), space)
	if body == "" || Of([]byte("## Role\n"+body+"\n## Next\n")) != body {
		return nil, errors.New("the Role has to be some text with no # or ## heading and no open code fence")
	}
	text, encoding, err := textutil.DecodeVerbatim(identity)
	if err != nil {
		return nil, fmt.Errorf("the identity file: %w", err)
	}
	from, to, found := span(text)
	section := "\n\n## Role\n\n" + body + "\n"
	switch old := text[from:to]; {
	case !found:
		if from, to = len(strings.TrimRight(text, space)), len(text); from == 0 {
			section = section[2:]
		}
	case strings.Trim(old, space) == "":
		from, section = len(strings.TrimRight(text[:from], space)), "\n\n"+body+"\n\n"
	default:
		from, to, section = to-len(strings.TrimLeft(old, space)), from+len(strings.TrimRight(old, space)), body
	}
	if strings.Contains(text, "\r\n") {
		section = strings.ReplaceAll(section, "\n", "\r\n")
	}
	edited, err := encoding.NewEncoder().Bytes([]byte(text[:from] + section + text[to:]))
	if err != nil || Of(edited) != body {
		return nil, errors.New("the identity file cannot hold this Role; save it as UTF-8, and close any open code fence in it")
	}
	return edited, nil
}
