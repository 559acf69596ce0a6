package acp

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/transcript"
)

const maxTitleBytes = 200

// call is a tool call with the id that the editor knows it by. A model may use its own ids again.
type call struct {
	event.ToolCall
	shownID acp.ToolCallId
	// isOutside says that an outside agent made it, and not a model that has made up a name.
	isOutside bool
}

func (t *renderer) announce(seq int64, reply event.ModelReplied) {
	for i, one := range reply.Message.ToolCalls {
		t.calls[one.ID] = call{one, acp.ToolCallId(fmt.Sprintf("call-%d-%d", seq, i)), reply.Outside}
		t.send(t.calls[one.ID].start(t.workspace))
	}
}

func (t *renderer) showCall(one event.Event) {
	switch fact := one.Fact.(type) {
	case event.ToolStarted:
		t.change(t.calls[fact.CallID], acp.WithUpdateStatus(acp.ToolCallStatusInProgress))
	case event.ToolProgress:
		t.change(t.calls[fact.CallID], acp.WithUpdateContent([]acp.ToolCallContent{textContent(textutil.FormatCodeBlock("", fact.Note))}))
	case event.ToolFinished:
		t.showResult(t.calls[fact.CallID], fact)
	case event.ApprovalAsked:
		t.waiting[fact.ID] = question{id: fact.ID, runID: one.RunID, call: t.calls[fact.Call.ID], approval: &fact}
	case event.FormAsked:
		// A new host asks again under a new id. The call stays the same, and so does the form on the screen.
		t.waiting[formKey(fact.CallID)] = question{id: fact.ID, runID: one.RunID, call: t.calls[fact.CallID], form: &fact.Form}
	case event.ApprovalSettled:
		if asked := t.waiting[fact.ID]; asked.approval != nil && asked.approval.Subagent != "" {
			c := asked.call
			t.change(c, acp.WithUpdateTitle(c.title()), acp.WithUpdateKind(c.kind()), acp.WithUpdateRawInput(c.Arguments), acp.WithUpdateContent(nil))
		}
		delete(t.waiting, fact.ID)
	case event.FormSettled:
		maps.DeleteFunc(t.waiting, func(_ string, asked question) bool { return asked.id == fact.ID })
	}
}

func formKey(callID string) string { return "form " + callID }

func (t *renderer) change(c call, changes ...acp.ToolCallUpdateOpt) {
	if c.shownID != "" {
		t.send(acp.UpdateToolCall(c.shownID, changes...))
	}
}

func (t *renderer) showResult(c call, result event.ToolFinished) {
	clear(t.waiting) // they all held up this call, and one that was given up has no answer on record
	delete(t.calls, result.CallID)
	status, content := acp.ToolCallStatusFailed, []acp.ToolCallContent{textContent(textutil.FormatCodeBlock("", result.Text))}
	if result.Outcome == event.ToolOK {
		status, content = acp.ToolCallStatusCompleted, append(c.diff(t.workspace), content...)
	}
	room := picture.MaxBytes // more would pass the size at which editors hang up
	for _, image := range result.Images {
		if room -= len(image.Data); room >= 0 {
			content = append(content, acp.ToolContent(imageBlock(image)))
		}
	}
	t.change(c, acp.WithUpdateStatus(status), acp.WithUpdateContent(content))
	if c.Name == "Todo" && result.Outcome == event.ToolOK {
		t.send(planOf(c.Arguments))
	}
}

func planOf(todo json.RawMessage) acp.SessionUpdate {
	var list struct {
		Items []struct{ Text, Status string }
	}
	_ = json.Unmarshal(todo, &list) // the tool has accepted it
	entries := []acp.PlanEntry{}
	for _, item := range list.Items {
		status := acp.PlanEntryStatusPending
		switch item.Status {
		case "in_progress":
			status = acp.PlanEntryStatusInProgress
		case "done":
			status = acp.PlanEntryStatusCompleted
		}
		entries = append(entries, acp.PlanEntry{Content: item.Text, Status: status, Priority: acp.PlanEntryPriorityMedium})
	}
	return acp.UpdatePlan(entries...)
}

func (c call) start(workspace string) acp.SessionUpdate {
	update := acp.StartToolCall(c.shownID, c.title(), acp.WithStartName(c.Name), acp.WithStartKind(c.kind()), acp.WithStartStatus(acp.ToolCallStatusPending))
	update.ToolCall.RawInput, update.ToolCall.Content = c.Arguments, c.diff(workspace)
	if path := c.path(workspace); path != "" {
		update.ToolCall.Locations = []acp.ToolCallLocation{{Path: path}}
	}
	return update
}

func (c call) title() string {
	name, subject := c.Name, transcript.SummarizeCall(c.ToolCall)
	if title := transcript.ParseArguments(c.ToolCall)["title"]; c.isOutside && strings.HasPrefix(name, external.KindPrefix) && title != "" {
		name, subject = "", title
	}
	title := textutil.EscapeInvisible(textutil.CollapseSpace(name + " " + strings.ReplaceAll(strings.TrimSpace(subject), "\n", " ⏎ ")))
	return textutil.Truncate(title, maxTitleBytes)
}

func (c call) kind() acp.ToolKind {
	switch c.Name {
	case "Read", "ReadSkill":
		return acp.ToolKindRead
	case "Edit", "Write":
		return acp.ToolKindEdit
	case "Glob", "Grep", "WebSearch", "MemoryRecall":
		return acp.ToolKindSearch
	case "Bash", "Exec", "NodeRepl", "Monitor":
		return acp.ToolKindExecute
	case "WebFetch":
		return acp.ToolKindFetch
	case "Todo", "Advisor", "Agent":
		return acp.ToolKindThink
	case "Plan":
		return acp.ToolKindSwitchMode
	}
	if kind, ok := strings.CutPrefix(c.Name, external.KindPrefix); ok && c.isOutside {
		return acp.ToolKind(kind)
	}
	return acp.ToolKindOther
}

// path is the file that the call is about, if it has one that an editor can open.
func (c call) path(workspace string) string {
	path := transcript.ParseArguments(c.ToolCall)["file_path"]
	switch {
	case path == "" || strings.HasPrefix(path, "~"):
		return ""
	case filepath.IsAbs(path):
		return path
	}
	return filepath.Join(workspace, path)
}

// diff leaves out a Write, since only the file knows what that replaces.
func (c call) diff(workspace string) []acp.ToolCallContent {
	if path, args := c.path(workspace), transcript.ParseArguments(c.ToolCall); c.Name == "Edit" && path != "" {
		return []acp.ToolCallContent{acp.ToolDiffContent(path, args["new_string"], args["old_string"])}
	}
	return nil
}

// spelledOut is every argument in full, for the person who has to approve them.
func (c call) spelledOut() string {
	args := transcript.ParseArguments(c.ToolCall)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		lines = append(lines, name+": "+strings.ReplaceAll(args[name], "\n", "\n  "))
	}
	return textutil.EscapeInvisible(strings.Join(lines, "\n"))
}

func textContent(markdown string) acp.ToolCallContent {
	return acp.ToolContent(acp.TextBlock(markdown))
}
