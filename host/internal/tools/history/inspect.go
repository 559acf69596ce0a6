package history

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	requestBytes = 3000
	answerBytes  = 6000
	maxToolNames = 30
	// A page of the timeline is maxPage entries, so about 16 KiB.
	entryBytes     = 1400
	argumentsBytes = 400
)

type overview struct {
	runView
	DurationMs int64                `json:"durationMs"`
	Answer     string               `json:"answer,omitempty"`
	Error      string               `json:"error,omitempty"`
	Warnings   []string             `json:"warnings,omitempty"`
	Tools      map[string]toolCount `json:"tools,omitempty"`
}

type toolCount struct {
	Calls  int `json:"calls"`
	Errors int `json:"errors"`
}

func (h history) inspect(call tool.Call, args runArguments) (tool.Result, error) {
	run, err := h.ledger.Run(args.RunID)
	inScope := run.BaseConversationID == call.ConversationID && run.ID != call.RunID && run.Status.Ended() &&
		call.Request.Audience.CanRead(run.Audience)
	if errors.Is(err, store.ErrNotFound) || (err == nil && !inScope) {
		return tool.Result{}, notFound("run")
	}
	if err != nil {
		return tool.Result{}, err
	}
	bound := binding{runTool, call.ConversationID, run.ID}
	from, err := bound.position(args.Cursor)
	if err != nil {
		return tool.Result{}, err
	}
	events, err := h.ledger.Events(store.EventFilter{RunID: run.ID})
	if err != nil {
		return tool.Result{}, err
	}
	if args.Cursor == "" {
		next := navigation{Guidance: "Open the timeline only if you need the steps, or the rest of a text that was cut."}
		next.offer(runTool, "timeline", given{"runId": run.ID, "cursor": bound.cursor(0)})
		return respond(h.overview(run, events), next)
	}

	entries := h.timeline(events)
	start := int(min(from, int64(len(entries))))
	end := min(start+maxPage, len(entries))
	page := entries[start:end]
	for i := range page {
		h.fill(&page[i])
	}
	next := navigation{Guidance: "Oldest first. SessionHistory gives the whole of a tool call by its recordId."}
	if end < len(entries) {
		next.offer(runTool, "next page", given{"runId": run.ID, "cursor": bound.cursor(int64(end))})
	}
	return respond(map[string]any{"runId": run.ID, "timeline": page}, next)
}

func (h history) overview(run event.Run, events []event.Event) overview {
	o := overview{
		DurationMs: run.Duration().Milliseconds(), Tools: map[string]toolCount{},
		Answer: cut(h.text(run.Text), answerBytes), Error: cut(h.text(run.Error), entryBytes),
	}
	var request event.Request
	for _, e := range events {
		switch fact := e.Fact.(type) {
		case event.Accepted:
			request = fact.Request
		case event.ModelReplied:
			request.Effort = cmp.Or(fact.Effort, request.Effort)
		case event.ToolFinished:
			o.count(h.label(fact.Name), fact.Outcome)
		}
		if warning := warningOf(e.Fact); warning != "" && len(o.Warnings) < maxPage {
			o.Warnings = append(o.Warnings, cut(h.text(warning), previewBytes))
		}
	}
	o.runView = h.viewRun(run, request.Effort, cut(h.text(request.Text), requestBytes))
	return o
}

func (o overview) count(name string, outcome event.ToolOutcome) {
	if _, known := o.Tools[name]; !known && len(o.Tools) >= maxToolNames {
		name = "others"
	}
	count := o.Tools[name]
	count.Calls++
	if outcome != event.ToolOK {
		count.Errors++
	}
	o.Tools[name] = count
}

func warningOf(fact event.Fact) string {
	switch fact := fact.(type) {
	case event.Warning:
		return fact.Code + ": " + fact.Text
	case event.ModelFailed:
		return fact.Route + " failed: " + fact.Error
	case event.Resumed:
		return "the run was resumed after a restart"
	case event.DeliveryEnded:
		if fact.Delivery == event.DeliveryFailed {
			return "delivery failed: " + fact.Error
		}
	}
	return ""
}

// entry is one step of a timeline.
type entry struct {
	At   string `json:"at"`
	Kind string `json:"kind"`
	// Continued marks a further part of the text before it.
	Continued bool   `json:"continued,omitempty"`
	Text      string `json:"text,omitempty"`
	*callView
	// use waits to be cleaned until its page is asked for.
	use *store.ToolUse
}

func (h history) fill(e *entry) {
	if use := e.use; use != nil {
		view := h.viewCall(*use)
		view.RunID, view.At = "", ""
		view.Arguments = cut(h.preview(entryBytes).arguments(use.Arguments), argumentsBytes)
		view.Result = cut(h.preview(entryBytes).result(use.Name, use.Result), entryBytes-argumentsBytes)
		e.callView = &view
	}
}

// timeline picks the facts that may be shown, so a new kind of fact stays out until it is added here.
func (h history) timeline(events []event.Event) []entry {
	var entries []entry
	arguments := map[string]json.RawMessage{}
	for _, e := range events {
		say := func(kind, text string) {
			text = h.text(text)
			for continued := false; text != ""; continued = true {
				part := textutil.Head(text, entryBytes)
				entries, text = append(entries, entry{At: stamp(e.At), Kind: kind, Continued: continued, Text: part}), text[len(part):]
			}
		}
		switch fact := e.Fact.(type) {
		case event.Accepted:
			say("user", fact.Request.Text)
		case event.UserSaid:
			if fact.SteeredBy != "" {
				say("user", fact.Text)
			}
		case event.ModelReplied:
			say("assistant", fact.Message.Text)
			for _, call := range fact.Message.ToolCalls {
				arguments[call.ID] = call.Arguments
			}
		case event.ToolFinished:
			entries = append(entries, entry{At: stamp(e.At), Kind: "tool", use: &store.ToolUse{
				Seq: e.Seq, CallID: fact.CallID, Name: fact.Name, Arguments: arguments[fact.CallID], Outcome: fact.Outcome, Result: fact.Text,
			}})
		case event.Finished:
			say("assistant", fact.Partial)
			say("failure", fact.Error)
		default:
			say("warning", warningOf(fact))
		}
	}
	return entries
}
