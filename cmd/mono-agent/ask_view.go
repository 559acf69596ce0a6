package main

import (
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// answerView prints a run as it happens: the answer on out, and everything else on notes.
type answerView struct {
	out, notes printer
	// live streams the text and shows tool calls. Otherwise only the final answer and warnings are printed.
	live bool
	// answerOnly streams no text, since a reply may yet be refused for its shape.
	answerOnly bool

	text transcript.TextStream
	// printed is the text of the last complete reply.
	printed string
	midLine bool

	route string
	usage event.Usage
}

func (v *answerView) show(fact event.Fact) {
	switch fact := fact.(type) {
	case event.Delta:
		v.stream(v.text.Append(fact.Offset, fact.Text).Text)
		return
	case event.ModelReplied:
		v.route, v.usage = fact.Route, v.usage.Plus(fact.Usage)
		v.complete(fact.Message)
	case event.ModelConsulted:
		v.usage = v.usage.Plus(fact.Usage)
	case event.ModelFailed:
		v.route, v.usage = fact.Route, v.usage.Plus(fact.Usage)
		v.text.Reset()
		if v.endLine(); fact.Next != "" {
			v.notes.warning(describe(fact))
		}
	case event.Resumed, event.Finished:
		v.text.Reset()
	case event.Warning:
		v.notes.warning(fact.Text)
	case event.ToolFinished:
		if fact.Outcome == event.ToolRefused || fact.Outcome == event.ToolUnknown {
			v.notes.warning(fact.Name + ": " + fact.Text)
		}
	case event.Compacted:
		v.activity(describe(fact))
	}
	v.endLine()
}

func (v *answerView) stream(text string) {
	if v.live && !v.answerOnly && text != "" {
		v.midLine = !strings.HasSuffix(text, "\n")
		fmt.Fprint(v.out.file, theme.Plain(text))
	}
}

// complete prints what the deltas left out, since a slow terminal can miss some.
func (v *answerView) complete(reply event.Message) {
	chunk := v.text.Complete(strings.TrimSpace(reply.Text))
	if chunk.Restart {
		v.endLine()
	}
	v.stream(chunk.Text)
	v.endLine()
	v.printed = reply.Text
	for _, call := range reply.ToolCalls {
		v.activity("→ " + callText(call))
	}
}

func (v *answerView) activity(text string) {
	if v.live {
		v.notes.line("%s", v.notes.Muted.Render(theme.Line(text, v.out.width)))
	}
}

func (v *answerView) endLine() {
	if v.midLine {
		v.out.line("")
		v.midLine = false
	}
}

// finish prints the answer, or on a terminal only a notice that the host put before it.
func (v *answerView) finish(end event.Finished) {
	answer := end.Text
	if v.live && !v.answerOnly {
		answer = strings.TrimSuffix(end.ClosingText(), v.printed)
	}
	if answer = strings.TrimRight(theme.Plain(answer), "\n"); answer != "" {
		v.out.line("%s", answer)
	}
}
