package traces

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// spansOf returns the spans of a run that has ended, its own first. The attributes are OpenInference's.
func (e *Exporter) spansOf(ledger *store.Reader, runID string) ([]span, error) {
	run, err := ledger.Run(runID)
	if err != nil {
		return nil, err
	}
	events, err := ledger.Events(store.EventFilter{RunID: runID})
	if err != nil {
		return nil, err
	}
	if len(events) == 0 {
		return nil, store.ErrNotFound // retention has just deleted it
	}
	accepted, _ := events[0].Fact.(event.Accepted)
	at, err := locate(ledger, e.Project, run, accepted.Request.Parent)
	if err != nil {
		return nil, err
	}
	// Phoenix files a session under the first project that names it, and many agents have a conversation of the same name.
	at.session = e.Project + "/" + e.content.name(at.session)
	f := fold{content: e.content, ids: identify(e.Project, run), place: at, approvals: map[string]event.Event{}}
	f.begin(run, accepted.Request)
	for _, one := range events {
		if f.add(one); one.Fact.Type() == (event.Finished{}).Type() {
			break // what comes later would make a second export differ
		}
	}
	for _, one := range f.spans {
		// Memory's runs are recorded after their model call.
		if one.start.Before(f.root.start) {
			f.root.start = one.start
		}
	}
	return append([]span{f.root}, f.spans...), nil
}

// fold turns one run's events into spans.
type fold struct {
	content
	place
	ids   identity
	root  span
	spans []span

	// idleSince is the earliest that the next model call can have begun, and unread is what that call is the first to see.
	idleSince time.Time
	unread    []event.Message
	// open holds the calls that have no result yet, and finished counts those that have.
	open     []event.ToolCall
	finished int
	// running has the start of each call under way. An outside agent's overlap.
	running   []event.Event
	approvals map[string]event.Event
}

func (f *fold) newSpan(id spanID, kind, name string, start, end time.Time, with attributes) span {
	with["openinference.span.kind"], with["session.id"] = kind, f.session
	if start.After(end) {
		start = end
	}
	return span{trace: f.trace, id: id, parent: f.ids.run(), name: f.name(name), start: start, end: end, attributes: with, status: statusOK}
}

// fail sends only the kind unless content is included, since an error may quote a prompt or a file.
func (f *fold) fail(s *span, kind, detail string) {
	detail = f.text(detail)
	s.status, s.problem = statusError, cmp.Or(detail, kind)
	s.events = append(s.events, spanEvent{"exception", s.end, attributes{"exception.type": kind, "exception.message": s.problem}})
}

func (f *fold) begin(run event.Run, req event.Request) {
	name := strings.TrimSpace(run.Channel + " " + run.Source)
	if run.Channel == event.MemoryChannel {
		name = run.Channel // its source is the id of another run
	}
	f.root = f.newSpan(f.ids.run(), "AGENT", name, run.ReceivedAt, run.CompletedAt, attributes{
		"mono_agent.run_id": f.name(run.ID), "mono_agent.channel": f.name(run.Channel), "mono_agent.source": f.name(run.Source),
		"mono_agent.status": string(run.Status), "mono_agent.failure_kind": string(run.FailureKind), "mono_agent.steered_into": f.name(run.SteeredInto),
		"mono_agent.route": f.name(run.Model), "mono_agent.tool_calls": run.ToolCalls,
		// Not llm.token_count, which a collector adds to those of the model calls.
		"mono_agent.tokens": run.Usage.Tokens(), "mono_agent.cost_usd": run.Usage.CostUSD,
	})
	f.root.parent = f.parent
	f.root.attributes.setValue("input", f.text(req.Text))
	if req.From != nil {
		f.root.attributes["user.id"] = f.text(req.From.ID)
	}
	if req.Parent != nil {
		f.root.attributes["agent.name"] = f.name(run.Source)
	}
}

func (f *fold) add(e event.Event) {
	idleSince := e.At
	switch fact := e.Fact.(type) {
	case event.Started:
		f.root.attributes["mono_agent.queued_ms"] = e.At.Sub(f.root.start).Milliseconds()
	case event.UserSaid:
		f.unread = append(f.unread, event.Message{Role: event.User, Text: fact.Text})
	case event.ModelReplied:
		f.replied(e, fact)
	case event.ModelFailed:
		call := f.modelSpan(e, fact.Route, f.idleSince, fact.Usage)
		call.attributes["mono_agent.next_route"] = f.name(fact.Next)
		f.fail(&call, fact.Kind, fact.Error)
		f.spans, idleSince = append(f.spans, call), after(e.At, fact.WaitMs)
	case event.ModelConsulted:
		call := f.modelSpan(e, fact.Route, after(e.At, -fact.DurationMs), fact.Usage)
		call.attributes["mono_agent.purpose"] = f.name(fact.Purpose)
		f.spans = append(f.spans, call)
	case event.ToolStarted:
		f.takeStart(fact.CallID) // a read begins again after a restart
		f.running = append(f.running, e)
	case event.ToolFinished:
		f.called(e, fact)
	case event.ApprovalAsked:
		if f.approvals[fact.ID] = e; fact.Channel == event.AppChannel { // no model has announced it
			f.open = append(f.open, fact.Call)
		}
	case event.ApprovalSettled:
		f.settled(e, fact)
	case event.Recalled:
		f.note(e, attributes{"entries": len(fact.Entries)})
	case event.Compacted:
		f.note(e, attributes{"tokens_before": fact.TokensBefore, "tokens_after": fact.TokensAfter})
	case event.Resumed:
		f.note(e, attributes{"count": fact.Count})
	case event.Warning:
		f.note(e, attributes{"code": fact.Code, "text": f.text(fact.Text)})
	case event.Finished:
		f.end(e, fact)
	}
	f.idleSince = idleSince
}

func after(at time.Time, ms int64) time.Time { return at.Add(time.Duration(ms) * time.Millisecond) }

func (f *fold) note(e event.Event, with attributes) {
	f.root.events = append(f.root.events, spanEvent{e.Fact.Type(), e.At, with})
}

func (f *fold) modelSpan(e event.Event, route string, start time.Time, usage event.Usage) span {
	provider, model, _ := strings.Cut(f.name(route), ":")
	with := attributes{"llm.provider": provider, "llm.model_name": model}
	if usage.Tokens() > 0 {
		with["llm.token_count.prompt"], with["llm.token_count.completion"], with["llm.token_count.total"] = usage.InputTokens, usage.OutputTokens, usage.Tokens()
		with["llm.token_count.prompt_details.cache_read"], with["llm.token_count.prompt_details.cache_write"] = usage.CacheReadTokens, usage.CacheWriteTokens
	}
	if usage.CostUSD > 0 {
		with["llm.cost.total"] = usage.CostUSD
	}
	return f.newSpan(f.ids.event(e), "LLM", route, start, e.At, with)
}

func (f *fold) replied(e event.Event, reply event.ModelReplied) {
	call := f.modelSpan(e, reply.Route, after(e.At, -reply.DurationMs), reply.Usage)
	call.attributes["mono_agent.effort"] = reply.Effort
	f.addMessages(call.attributes, "llm.input_messages", f.unread...)
	f.addMessages(call.attributes, "llm.output_messages", reply.Message)
	call.attributes.setValue("output", f.text(reply.Message.Text))
	f.spans, f.unread, f.open = append(f.spans, call), nil, append(f.open, reply.Message.ToolCalls...)
}

// takeStart returns the zero Event for a call that has not begun.
func (f *fold) takeStart(callID string) (start event.Event) {
	if at := slices.IndexFunc(f.running, func(e event.Event) bool { return e.Fact.(event.ToolStarted).CallID == callID }); at >= 0 {
		start = f.running[at]
		f.running = slices.Delete(f.running, at, at+1)
	}
	return start
}

func (f *fold) called(e event.Event, result event.ToolFinished) {
	with := attributes{"tool.name": f.name(result.Name), "tool.id": f.name(result.CallID), "mono_agent.outcome": string(result.Outcome)}
	start, began := after(e.At, -result.DurationMs), f.takeStart(result.CallID)
	if started, ok := began.Fact.(event.ToolStarted); ok {
		start, with["mono_agent.effect"], with["mono_agent.decision"] = began.At, started.Effect, f.text(started.Decision)
	}
	if at := slices.IndexFunc(f.open, func(call event.ToolCall) bool { return call.ID == result.CallID }); at >= 0 {
		with.setValue("input", f.data(string(f.open[at].Arguments)))
		f.open = slices.Delete(f.open, at, at+1)
	}
	with.setValue("output", f.data(result.Text))
	call := f.newSpan(f.ids.call(f.finished), "TOOL", result.Name, start, e.At, with)
	if result.Outcome != event.ToolOK {
		f.fail(&call, string(result.Outcome), "") // the output has the rest
	}
	f.spans, f.finished = append(f.spans, call), f.finished+1
	f.unread = append(f.unread, event.Message{Role: event.Tool, CallID: result.CallID, Text: result.Text})
}

func (f *fold) settled(e event.Event, answer event.ApprovalSettled) {
	began := f.approvals[answer.ID]
	if asked, ok := began.Fact.(event.ApprovalAsked); ok {
		f.spans = append(f.spans, f.newSpan(f.ids.event(e), "GUARDRAIL", "approve "+asked.Call.Name, began.At, e.At, attributes{
			"mono_agent.choice": string(answer.Choice), "mono_agent.reason": f.text(answer.Reason),
		}))
	}
}

func (f *fold) end(e event.Event, end event.Finished) {
	for len(f.running) > 0 {
		started := f.running[0].Fact.(event.ToolStarted)
		f.called(e, event.ToolFinished{CallID: started.CallID, Name: started.Name, Outcome: event.ToolUnknown})
	}
	f.root.attributes.setValue("output", f.text(cmp.Or(end.Text, end.Partial)))
	if end.Status == event.Cancelled {
		f.root.status = statusUnset
	} else if end.Status != event.Succeeded {
		f.fail(&f.root, cmp.Or(string(end.FailureKind), string(end.Status)), end.Error)
	}
}
