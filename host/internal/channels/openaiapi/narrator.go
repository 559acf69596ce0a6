package openaiapi

import (
	"cmp"
	"fmt"
	"html"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/transcript"
)

const (
	// restartNotice parts a reply that broke off from the one that replaces it, since a stream can take nothing back.
	restartNotice    = "\n\n[That reply broke off. It starts again:]\n\n"
	maxArgumentBytes = 2000
)

// narrator turns a run's events into text that only ever grows.
type narrator struct {
	content, reasoning func(string)
	// details draws finished tools in the content, as Open WebUI wants them.
	details bool

	text transcript.TextStream
	// previousText is the last nonempty reply that was sent. A reply that only repeats it is omitted.
	previousText string
	// gap goes before the next content.
	gap string
	// midThought says that the reasoning so far does not end a line.
	midThought bool
	arguments  map[string]string
}

func (n *narrator) tell(fact event.Fact) {
	switch fact := fact.(type) {
	case event.Delta:
		n.think(fact.Reasoning)
		n.emitChunk(n.text.Append(fact.Offset, fact.Text))
	case event.ModelFailed:
		n.text.Retry()
		if fact.Next != "" {
			n.note(fmt.Sprintf("%s failed (%s); trying %s.", fact.Route, fact.Kind, fact.Next))
		}
	case event.ModelReplied:
		n.replied(fact.Message)
	case event.ToolStarted:
		n.note("Running " + fact.Name + "…")
	case event.ToolFinished:
		if n.details {
			n.say(fmt.Sprintf("<details type=\"tool_calls\" done=\"true\" id=\"%s\" name=\"%s\" arguments=\"%s\">\n<summary>Tool Executed</summary>\n</details>",
				attribute(fact.CallID), attribute(fact.Name), attribute(textutil.Head(n.arguments[fact.CallID], maxArgumentBytes))))
			n.gap = "\n\n"
		}
	case event.ApprovalAsked, event.FormAsked:
		n.note("Waiting for an answer in mono-agent tui…")
	case event.Warning:
		n.note("Warning: " + fact.Text)
	case event.Finished:
		if fact.Status == event.Succeeded {
			n.completeText(fact.ClosingText())
		}
		for _, warning := range undelivered(fact.Files) {
			n.tell(warning)
		}
	}
}

// replied ends the paragraph of a reply that calls tools. One that calls none is the answer, which Finished gives.
func (n *narrator) replied(reply event.Message) {
	if len(reply.ToolCalls) == 0 {
		return
	}
	n.completeText(reply.Text)
	n.arguments = map[string]string{}
	for _, call := range reply.ToolCalls {
		n.arguments[call.ID] = string(call.Arguments)
	}
}

// trimPartialText removes leading newlines and trailing whitespace, which the final reply may lack.
func trimPartialText(text string) string {
	return strings.TrimRightFunc(strings.TrimLeft(text, "\r\n"), unicode.IsSpace)
}

// withholdRepeatedText is trimPartialText, but returns nothing while text may still be a repetition of previousText.
func (n *narrator) withholdRepeatedText(text string) string {
	text = trimPartialText(text)
	if strings.HasPrefix(n.previousText, text) {
		return ""
	}
	return text
}

// completeText emits the rest of a reply and ends its paragraph.
func (n *narrator) completeText(text string) {
	trimmed := trimPartialText(text)
	if trimmed != "" && trimmed == n.previousText {
		n.text.Reset()
		return
	}
	n.previousText = cmp.Or(trimmed, n.previousText)
	chunk := n.text.Complete(strings.TrimLeft(text, "\r\n"))
	n.emitChunk(chunk)
	if chunk.Offset+len(chunk.Text) > 0 {
		n.gap = "\n\n"
	}
}

func (n *narrator) emitChunk(chunk transcript.Chunk) {
	if chunk.Restart {
		chunk.Text = restartNotice + chunk.Text
	}
	n.say(chunk.Text)
}

func (n *narrator) say(text string) {
	if text != "" {
		n.content(n.gap + text)
		n.gap = ""
	}
}

func (n *narrator) think(text string) {
	if text != "" {
		n.reasoning(text)
		n.midThought = !strings.HasSuffix(text, "\n")
	}
}

func (n *narrator) note(line string) {
	if n.midThought {
		line = "\n" + line
	}
	n.think(line + "\n")
}

func attribute(text string) string {
	return strings.NewReplacer("\n", "&#10;", "\r", "&#13;").Replace(html.EscapeString(text))
}
