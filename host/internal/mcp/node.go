package mcp

import (
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/textutil"
)

type node = jsonc.Value

func problem(at node, message, fix string) config.Problem {
	if at.File == "" {
		at.Line = 0
	}
	return config.Problem{File: textutil.EscapeLine(at.File), Line: at.Line, Key: textutil.EscapeLine(textutil.Head(at.Key, 200)), Message: textutil.EscapeLine(message), Fix: textutil.EscapeLine(fix)}
}

// parse reports the mistakes in a text, and whether any of it could be read.
func (l *loader) parse(file, text string) (node, bool) {
	top, mistakes := jsonc.Parse(jsonc.Source{File: file, Text: text, Example: `{"mcpServers": {}}`})
	for _, m := range mistakes {
		l.fail(node{File: file, Line: m.Line, Key: m.Key}, m.Message, m.Fix)
	}
	if top == nil {
		return node{}, false
	}
	return *top, true
}
