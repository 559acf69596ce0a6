package transcript

import (
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func (t *Transcript) finished(e event.Event, end event.Finished) {
	if slices.Contains(t.unstored, e.RunID) {
		return
	}
	if e.Seq == 0 {
		t.unstored = append(t.unstored, e.RunID)
	}
	req, unheard := t.take(e.RunID)
	switch {
	case end.SteeredInto != "":
		return
	case unheard && req.Channel == ForkChannel:
		t.add(e, forkNote(req))
		return
	case unheard && req.Cause != nil:
		t.add(e, t.message(req, event.UserSaid{Text: req.Text}))
	case unheard && end.Status == event.Cancelled && end.FailureKind != event.CancelledByUser && end.Error != "":
		t.add(e, Entry{Kind: Note, Text: preview(req.Text) + ".", Detail: end.Error})
		return
	case unheard && end.Status == event.Succeeded && end.Text == "" && !t.running(e):
		t.add(e, Entry{Kind: Note, Text: preview(req.Text) + ".", Detail: "No model was called."})
		return
	case unheard && end.Status == event.Cancelled && !t.running(e):
		t.add(e, Entry{Kind: Note, Text: "Cancelled before it ran.", Detail: preview(Typed(req))})
		return
	case unheard:
		t.add(e, newRequestEntry(req))
	}
	run := new(Run)
	if t.running(e) {
		run, t.Run = t.Run, nil
		_, reply := t.endStreams()
		t.settle(e, reply, Reply, end.Partial)
	}
	t.closeRun(e, run, end)
}

func (t *Transcript) closeRun(e event.Event, run *Run, end event.Finished) {
	run.abandonCalls()
	switch {
	case end.Status != event.Succeeded:
		if run.lastError != "" && strings.Contains(end.Error, run.lastError) {
			t.dropLastAttempt()
		}
		if notice := t.add(e, endNotice(end)); run.ID != "" && run.route == "" {
			notice.End = &end
		}
	case t.foldQuiet(run):
		run.route = "" // not even a summary
	case run.answered:
	case strings.TrimSpace(end.ClosingText()) != "":
		t.settle(e, nil, Reply, end.ClosingText())
	case end.IntermediateText != "":
	case len(end.Files) == 0 && run.Request.Channel != event.AppChannel:
		t.add(e, Entry{Kind: Note, Text: "The model ended its turn without a reply."})
	}
	for _, file := range end.Files {
		t.add(e, Entry{Kind: Note, Text: "Attached " + File(file), Detail: file.Path, File: &file})
	}
	if run.route != "" {
		t.add(e, Entry{Kind: Summary, Text: run.summary(e.At), End: &end})
	}
}

// dropLastAttempt removes the warning about an attempt whose error the run's failure is about to repeat.
func (t *Transcript) dropLastAttempt() {
	if last := len(t.Entries) - 1; t.Entries[last].Kind == Warning {
		t.Entries = t.Entries[:last]
	}
}

// abandonCalls ends the cards of the calls that have no recorded result.
func (r *Run) abandonCalls() {
	for _, entry := range r.calls {
		switch call := entry.Call; {
		case call.Running():
			call.Result.Outcome = event.ToolUnknown
		case call.Result.Outcome == "":
			call.Result.Outcome = event.ToolRefused
		}
		entry.Call.Wait = ""
		entry.Version++
	}
}

func (r *Run) summary(end time.Time) string {
	parts := []string{Route(r.route), Duration(end.Sub(r.StartedAt))}
	if r.abandoned != "" {
		parts[0] = "answered by fallback " + parts[0]
	}
	if tokens := r.usage.Tokens(); tokens > 0 {
		parts = append(parts, Tokens(tokens)+" tokens")
	}
	if r.usage.CostUSD > 0 {
		parts = append(parts, Dollars(r.usage.CostUSD))
	}
	return strings.Join(parts, " · ")
}
