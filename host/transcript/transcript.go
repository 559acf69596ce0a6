// Package transcript reduces events to what a person reads. Live chat and stored history go through the same code.
package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// Transcript is one conversation, or one run, so far. The zero value is empty and ready.
type Transcript struct {
	Entries []*Entry
	// Waiting holds the accepted requests that the model has not been given yet, oldest first.
	Waiting []event.Request
	// Run is nil between runs.
	Run     *Run
	Context Context
	// Fallback has no From unless the last reply came from one.
	Fallback Fallback

	lastSeq         int64
	reasoning, text stream
	// unstored holds the runs whose end was announced before the ledger could keep it.
	unstored []string
	// cards has the latest card of each task, and todo is the latest to-do list.
	cards    map[string]*Entry
	todo     *Entry
	children []*Child
	// rewinding is the run of the latest rewind.
	rewinding string
}

// Busy reports whether a run is in progress or about to be.
func (t *Transcript) Busy() bool { return t.Run != nil || len(t.Waiting) > 0 }

// LastReply returns the newest reply's Markdown.
func (t *Transcript) LastReply() string {
	for _, entry := range slices.Backward(t.Entries) {
		if entry.Kind == Reply {
			return entry.Text
		}
	}
	return ""
}

// WaitingRequest returns a request that has not reached the model.
func (t *Transcript) WaitingRequest(id string) (event.Request, bool) {
	i := slices.IndexFunc(t.Waiting, func(req event.Request) bool { return req.ID == id })
	if i < 0 {
		return event.Request{}, false
	}
	return t.Waiting[i], true
}

// Apply takes in the next event. One that it has seen before changes nothing.
func (t *Transcript) Apply(e event.Event) {
	if e.Seq != 0 {
		if e.Seq <= t.lastSeq {
			return
		}
		t.lastSeq = e.Seq
	}
	if t.rewinds(e) {
		return
	}
	switch fact := e.Fact.(type) {
	case event.Accepted:
		fact.Request.ID = e.RunID
		t.Waiting = append(t.Waiting, fact.Request)
	case event.Started:
		t.started(e)
	case event.Resumed:
		t.endStreams()
		t.enter(e).Activity = t.enter(e).toolActivity()
		t.add(e, Entry{Kind: Note, Text: "The agent restarted and took this run up where it had stopped."})
	case event.UserSaid:
		t.userSaid(e, fact)
	case event.Delta:
		t.delta(e, fact)
	case event.ModelReplied:
		t.modelReplied(e, fact)
	case event.ModelFailed:
		t.modelFailed(e, fact)
	case event.ModelConsulted:
		if t.running(e) {
			t.Run.usage = t.Run.usage.Plus(fact.Usage)
		}
	case event.ToolStarted:
		t.call(e, fact.CallID, fact.Name).StartedAt = e.At
		t.Run.Activity = "Running " + fact.Name
	case event.ToolFinished:
		fact.Images = StripImageData(fact.Images)
		call := t.call(e, fact.CallID, fact.Name)
		call.Result, call.ResultSeq, call.Wait = fact, e.Seq, ""
		t.listed(t.Run.calls[fact.CallID])
		t.Run.Activity = t.Run.toolActivity()
	case event.ToolProgress:
		t.progressed(e, fact)
	case event.ApprovalAsked:
		t.approvalAsked(e, fact)
	case event.ApprovalSettled:
		t.resolveApproval(e, fact)
	case event.ProposalEnded:
		t.call(e, fact.CallID, ProposeTool).Ended = fact
	case event.FormAsked:
		t.asked(e, fact.ID, fact.Tool, asking{call: event.ToolCall{ID: fact.CallID}, form: fact.Form}, ForAnswer)
	case event.FormSettled:
		t.formSettled(e, fact)
	case event.Inherited:
		t.inherit(e, fact.Message)
	case event.Compacted:
		t.Context.Used = fact.TokensAfter
		t.add(e, compactedNote(fact))
	case event.Recalled:
		t.add(e, recallNote(fact))
	case event.TaskChanged:
		t.taskChanged(e, fact.Task)
	case event.SubagentStarted:
		t.subagentStarted(e, fact)
	case event.Warning:
		t.add(e, Entry{Kind: Warning, Text: fact.Text})
	case event.Finished:
		t.finished(e, fact)
	case event.DeliveryEnded:
		if fact.Delivery == event.DeliveryFailed {
			t.add(e, Entry{Kind: Failure, Text: "The answer could not be delivered.", Detail: fact.Error})
		}
	case event.DeliveryRetried:
		t.add(e, Entry{Kind: Note, Text: "The delivery is being tried again."})
	case event.Notified:
		t.add(e, Entry{Kind: Note, Text: "Posted to " + fact.ConversationID + ", and added to its history.", Detail: preview(fact.Text)})
	}
}

const working = "Working"

func (t *Transcript) add(e event.Event, entry Entry) *Entry {
	entry.At, entry.RunID, entry.Seq = e.At, e.RunID, e.Seq
	t.Entries = append(t.Entries, &entry)
	return &entry
}

func (t *Transcript) running(e event.Event) bool { return t.Run != nil && t.Run.ID == e.RunID }

// enter makes the event's run the one in progress.
func (t *Transcript) enter(e event.Event) *Run {
	if !t.running(e) {
		t.endStreams()
		t.Run = &Run{ID: e.RunID, StartedAt: e.At, Activity: working, calls: map[string]*Entry{}, asking: map[string]asking{}}
	}
	return t.Run
}

// started begins a run. Compaction and MCP App runs record no UserSaid, so their request is added here.
func (t *Transcript) started(e event.Event) {
	run := t.enter(e)
	switch run.Request, _ = t.WaitingRequest(e.RunID); {
	case run.Request.Compact:
		t.take(e.RunID)
		run.Activity, run.answered = "Summarising", true
		t.add(e, Entry{Kind: User, Text: Typed(run.Request)})
	case run.Request.Channel == event.AppChannel:
		req, _ := t.take(e.RunID)
		t.add(e, newRequestEntry(req))
	}
}

func (t *Transcript) take(id string) (event.Request, bool) {
	req, found := t.WaitingRequest(id)
	t.Waiting = slices.DeleteFunc(t.Waiting, func(req event.Request) bool { return req.ID == id })
	req.Images = nil // entries retain req
	return req, found
}

// StripImageData returns images with only their media types, so that a transcript does not retain the data.
func StripImageData(images []event.Image) (stripped []event.Image) {
	for _, image := range images {
		stripped = append(stripped, event.Image{MediaType: image.MediaType})
	}
	return stripped
}

func (t *Transcript) userSaid(e event.Event, said event.UserSaid) {
	id := cmp.Or(said.SteeredBy, e.RunID)
	if req, _ := t.WaitingRequest(id); said.Host && req.Cause == nil {
		t.add(e, hostNote("mono-agent told the model:", said.Text))
		return
	}
	req, _ := t.take(id)
	t.add(e, t.message(req, said))
}

// stream is an entry that deltas are still adding to.
type stream struct {
	entry *Entry
	text  *strings.Builder
	// nextOffset is the expected Offset of the next delta.
	nextOffset int
}

// gapMarker replaces missed deltas until the recorded reply arrives.
const gapMarker = "… "

func (t *Transcript) delta(e event.Event, delta event.Delta) {
	if !t.running(e) {
		return
	}
	if delta.Reasoning != "" {
		t.Run.Activity = "Thinking"
		t.grow(e, &t.reasoning, Reasoning, delta.Reasoning)
	}
	if delta.Text != "" {
		t.Run.Activity = "Writing"
		if thought := t.reasoning.entry; thought != nil && thought.Streaming {
			thought.Streaming = false
			thought.Version++
		}
		if delta.Offset > t.text.nextOffset {
			t.grow(e, &t.text, Reply, gapMarker)
		}
		t.grow(e, &t.text, Reply, delta.Text)
		t.text.nextOffset = delta.Offset + len(delta.Text)
	}
}

func (t *Transcript) grow(e event.Event, s *stream, kind Kind, more string) {
	if s.entry == nil {
		*s = stream{entry: t.add(e, Entry{Kind: kind, Streaming: true}), text: new(strings.Builder)}
	}
	s.text.WriteString(more)
	s.entry.Text = s.text.String()
	s.entry.Version++
}

// endStreams takes the streamed entries out of the transcript and returns them. Either may be nil.
func (t *Transcript) endStreams() (reasoning, reply *Entry) {
	reasoning, reply = t.reasoning.entry, t.text.entry
	t.reasoning, t.text = stream{}, stream{}
	if reasoning != nil || reply != nil {
		t.Entries = slices.DeleteFunc(t.Entries, func(entry *Entry) bool { return entry == reasoning || entry == reply })
	}
	return reasoning, reply
}

// settle adds the recorded text. It reuses the streamed entry, so that a screen keeps what it has drawn of it.
func (t *Transcript) settle(e event.Event, streamed *Entry, kind Kind, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	if streamed == nil {
		streamed = new(Entry)
	}
	*streamed = Entry{Kind: kind, At: e.At, RunID: e.RunID, Seq: e.Seq, Text: text, Version: streamed.Version + 1}
	t.Entries = append(t.Entries, streamed)
}

func (t *Transcript) modelReplied(e event.Event, replied event.ModelReplied) {
	run := t.enter(e)
	reasoning, reply := t.endStreams()
	t.settle(e, reasoning, Reasoning, replied.Message.Reasoning)
	t.settle(e, reply, Reply, replied.Message.Text)
	for _, call := range replied.Message.ToolCalls {
		run.calls[call.ID] = t.add(e, Entry{Kind: Tool, Call: &Call{ToolCall: call}})
	}
	run.Activity, run.route, run.usage = working, replied.Route, run.usage.Plus(replied.Usage)
	run.answered, run.lastReply = strings.TrimSpace(replied.Message.Text) != "", replied.Message.Text
	t.Fallback = Fallback{From: run.abandoned, To: replied.Route}
	t.Context = Context{Used: replied.Usage.Tokens(), Window: replied.ContextWindow}
}

func (t *Transcript) modelFailed(e event.Event, failed event.ModelFailed) {
	run := t.enter(e)
	run.usage = run.usage.Plus(failed.Usage)
	t.endStreams()
	switch failed.Next {
	case "":
		run.Activity, run.lastError = working, failed.Error
	case failed.Route:
		run.Activity = "Retrying"
	default:
		run.Activity, run.abandoned = "Trying "+Route(failed.Next), cmp.Or(run.abandoned, failed.Route)
	}
	t.add(e, attemptWarning(failed))
}

// call returns a tool call for the caller to change.
func (t *Transcript) call(e event.Event, id, name string) *Call {
	run := t.enter(e)
	entry := run.calls[id]
	if entry == nil {
		entry = t.add(e, Entry{Kind: Tool, Call: &Call{ID: id, Name: name}})
		run.calls[id] = entry
	}
	entry.Version++
	return entry.Call
}

func (r *Run) toolActivity() string {
	for _, entry := range r.calls {
		if call := entry.Call; call.Wait != "" {
			return "Waiting for " + string(call.Wait)
		} else if call.Proving() {
			return "Proving the change"
		} else if call.Running() {
			return "Running " + call.Name
		}
	}
	return working
}
