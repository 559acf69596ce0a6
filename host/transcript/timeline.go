package transcript

import (
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// Step is one thing that a run did, with the events that record it.
type Step struct {
	Events []event.Event
	// The step waited from Start, for its turn or for a person, and worked from Work to End.
	Start, Work, End time.Time
	// Open is true while no event has ended the step.
	Open  bool
	Usage event.Usage
	// Call is set on a tool's step.
	Call *event.ToolCall
	// ChildRun is the run of a subagent's step, once that has been read.
	ChildRun event.Run
	// Cause is set on a message that the host wrote because of a task.
	Cause *event.Cause
	// approvalID is the latest approval that the call requested.
	approvalID string
}

// Seq is the step's last event.
func (s *Step) Seq() int64 { return s.Events[len(s.Events)-1].Seq }

// FindFact returns the step's last fact of a type.
func FindFact[F event.Fact](s *Step) (fact F, found bool) {
	for _, e := range slices.Backward(s.Events) {
		if fact, found = e.Fact.(F); found {
			break
		}
	}
	return fact, found
}

// Fork says where a fork from the step is cut. A person's message is left out, and returned to be edited.
func (s *Step) Fork() (seq int64, draft string) {
	if s.Cause != nil {
		return s.Seq(), ""
	}
	if said, ok := FindFact[event.UserSaid](s); ok && !said.Host {
		return s.Seq() - 1, said.Text
	}
	if accepted, ok := s.Events[len(s.Events)-1].Fact.(event.Accepted); ok && !accepted.Request.Compact && accepted.Request.Channel != ForkChannel {
		return s.Seq(), accepted.Request.Text
	}
	return s.Seq(), ""
}

// Timeline is a run so far. The zero value is empty and ready.
type Timeline struct {
	Steps []*Step
	Usage event.Usage
	// Status, Delivery, Channel and Route are as in the run's summary.
	Status         event.Status
	Delivery       event.Delivery
	Channel, Route string
	// Retryable is true while a message of the run has failed in the outbox.
	Retryable bool
	// Parent is the run that started this one, if it is a subagent's.
	Parent string

	// calls holds those of the last reply, since a model may use an id again in the next.
	calls []event.ToolCall
	tool  *Step
	last  time.Time
	tasks map[string]event.Task
}

// Add takes in the run's next stored event.
func (t *Timeline) Add(e event.Event) {
	switch fact := e.Fact.(type) {
	case event.Accepted:
		t.Status, t.Channel = event.Queued, fact.Request.Channel
		first := t.begin(e, 0)
		first.Open, first.Cause = true, fact.Request.Cause
		if parent := fact.Request.Parent; parent != nil {
			t.Parent = parent.RunID
		}
	case event.Started:
		t.Status = event.Running
		t.endWait(e.At)
	case event.UserSaid, event.Inherited:
		t.message(e)
	case event.ModelReplied:
		if !fact.Outside {
			t.calls = nil
		}
		t.Route, t.calls, t.tool = fact.Route, append(t.calls, fact.Message.ToolCalls...), nil
		t.charge(e, fact.DurationMs, fact.Usage)
	case event.ModelConsulted:
		t.charge(e, fact.DurationMs, fact.Usage)
	case event.ModelFailed:
		t.Route = fact.Route
		t.begin(e, e.At.Sub(t.last))
	case event.ApprovalAsked:
		t.useTool(e, fact.Call.ID, fact.Call.Name).approvalID = fact.ID
	case event.ToolStarted:
		t.useTool(e, fact.CallID, fact.Name).Work = e.At
	case event.ToolFinished:
		t.useTool(e, fact.CallID, fact.Name).Open = false
	case event.ApprovalSettled: // calls of an external agent can overlap, so t.tool may be another call
		if index := slices.IndexFunc(t.Steps, func(s *Step) bool { return s.Open && s.Call != nil && s.approvalID == fact.ID }); index >= 0 {
			t.tool = t.Steps[index]
		}
		t.extendToolStep(e)
	case event.FormAsked, event.FormSettled, event.ProposalEnded, event.PlanRevised, event.PlanAccepted:
		t.extendToolStep(e)
	case event.Compacted:
		if _, rewound := FindFact[event.Rewound](t.Steps[len(t.Steps)-1]); !rewound { // that is no compaction
			t.begin(e, 0)
		}
	case event.TaskChanged:
		t.taskChanged(e, fact.Task)
	case event.Finished:
		t.Status, t.Delivery = fact.Status, fact.Delivery
		t.finish(e)
	case event.DeliveryEnded:
		t.deliver(e, fact.Delivery)
	case event.DeliveryRetried:
		t.deliver(e, event.DeliveryPending)
	default:
		t.begin(e, 0)
	}
	t.last = e.At
	if failed, ok := e.Fact.(event.ModelFailed); ok {
		t.last = e.At.Add(time.Duration(failed.WaitMs) * time.Millisecond)
	}
}

func (t *Timeline) begin(e event.Event, took time.Duration) *Step {
	start := e.At.Add(-max(took, 0))
	step := &Step{Events: []event.Event{e}, Start: start, Work: start, End: e.At}
	t.Steps = append(t.Steps, step)
	return step
}

func (t *Timeline) deliver(e event.Event, delivery event.Delivery) {
	if t.Retryable = delivery == event.DeliveryFailed; t.Status == event.Succeeded {
		t.Delivery = delivery
	}
	t.begin(e, 0)
}

func (t *Timeline) charge(e event.Event, ms int64, usage event.Usage) {
	t.begin(e, time.Duration(ms)*time.Millisecond).Usage = usage
	t.Usage = t.Usage.Plus(usage)
}

// endWait closes the request's time in the queue.
func (t *Timeline) endWait(at time.Time) {
	if len(t.Steps) > 0 && t.Steps[0].Open {
		t.Steps[0].Work, t.Steps[0].End, t.Steps[0].Open = at, at, false
	}
}

// message joins the request's own text, and what a fork copied, to the first step.
func (t *Timeline) message(e event.Event) {
	said, _ := e.Fact.(event.UserSaid)
	if len(t.Steps) > 0 && said.SteeredBy == "" && (!said.Host || t.Steps[0].Cause != nil) {
		if _, heard := FindFact[event.UserSaid](t.Steps[0]); !heard {
			t.Steps[0].Events = append(t.Steps[0].Events, e)
			return
		}
	}
	t.begin(e, 0)
}

func (t *Timeline) extendToolStep(e event.Event) {
	if t.tool != nil {
		t.useTool(e, t.tool.Call.ID, t.tool.Call.Name)
	}
}

// useTool returns the step of a call. Only an outside agent has several open at once.
func (t *Timeline) useTool(e event.Event, id, name string) *Step {
	if t.tool == nil || t.tool.Call.ID != id {
		if at := slices.IndexFunc(t.Steps, func(s *Step) bool { return s.Open && s.Call != nil && s.Call.ID == id }); at >= 0 {
			t.tool = t.Steps[at]
		}
	}
	if t.tool == nil || t.tool.Call.ID != id {
		t.tool = t.begin(e, 0)
		t.tool.Open, t.tool.Call = true, &event.ToolCall{ID: id, Name: name}
		if i := slices.IndexFunc(t.calls, func(call event.ToolCall) bool { return call.ID == id }); i >= 0 {
			t.tool.Call = &t.calls[i]
		}
		return t.tool
	}
	if t.tool.Waiting() {
		t.tool.Work = e.At
	}
	t.tool.Events, t.tool.End = append(t.tool.Events, e), e.At
	return t.tool
}

// Waiting reports whether the step is open and its work has not begun.
func (s *Step) Waiting() bool {
	_, started := FindFact[event.ToolStarted](s)
	return s.Open && !started && s.ChildRun.Status != event.Running
}

func (t *Timeline) finish(e event.Event) {
	for _, step := range t.Steps {
		if step.Waiting() {
			step.Work = e.At
		}
		if step.Open {
			step.End, step.Open = e.At, false
		}
	}
	t.begin(e, 0)
}

// Reply returns the model call that a step belongs to: its own, else the first that was sent it, else the run's last.
func (t *Timeline) Reply(step int) (index int, found bool) {
	for i, candidate := range t.Steps {
		if _, replied := candidate.Events[0].Fact.(event.ModelReplied); replied {
			if index, found = i, true; i >= step {
				break
			}
		}
	}
	return index, found
}

// Span returns when the run arrived, and how long it took, or has taken by now.
func (t *Timeline) Span(now time.Time) (start time.Time, length time.Duration) {
	if len(t.Steps) == 0 {
		return now, 0
	}
	start = t.Steps[0].Start
	if t.Status.Ended() {
		now = t.Steps[len(t.Steps)-1].End
	}
	return start, now.Sub(start)
}

// At returns the step as it stands at a moment, with its open end drawn out to then.
func (s *Step) At(now time.Time) Step {
	step := *s
	if s.Waiting() {
		step.Work = now
	}
	if s.Open {
		step.End = now
	}
	return step
}
