package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// readSchema returns nil without --schema.
func readSchema(path string, given, isGoal bool) (json.RawMessage, error) {
	switch {
	case !given:
		return nil, nil
	case path == "":
		return nil, misuse("--schema needs the name of a file")
	case isGoal:
		return nil, misuse("--schema is for one answer, and --goal takes several turns; drop one of them")
	}
	return host.ReadSchema(path)
}

// structuredAnswer escapes what would be dropped on the way to a terminal, so that the JSON is safe there and keeps its value.
func structuredAnswer(text string) json.RawMessage {
	var out strings.Builder
	for _, r := range text {
		if r < 0x7f || theme.Plain(string(r)) != "" {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return json.RawMessage(out.String())
}
