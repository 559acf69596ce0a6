package config

import "github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"

// parseJSON reads the text of a file or of a variable. It returns nil after reporting a syntax error.
func (l *loader) parseJSON(key, text string, from origin) *node {
	top, mistakes := jsonc.Parse(jsonc.Source{Text: text, Key: key, Example: `{"runtime": {"model": "ollama:qwen3:8b"}}`})
	for _, m := range mistakes {
		if at := from.onLine(m.Line); m.Lost {
			l.failAt(at, m.Key, m.Message, m.Fix)
		} else {
			l.report(at.problem(m.Key, m.Message, m.Fix))
		}
	}
	if top == nil {
		return nil
	}
	return nodeOf(*top, from)
}

// onLine leaves a variable as it is, since the lines of its value are not those of a file.
func (o origin) onLine(line int) origin {
	if o.variable == "" {
		o.line = line
	}
	return o
}

func nodeOf(value jsonc.Value, from origin) *node {
	n := &node{at: from.onLine(value.Line), kind: kind(value.Kind), text: value.Text}
	for _, child := range value.Children {
		if value.Kind == jsonc.List {
			n.items = append(n.items, nodeOf(child, from))
		} else {
			n.members = append(n.members, member{child.Name, nodeOf(child, from)})
		}
	}
	return n
}
