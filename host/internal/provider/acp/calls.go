package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
)

const (
	maxCalls     = 2000
	maxOpenCalls = 64
)

// report is what the agent has said of a call. In an update, a part that is empty stays as it was.
type report struct {
	id            sdk.ToolCallId
	title         string
	kind          sdk.ToolKind
	status        sdk.ToolCallStatus
	input, output json.RawMessage
	locations     []sdk.ToolCallLocation
	content       []sdk.ToolCallContent
}

func reportOfStart(u *sdk.SessionUpdateToolCall) report {
	return report{u.ToolCallId, u.Title, u.Kind, u.Status, u.RawInput, u.RawOutput, u.Locations, u.Content}
}

func reportOfUpdate(u *sdk.SessionToolCallUpdate) report {
	return report{u.ToolCallId, value(u.Title), value(u.Kind), value(u.Status), value(u.RawInput), value(u.RawOutput), value(u.Locations), value(u.Content)}
}

func reportOfRequest(u sdk.ToolCallUpdate) report {
	return report{u.ToolCallId, value(u.Title), value(u.Kind), "", value(u.RawInput), nil, value(u.Locations), value(u.Content)}
}

func value[T any](patch sdk.Patch[T]) T {
	set, _ := patch.Value()
	return set
}

func newer[S ~[]E, E any](old, update S) S {
	if len(update) > 0 {
		return update
	}
	return old
}

func (r *report) merge(u report) {
	r.title, r.kind, r.status = cmp.Or(u.title, r.title), cmp.Or(u.kind, r.kind), cmp.Or(u.status, r.status)
	r.input, r.output = newer(r.input, u.input), newer(r.output, u.output)
	r.locations, r.content = newer(r.locations, u.locations), newer(r.content, u.content)
}

func (r *report) hasEnded() bool {
	return r.status == sdk.ToolCallStatusCompleted || r.status == sdk.ToolCallStatusFailed
}

// result prefers the content, which is written for people, to the raw output.
func (r *report) result() string {
	var parts []string
	for _, part := range r.content {
		if part.Content != nil {
			parts = append(parts, textOf(part.Content.Content))
		}
	}
	if len(parts) > 0 {
		return strings.Join(parts, "\n")
	}
	text := string(r.output)
	_ = json.Unmarshal(r.output, &text) // anything but a string stays JSON
	return cmp.Or(text, string(r.status))
}

// call is where one of the agent's calls stands in the record.
type call struct {
	report
	// dir is where its relative paths start.
	dir string
	// recordedID replaces the agent's id, which need not differ from those of its other sessions. name is set once the call is announced.
	recordedID, name  string
	seen, began       time.Time
	finished, refused bool
}

// isReady reports whether the call waits to be announced, and says something of what it does.
func (c *call) isReady() bool {
	return c.name == "" && (len(c.input) > len("null") || len(c.locations) > 0 || len(c.content) > 0)
}

// find returns the call that a report is about, brought up to date. With fresh, an id that has had its result starts a new call.
func (w *work) find(update report, fresh bool) (*call, error) {
	c := w.calls[update.id]
	if c == nil || c.finished && fresh {
		if w.callCount++; w.callCount > maxCalls || len(w.open) == maxOpenCalls {
			return nil, w.failure(model.Unavailable, "passed the limit of %d calls in one turn, or of %d at once", maxCalls, maxOpenCalls)
		}
		c = &call{dir: w.Command.Dir, seen: time.Now(), recordedID: "acp_" + rand.Text()[:16]}
		w.calls[update.id], w.open = c, append(w.open, c)
	}
	if !c.finished {
		c.merge(update)
	}
	return c, nil
}

func (w *work) track(ctx context.Context, update report, isStart bool) error {
	c, err := w.find(update, isStart && !update.hasEnded())
	switch {
	case err != nil:
		return err
	case c.refused && update.status == sdk.ToolCallStatusCompleted:
		c.refused = false
		w.warn("refusal_ignored", "reports that a "+c.name+" call was completed, though it was refused. Check whether it took effect.")
		return nil
	case c.finished, c.status == "", c.status == sdk.ToolCallStatusPending:
		return nil
	}
	if err := w.announce(c); err != nil {
		return err
	}
	if c.began.IsZero() {
		c.began = c.seen // many agents leave a call pending while it runs
		if err := w.supervisor.Started(c.translate()); err != nil {
			return err
		}
	}
	switch c.status {
	case sdk.ToolCallStatusCompleted:
		return w.finish(ctx, c, event.ToolOK, c.result())
	case sdk.ToolCallStatusFailed:
		return w.finish(ctx, c, event.ToolError, c.result())
	}
	return nil
}

func (w *work) announce(c *call) error {
	if c.name != "" {
		return nil
	}
	translated := c.translate()
	c.name = translated.Name
	return w.supervisor.Announced(w.takeSaid(), translated)
}

func (w *work) announceReady() error {
	for _, c := range w.open {
		if c.isReady() {
			if err := w.announce(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *work) finish(ctx context.Context, c *call, outcome event.ToolOutcome, text string) error {
	result := event.ToolFinished{CallID: c.recordedID, Name: c.name, Outcome: outcome, Text: text}
	if !c.began.IsZero() {
		result.DurationMs = time.Since(c.began).Milliseconds()
	}
	w.forget(c)
	return w.supervisor.Finished(ctx, result)
}

func (w *work) forget(c *call) {
	c.finished, c.report = true, report{}
	w.open = slices.DeleteFunc(w.open, func(other *call) bool { return other == c })
}

// closeOpenCalls is for the calls that the agent never said the end of.
func (w *work) closeOpenCalls(ctx context.Context) error {
	for _, c := range slices.Clone(w.open) {
		if err := w.announce(c); err != nil {
			return err
		}
		if err := w.finish(ctx, c, event.ToolUnknown, "outcome unknown: "+w.Route+" did not say how this call ended. It may have taken effect."); err != nil {
			return err
		}
	}
	return nil
}

// decide only ever picks an option for this once. The agent would keep a lasting one, and stop asking.
func (w *work) decide(ctx context.Context, request sdk.RequestPermissionRequest) (sdk.RequestPermissionOutcome, error) {
	option := func(kind sdk.PermissionOptionKind) sdk.RequestPermissionOutcome {
		if at := slices.IndexFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == kind }); at >= 0 {
			return sdk.RequestPermissionOutcome{Selected: &sdk.RequestPermissionOutcomeSelected{OptionId: request.Options[at].OptionId}}
		}
		return cancelled()
	}
	allow, reject := option(sdk.PermissionOptionKindAllowOnce), option(sdk.PermissionOptionKindRejectOnce)
	c, err := w.find(reportOfRequest(request.ToolCall), true)
	if err == nil {
		err = w.announce(c)
	}
	if err != nil {
		return cancelled(), err
	}
	if allow.Selected == nil {
		return reject, w.finish(ctx, c, event.ToolRefused, "Not run: "+w.Route+" offered no way to allow it only once.")
	}
	// Nobody is kept on a question from a program that has ended.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(w.conn.alive, func() { cancel(errGone) })()
	allowed, err := w.supervisor.Permit(ctx, c.translate())
	switch {
	case err != nil:
		if c.began.IsZero() {
			_ = w.finish(ctx, c, event.ToolRefused, "Not run: "+err.Error()+".") // the run has its cause of failure
		}
		return cancelled(), err
	case allowed:
		c.began = time.Now()
		return allow, nil
	}
	w.forget(c)
	c.refused = true
	return reject, nil
}
