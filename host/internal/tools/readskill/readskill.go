// Package readskill holds the ReadSkill tool.
package readskill

import (
	"context"

	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/skills"
)

type arguments struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
}

// Tool returns ReadSkill, or false if the prompt already holds all that it could read.
func Tool(library *skills.Library) (tool.Tool, bool) {
	if !library.NeedsRead() {
		return nil, false
	}
	read := func(_ context.Context, args arguments) (tool.Result, error) {
		text, err := library.Read(args.Name, args.File)
		return tool.Result{Text: text}, err
	}
	return tool.New("ReadSkill", "Read a skill's instructions, or a file that it bundles.", tool.Read, read), true
}
