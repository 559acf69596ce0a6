package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Markdown writes the transcript as a document. It is sanitised, since files end up in terminals too.
func (t *Transcript) Markdown(title, agent string) string {
	blocks := []string{"# " + title}
	speaker := ""
	for _, entry := range t.Entries {
		next := agent
		if entry.Kind == User {
			next = "You"
		}
		if next != speaker || entry.Kind == User {
			speaker = next
			blocks = append(blocks, fmt.Sprintf("## %s, %s", speaker, entry.At.Local().Format("2006-01-02 15:04")))
		}
		blocks = append(blocks, strings.TrimSpace(textutil.StripControls(entry.markdown())))
	}
	return textutil.StripControls(strings.Join(blocks, "\n\n")) + "\n"
}

func (e *Entry) markdown() string {
	switch e.Kind {
	case User:
		if e.Detail != "" {
			return e.Text + "\n\n*" + e.Detail + "*"
		}
		return e.Text
	case Reply:
		return e.Text
	case Reasoning:
		return "<details><summary>Reasoning</summary>\n\n" + e.Text + "\n\n</details>"
	case Tool:
		call := e.Call
		state := string(cmp.Or(call.Result.Outcome, event.ToolOutcome("unfinished")))
		if call.Verdict.Choice != "" {
			state += ", " + Verdict(call.Verdict)
		}
		return fmt.Sprintf("**%s** (%s)\n\n%s%s", call.Name, state,
			fenced("json", cmp.Or(call.Malformed, string(call.Arguments))), fenced("text", call.Result.Text))
	case Task:
		return fmt.Sprintf("> %s %s: %s", e.Task.Kind, TaskState(e.Task.State), strings.TrimSuffix(e.Task.Title+" · "+e.Task.Summary, " · "))
	case Summary:
		return "*" + e.Text + "*"
	}
	return "> " + strings.ReplaceAll(strings.TrimSpace(e.Text+"\n"+e.Detail), "\n", "\n> ")
}

func fenced(language, text string) string {
	if text == "" {
		return ""
	}
	return textutil.FormatCodeBlock(language, strings.TrimRight(text, "\n")) + "\n\n"
}
