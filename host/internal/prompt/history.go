package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// maxNotifiedBytes bounds what one notification adds to a conversation.
const maxNotifiedBytes = 16 << 10

// History is a conversation as the model sees it, folded from events.
type History struct {
	summary    string
	summarySeq int64
	summaryRun string
	entries    []entry
}

type entry struct {
	seq     int64
	runID   string
	message event.Message
	tokens  int
	// promptTokens is what the provider counted for the request that this reply answered.
	promptTokens int
	loads        []string
	// words is what a person wrote, without what the host added.
	words string
	// aside marks what another run added, perhaps between a call and its result.
	aside bool
	// overlaps marks an outside agent's reply, which may come before the results of its earlier calls.
	overlaps bool
	// outside marks a message that carries a task's or a hook's output, or memory which web or tool text fed.
	outside bool
}

// Add folds in events, in ledger order. It passes over those that are not history.
func (h *History) Add(events ...event.Event) {
	h.entries = slices.Grow(h.entries, len(events))
	for _, one := range events {
		switch fact := one.Fact.(type) {
		case event.UserSaid:
			if fact.CallID != "" {
				h.appendToResult(one.RunID, fact)
				continue
			}
			pushed := h.push(one, event.Message{Role: event.User, Text: joinText(fact.Context, fact.Text), Images: fact.Images})
			if pushed.outside = fact.Host; !fact.Host {
				pushed.words = fact.Text
			}
		case event.ModelReplied:
			pushed := h.push(one, fact.Message)
			pushed.overlaps = fact.Outside
			if one.Seq > h.summarySeq && !fact.Outside { // an outside agent counts all its own steps
				pushed.promptTokens = fact.Usage.InputTokens
			}
		case event.ToolFinished:
			h.push(one, event.Message{
				Role: event.Tool, CallID: fact.CallID, ToolName: fact.Name, Text: fact.Text, Images: fact.Images, IsError: fact.Outcome != event.ToolOK,
			}).loads = fact.Loads
		case event.Inherited:
			h.push(one, fact.Message)
		case event.Notified:
			note := "[From the host: at " + one.At.UTC().Format("2006-01-02 15:04 UTC") + " you posted this message here, from other work]"
			h.push(one, event.Message{Role: event.User, Text: note + "\n" + textutil.Middle(fact.Text, maxNotifiedBytes) + "\n[End of your message]"}).aside = true
		case event.Recalled:
			h.recall(one.RunID, fact)
		case event.Compacted:
			h.summary, h.summarySeq, h.summaryRun = fact.Summary, one.Seq, one.RunID
			h.entries = slices.DeleteFunc(h.entries, func(e entry) bool { return e.seq <= fact.Through })
			h.forgetCounts()
		case event.Finished:
			h.closeRun(one, fact)
		}
	}
}

func (h *History) push(from event.Event, message event.Message) *entry {
	h.entries = append(h.entries, entry{seq: from.Seq, runID: from.RunID, message: message, tokens: messageTokens(message)})
	return &h.entries[len(h.entries)-1]
}

// appendToResult adds note to the result of the call note.CallID in the run runID.
func (h *History) appendToResult(runID string, note event.UserSaid) {
	for index := len(h.entries) - 1; index >= 0; index-- {
		if result := &h.entries[index]; result.runID == runID && result.message.CallID == note.CallID {
			result.message.Text += "\n\n" + note.Text
			result.tokens = messageTokens(result.message)
			return
		}
	}
}

// forgetCounts drops the provider's counts once they no longer describe the history.
func (h *History) forgetCounts() {
	for i := range h.entries {
		h.entries[i].promptTokens = 0
	}
}

// closeRun stands in for the answer that a run never gave, so that the next message is not read as part of it.
func (h *History) closeRun(from event.Event, end event.Finished) {
	ofRun := func(e entry) bool { return e.runID == from.RunID }
	if end.Withdrawn {
		end.Partial = h.withdraw(ofRun)
	}
	if last := len(h.entries) - 1; end.Status != event.Succeeded && last >= 0 && ofRun(h.entries[last]) {
		note := fmt.Sprintf("[This turn ended without an answer: %s]", strings.ReplaceAll(string(end.FailureKind), "_", " "))
		h.push(from, event.Message{Role: event.Assistant, Text: joinText(textutil.Middle(end.Partial, 8000), note)})
	}
}

// withdraw takes out what a provider would not accept. If the run got as far as tools, its request was
// acceptable and stays, and the returned note keeps the model from thinking that nothing was done.
func (h *History) withdraw(ofRun func(entry) bool) (note string) {
	var called []string
	for _, e := range h.entries {
		if ofRun(e) && e.message.Role == event.Tool {
			called = append(called, e.message.ToolName)
		}
	}
	keepRequest := len(called) > 0
	h.entries = slices.DeleteFunc(h.entries, func(e entry) bool {
		isRequest := keepRequest && ofRun(e) && e.message.Role == event.User
		keepRequest = keepRequest && !ofRun(e)
		return ofRun(e) && !isRequest
	})
	h.forgetCounts()
	return "[These calls were made, and their details are left out: " + strings.Join(called, ", ") + "]"
}

// UserWords returns the last n things that people wrote, oldest first.
func (h *History) UserWords(n int) []string {
	var words []string
	for _, e := range h.entries {
		if e.words != "" {
			words = append(words, e.words)
		}
	}
	return words[max(0, len(words)-n):]
}

// Loaded names the held-back tools that this history has found, each once and in that order.
func (h *History) Loaded() []string {
	var names []string
	for _, e := range h.entries {
		for _, name := range e.loads {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// DropToolUseBefore keeps only what was said in the runs before this one, without their tool calls and results.
func (h *History) DropToolUseBefore(runID string) {
	h.entries = slices.DeleteFunc(h.entries, func(e entry) bool {
		return e.runID != runID && (e.message.Role == event.Tool || len(e.message.ToolCalls) > 0)
	})
	h.forgetCounts()
}

// KeepOnly leaves out every other run, and any summary that was written before this one began.
func (h *History) KeepOnly(runID string) {
	h.entries = slices.DeleteFunc(h.entries, func(e entry) bool { return e.runID != runID })
	if h.summaryRun != runID {
		h.summary = ""
	}
	h.forgetCounts()
}

// Messages returns a history that every provider accepts: it starts with the user,
// and each tool call is followed by exactly one result.
func (h *History) Messages() []event.Message {
	messages := make([]event.Message, 0, len(h.entries)+2)
	if h.summary != "" {
		messages = append(messages, event.Message{Role: event.User, Text: "[Summary of the conversation so far, written by the host]\n" + h.summary})
	}
	for i, e := range h.entries {
		last := len(messages) - 1
		switch {
		case e.message.Role == event.Tool: // placed with its call, or dropped if it has none
		case e.message.Role == event.User && last >= 0 && messages[last].Role == event.User:
			messages[last].Text = joinText(messages[last].Text, e.message.Text)
			messages[last].Images = slices.Concat(messages[last].Images, e.message.Images)
		case e.message.Role == event.User:
			messages = append(messages, e.message)
		default:
			if last < 0 {
				messages = append(messages, event.Message{Role: event.User, Text: "[Earlier messages are no longer kept]"})
			}
			messages = append(messages, e.message)
			for _, call := range e.message.ToolCalls {
				messages = append(messages, resultOf(call, h.entries[i+1:]))
			}
		}
	}
	return messages
}

func resultOf(call event.ToolCall, following []entry) event.Message {
	for _, e := range following {
		if e.message.Role != event.Tool && !e.aside && !e.overlaps {
			break
		}
		if e.message.CallID == call.ID && !e.aside {
			return e.message
		}
	}
	return event.Message{Role: event.Tool, CallID: call.ID, ToolName: call.Name, IsError: true, Text: "No result was recorded; outcome unknown."}
}

func joinText(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
