package history

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const hostPath = "[host-path]"

var pathPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(^|file://|\\\\[nt]|[\\s\"'`=:,;(\\[{<>|])((?:/[^\\s/\"'`:,;()\\[\\]{}<>|\\\\]+){2,})")
})

// cleaner makes recorded text fit to show again: no secrets, nothing that looks like one, and no host paths.
type cleaner struct {
	redact func(string) string
	// enough, unless zero, lets text stop after the line that passes this size.
	enough int
}

// preview is for text that is about to be cut to size.
func (c cleaner) preview(size int) cleaner { return cleaner{c.redact, size} }

func (c cleaner) text(text string) string {
	text = c.redact(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
	var out strings.Builder
	for line := range secret.ScrubLines(text) {
		if strings.Count(line, "/") > 1 {
			line = pathPattern().ReplaceAllStringFunc(line, func(match string) string {
				parts := pathPattern().FindStringSubmatch(match)
				return parts[1] + hidePath(parts[2])
			})
		}
		if out.WriteString(line); c.enough > 0 && out.Len() > c.enough {
			break
		}
	}
	return out.String()
}

// hidePath keeps at most two last parts, and never the root, an account's name or what is in a private folder.
func hidePath(path string) string {
	parts := strings.Split(path[1:], "/")
	if parts[0] == "dev" {
		return path
	}
	if slices.ContainsFunc(parts, func(part string) bool { return part[0] == '.' || part == "tool-output" }) {
		return hostPath
	}
	first := max(1, len(parts)-2)
	if home := slices.IndexFunc(parts, func(part string) bool { return part == "home" || part == "Users" }); home >= 0 {
		first = min(max(first, home+2), len(parts))
	}
	return strings.Join(append([]string{hostPath}, parts[first:]...), "/")
}

// arguments cleans the keys and values of a call's JSON.
func (c cleaner) arguments(raw json.RawMessage) string {
	return recode(raw, func(value any) any { return secret.ScrubValue(value, c.text) })
}

// unescaped spells JSON as arguments does, where the ledger has \u0026 for &.
func unescaped(raw json.RawMessage) string {
	return recode(raw, func(value any) any { return value })
}

func recode(raw json.RawMessage, change func(any) any) string {
	var value any
	if jsonutil.Decode(raw, &value) != nil {
		return ""
	}
	return jsonutil.Format(change(value))
}

// result leaves out what would nest history in history, or bring recalled memories back.
func (c cleaner) result(toolName, text string) string {
	if toolName == runTool || toolName == sessionTool || toolName == "MemoryRecall" {
		return "[omitted: call " + toolName + " again]"
	}
	return c.text(text)
}

// label is for a name or id, which a model or a server chose.
func (c cleaner) label(text string) string { return cut(c.text(text), 128) }

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return textutil.Head(text, size) + "… [cut]"
}
