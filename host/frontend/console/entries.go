package console

import (
	"reflect"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/frontend/console/internal/markup"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/transcript"
)

// maxPreviewBytes limits text that the page renders on one line.
const maxPreviewBytes = 2000

var kindNames = map[transcript.Kind]string{
	transcript.User: "user", transcript.Reasoning: "reasoning", transcript.Reply: "reply", transcript.Tool: "tool",
	transcript.Note: "note", transcript.Warning: "warning", transcript.Failure: "failure", transcript.Summary: "summary",
	transcript.Task: "task", transcript.Wake: "wake", transcript.Recall: "recall",
}

// entryView is the JSON form of a transcript.Entry, with parsed Markdown and without host-only fields.
type entryView struct {
	// Index is the position in the transcript. The entry replaces the page's entry at Index, unless IsPatch is set.
	Index int `json:"index"`
	// IsPatch marks an update of a streaming entry: Text is appended, and Blocks replace all but the first KeepCount blocks.
	IsPatch   bool           `json:"isPatch,omitempty"`
	KeepCount int            `json:"keepCount,omitempty"`
	Kind      string         `json:"kind"`
	RunID     string         `json:"runId"`
	Seq       int64          `json:"seq"`
	At        time.Time      `json:"at"`
	Text      string         `json:"text"`
	Detail    string         `json:"detail,omitempty"`
	Blocks    []markup.Node  `json:"blocks,omitempty"`
	Streaming bool           `json:"streaming,omitempty"`
	Steered   bool           `json:"steered,omitempty"`
	Quiet     int            `json:"quiet,omitempty"`
	Request   *event.Request `json:"request,omitempty"`
	Images    []event.Image  `json:"images,omitempty"`
	Call      *callView      `json:"call,omitempty"`
	Task      *event.Task    `json:"task,omitempty"`
	File      *event.File    `json:"file,omitempty"`
	// Answer is set, possibly to "", on the entry that closes a run.
	Answer *string `json:"answer,omitempty"`
}

// callView is the JSON form of a transcript.Call.
type callView struct {
	ID        string                  `json:"id"`
	Name      string                  `json:"name"`
	Summary   string                  `json:"summary"`
	Fields    []field                 `json:"fields"`
	Running   bool                    `json:"running,omitempty"`
	Waiting   bool                    `json:"waiting,omitempty"`
	Progress  string                  `json:"progress,omitempty"`
	Subagents []event.SubagentStarted `json:"subagents,omitempty"`
	Approvals []approvalView          `json:"approvals,omitempty"`
	Result    *shown                  `json:"result,omitempty"`
}

// approvalView is a resolved approval. Name and Summary are set if the call was a subagent's.
type approvalView struct {
	event.ApprovalSettled
	Name    string `json:"name,omitempty"`
	Summary string `json:"summary,omitempty"`
}

func newEntryView(index int, entry *transcript.Entry) entryView {
	view := entryView{
		Index: index, Kind: kindNames[entry.Kind], RunID: entry.RunID, Seq: entry.Seq, At: entry.At, Text: entry.Text, Detail: entry.Detail,
		Streaming: entry.Streaming, Steered: entry.Steered, Quiet: entry.Quiet, Images: entry.Images, Task: entry.Task,
	}
	if req := entry.Request; req != nil {
		view.Request = &event.Request{Channel: req.Channel, Source: req.Source, From: req.From, Cause: req.Cause, Metadata: req.Metadata}
	}
	switch {
	case entry.Kind == transcript.Reply:
		view.Text, view.Blocks = "", markup.Blocks(entry.Text)
	case entry.Call != nil:
		view.Call = newCallProgressView(entry.RunID, entry.Call)
	case entry.File != nil:
		view.Detail, view.File = "", &withoutPaths([]event.File{*entry.File})[0] // Detail is the path
	case entry.End != nil:
		view.Answer = &entry.End.Text
	}
	return view
}

func newCallView(call event.ToolCall) *callView {
	return &callView{ID: call.ID, Name: call.Name, Summary: truncateSummary(call), Fields: fieldsOf(call)}
}

func truncateSummary(call event.ToolCall) string {
	return textutil.Head(transcript.SummarizeCall(call), maxPreviewBytes)
}

// newCallProgressView is newCallView with the call's state, approvals, subagents and result.
func newCallProgressView(runID string, call *transcript.Call) *callView {
	view := newCallView(call.ToolCall)
	view.Running, view.Waiting, view.Progress = call.Running(), call.Wait != "", call.Progress
	if call.Verdict.Choice != "" {
		view.Approvals = []approvalView{{ApprovalSettled: call.Verdict}}
	}
	for _, approval := range call.ChildApprovals {
		view.Approvals = append(view.Approvals, approvalView{approval.Verdict, approval.Call.Name, truncateSummary(approval.Call)})
	}
	for _, child := range call.Children {
		view.Subagents = append(view.Subagents, child.SubagentStarted)
	}
	if call.Result.Outcome != "" {
		view.Result = new(present(event.Event{RunID: runID, Seq: call.ResultSeq, Fact: call.Result}))
	}
	return view
}

// stateView follows each batch of entries.
type stateView struct {
	// EntryCount is the length of the transcript. The page removes entries beyond it.
	EntryCount int `json:"entryCount"`
	// RunID is the run in progress, if any.
	RunID  string          `json:"runId,omitempty"`
	Queued []event.Request `json:"queued"`
}

// pageTranscript is a transcript together with the entry versions that one page has received.
type pageTranscript struct {
	transcript.Transcript
	sent []sentEntry
}

// sentEntry identifies an entry that was sent. textLength and blocks are set only while the entry is streaming.
type sentEntry struct {
	entry      *transcript.Entry
	version    int
	textLength int
	blocks     []markup.Node
}

// collectChanges returns the entries that have changed or moved since the previous call, and the current state.
func (p *pageTranscript) collectChanges() (changes []entryView, state *stateView) {
	for index, entry := range p.Entries {
		if index == len(p.sent) {
			p.sent = append(p.sent, sentEntry{})
		}
		previous := p.sent[index]
		if previous.entry == entry && previous.version == entry.Version {
			continue
		}
		view := newEntryView(index, entry)
		p.sent[index] = sentEntry{entry: entry, version: entry.Version}
		if entry.Streaming {
			p.sent[index].textLength, p.sent[index].blocks = len(view.Text), view.Blocks
			if previous.entry == entry {
				view.reduceToPatch(previous)
			}
		}
		changes = append(changes, view)
	}
	p.sent = p.sent[:len(p.Entries)]
	state = &stateView{EntryCount: len(p.Entries), Queued: []event.Request{}}
	if p.Run != nil {
		state.RunID = p.Run.ID
	}
	for _, req := range p.Waiting {
		state.Queued = append(state.Queued, event.Request{ID: req.ID, Text: textutil.Head(req.Text, maxPreviewBytes), Steer: req.Steer})
	}
	return changes, state
}

// reduceToPatch removes the text and the leading blocks that were sent with previous.
func (v *entryView) reduceToPatch(previous sentEntry) {
	for v.KeepCount < min(len(v.Blocks), len(previous.blocks)) && reflect.DeepEqual(v.Blocks[v.KeepCount], previous.blocks[v.KeepCount]) {
		v.KeepCount++
	}
	v.IsPatch, v.Text, v.Blocks = true, v.Text[previous.textLength:], v.Blocks[v.KeepCount:]
}

// stepView is the JSON form of a transcript.Step. Work and End are omitted until they are known.
type stepView struct {
	Start  time.Time `json:"start"`
	Work   time.Time `json:"work,omitzero"`
	End    time.Time `json:"end,omitzero"`
	Call   *callView `json:"call,omitempty"`
	Events []shown   `json:"events"`
}

func buildStepViews(events []event.Event) []stepView {
	var timeline transcript.Timeline
	for _, e := range events {
		timeline.Add(e)
	}
	views := make([]stepView, len(timeline.Steps))
	for i, step := range timeline.Steps {
		known := step.At(time.Time{})
		views[i] = stepView{Start: known.Start, Work: known.Work, End: known.End}
		if step.Call != nil {
			views[i].Call = newCallView(*step.Call)
		}
		for _, e := range step.Events {
			views[i].Events = append(views[i].Events, present(e))
		}
	}
	return views
}
