// Package markup separates the reasoning and the tool calls that a model left in its text from its answer.
package markup

import (
	"strings"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Filter splits one streamed reply. Its Result does not depend on the chunk boundaries, and its cost is linear in the text.
type Filter struct {
	// Tools are the offered tools.
	Tools []tool.Spec
	// DeferText withholds text deltas until reasoning has ended, for a model whose prompt is expected to open a reasoning block.
	DeferText bool
	// UserText is the user's last message. A reasoning tag that it contains is text where it occurs within a sentence.
	UserText string

	// pending is the unprocessed input. Once a decision needs the whole reply, it accumulates in deferred instead.
	pending  string
	deferred strings.Builder
	// isFinal is set when the input has ended, and isTruncated if it ended at the output limit.
	isFinal, isTruncated bool
	// scanBudget is the number of bytes that rejected candidates may still scan.
	scanBudget int

	markdown markdownState
	// closer is the pattern that ends the open reasoning block.
	closer string
	// namedClosers caches isNamedByUser, so that UserText is scanned once for each tag.
	namedClosers map[string]bool
	// mentions holds, by closer, the reasoning openers that stayed text.
	mentions                             map[string]mention
	sawMarkup, sawReasoning, inAnswerTag bool

	text, indent, reasoning strings.Builder
	// streamedLength is how much of text the deltas have held. After a retraction of streamed text, isMuted is set.
	streamedLength int
	isMuted        bool
	result         Result
}

// Result is what remains of a reply when it has ended.
type Result struct {
	// Text is the answer. It differs from the deltas only if streamed text turned out to be reasoning.
	Text  string
	Calls []Call
	// HasUnreadableCall reports a tool call that could not be parsed. Text ends before it.
	HasUnreadableCall bool
	// HasImplicitReasoning reports reasoning that had no opening tag.
	HasImplicitReasoning bool
}

// Call is a tool call. Arguments is a JSON object, or a JSON string that holds one.
type Call struct{ Name, Arguments string }

// Write takes the next chunk, which must consist of whole characters, and returns the content that can be streamed.
func (f *Filter) Write(chunk string) event.Delta {
	if f.deferred.Len() > 0 {
		f.deferred.WriteString(chunk)
		return event.Delta{}
	}
	f.pending += chunk
	return f.processPending()
}

// Close ends the reply and returns its last delta. isTruncated reports that it stopped at the output limit.
func (f *Filter) Close(isTruncated bool) (event.Delta, Result) {
	const budgetFactor, minBudget = 8, 1 << 16
	f.pending += f.deferred.String()
	f.isFinal = true
	f.isTruncated = isTruncated
	f.scanBudget = budgetFactor*len(f.pending) + minBudget
	delta := f.processPending()
	if f.DeferText && isTruncated && len(f.result.Calls) == 0 {
		f.retractText()
	}
	f.DeferText = false
	last := f.takeDelta()
	f.result.Text = f.text.String()
	return event.Delta{Text: delta.Text + last.Text, Reasoning: delta.Reasoning + last.Reasoning}, f.result
}

func (f *Filter) processPending() event.Delta {
	for progressed := true; progressed && f.pending != ""; {
		if f.closer != "" {
			progressed = f.consumeReasoning()
		} else {
			progressed = f.consumeText()
		}
	}
	return f.takeDelta()
}

func (f *Filter) takeDelta() event.Delta {
	delta := event.Delta{Reasoning: f.reasoning.String()}
	f.reasoning.Reset()
	if !f.DeferText && !f.isMuted {
		delta.Text = f.text.String()[f.streamedLength:]
		f.streamedLength = f.text.Len()
	}
	return delta
}

// consumeReasoning consumes up to the end of the open block. It reports false if it needs more input.
func (f *Filter) consumeReasoning() bool {
	offset, length := findPattern(f.closer, f.pending, f.isFinal)
	f.reasoning.WriteString(f.pending[:offset])
	f.pending = f.pending[offset:]
	if length < 0 {
		return false
	}
	f.closer = ""
	f.skipMarkup(length)
	return true
}

// consumeText consumes one marker, or text up to the next possible one. It reports false if it needs more input.
func (f *Filter) consumeText() bool {
	where := f.markdown.getPosition()
	m, length := f.matchMarker(where)
	if length == partialMatch {
		return false
	}
	if length != noMatch {
		switch f.applyMarker(m, length, where) {
		case needsLookahead:
			return false
		case needsWholeReply:
			f.deferred.WriteString(f.pending)
			f.pending = ""
			return false
		case consumed:
			return true
		case isText:
		}
	}
	_, length = utf8.DecodeRuneInString(f.pending)
	for index := getMarkerIndex(); f.text.Len() > 0 && length < len(f.pending) && index[f.pending[length]] == nil; {
		length++
	}
	f.appendText(length)
	return true
}

func (f *Filter) matchMarker(where position) (marker, int) {
	if where == quoted || isLetter(f.pending[0]) && where < sentenceEnd {
		return marker{}, noMatch
	}
	isLeading := f.text.Len() == 0
	if isLeading && !isSpace(f.pending[0]) {
		// Functionary's prompt ends with ">>>", and a server may strip Mistral's [TOOL_CALLS] token.
		for _, spec := range f.Tools {
			for _, suffix := range []string{"\n{", "[ARGS]"} {
				if length := matchPattern(spec.Name+suffix, f.pending, f.isFinal); length != noMatch {
					return marker{kind: untaggedCall}, length
				}
			}
		}
	}
	return matchMarker(f.pending, f.isFinal, func(m marker) bool {
		return m.kind != untaggedCall || len(f.Tools) > 0 && where >= sentenceEnd && (isLeading || !m.leadingOnly)
	})
}

// appendText moves length bytes from pending to text, without the blank lines that open a reply.
func (f *Filter) appendText(length int) {
	chunk := f.pending[:length]
	f.pending = f.pending[length:]
	f.markdown.advance(chunk)
	if f.text.Len() == 0 {
		if isSpace(chunk[0]) {
			f.indent.WriteString(chunk)
			return
		}
		indent := f.indent.String()
		if newline := strings.LastIndexByte(indent, '\n'); newline >= 0 || !f.sawMarkup {
			f.text.WriteString(indent[newline+1:])
		}
	}
	f.text.WriteString(chunk)
}

func (f *Filter) skipMarkup(length int) {
	f.pending = f.pending[length:]
	f.sawMarkup = true
	f.indent.Reset()
	f.markdown.endRun()
	f.markdown.startLine()
}

// retractText reclassifies the text so far as reasoning, and discards the calls drafted in it.
func (f *Filter) retractText() {
	f.reasoning.WriteString(f.text.String())
	f.result = Result{HasImplicitReasoning: f.text.Len() > 0 || f.result.HasImplicitReasoning}
	f.isMuted = f.isMuted || f.streamedLength > 0
	f.text.Reset()
	f.streamedLength = 0
	f.markdown = markdownState{}
	f.noteReasoning()
}

func (f *Filter) noteReasoning() {
	f.sawReasoning = true
	f.DeferText = false
}
