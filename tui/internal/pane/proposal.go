package pane

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// File is what a path holds now.
type File struct {
	Text string
	// Target is where the path leads, if it goes through a link.
	Target string
	// Err is why there is no Text.
	Err error
}

// Proposal draws a call that waits for approval. Unlike a card in the transcript it leaves nothing out:
// every argument shows in full, and so does every character.
func Proposal(t theme.Theme, call event.ToolCall, read func(path string) File, width int) []string {
	args := transcript.ParseArguments(call)
	take := func(name string) string {
		defer delete(args, name)
		return args[name]
	}
	block := func(lead, text string) []string {
		return cells.RevealBlock(t.Muted.Render(lead), text, t.Code, t.Faint, width)
	}
	var lines []string
	switch words, isList := args.FormatArgv(); {
	case call.Name == "Bash":
		lines = block("$ ", take("command"))
	case call.Name == "Exec" && isList:
		lines = block("$ ", words)
		delete(args, "executable")
		delete(args, "args")
	case call.Name == "NodeRepl":
		lines = block("> ", take("code"))
	case call.Name == "Write":
		path := take("file_path")
		lines = proposedWrite(t, path, read(path), take("content"), width)
	case call.Name == "Edit":
		path := take("file_path")
		lines = proposedEdit(t, path, read(path), take("old_string"), take("new_string"), args["replace_all"], width)
	case len(args) == 0:
		lines = []string{t.Muted.Render("No arguments.")}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		lines = append(lines, proposedArgument(t, name, args[name], call.Arguments, width)...)
	}
	return lines
}

func proposedArgument(t theme.Theme, name, value string, all json.RawMessage, width int) []string {
	var raw map[string]json.RawMessage
	var indented bytes.Buffer
	if len(value) > width/2 && json.Unmarshal(all, &raw) == nil && string(raw[name]) == value && json.Indent(&indented, raw[name], "", "  ") == nil {
		value = indented.String()
	}
	label := cells.Reveal(name+":", t.Muted)
	if whole := cells.Break(label+" "+cells.Reveal(value, t.Code), width); len(whole) == 1 && !strings.Contains(value, "\n") {
		return whole
	}
	return append(cells.Break(label, width), cells.RevealBlock("  ", value, t.Code, t.Faint, width)...)
}

func proposedWrite(t theme.Theme, path string, file File, content string, width int) []string {
	state := "replaces the file"
	switch {
	case errors.Is(file.Err, fs.ErrNotExist):
		state = "new file"
	case file.Err != nil:
		state = "replaces a file that cannot be shown: " + file.Err.Error()
	case file.Text == content:
		state = "the file already holds this"
	}
	return proposedChange(t, path, file.Target, state, file.Text, content, width)
}

// proposedEdit shows the edit in its place where that is certain, and otherwise the two texts as they were given.
func proposedEdit(t theme.Theme, path string, file File, before, after, all string, width int) []string {
	matches := strings.Count(file.Text, before)
	if before != "" && (matches == 1 || matches > 1 && all == "true") && !strings.Contains(file.Text+before+after, "\r") {
		before, after = file.Text, strings.ReplaceAll(file.Text, before, after)
	}
	return proposedChange(t, path, file.Target, "", before, after, width)
}

func proposedChange(t theme.Theme, path, target, state, before, after string, width int) []string {
	change := lineDiff(before, after)
	heading := cells.Reveal(path, t.Code)
	if target != "" {
		heading += t.Warning.Render(" → ") + cells.Reveal(target, t.Warning)
	}
	lines := cells.Break(heading+"  "+diffStat(t, change)+"  "+cells.Reveal(state, t.Muted), width)
	for _, line := range change {
		style := diffStyle(t, line.sign)
		pieces := cells.Hang(style.Render(string(line.sign)+" "), style.Render("↪ "), cells.Break(cells.Reveal(line.text, style), width-2))
		for _, piece := range pieces {
			lines = append(lines, piece+style.Render(cells.Spaces(width-ansi.StringWidth(piece))))
		}
	}
	// A diff of lines does not show this, and it can join two of them.
	if ends := strings.HasSuffix(after, "\n"); before != "" && after != "" && ends != strings.HasSuffix(before, "\n") {
		note := map[bool]string{true: "A line break is added at the end.", false: "The line break at the end is removed."}[ends]
		lines = append(lines, cells.Wrap(note, t.Muted, width)...)
	}
	return lines
}
