// Package continuation takes results that servers deliver after a run has ended, and has one turn tell the user of each.
package continuation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/store"
)

// Kind is the kind of their tasks.
const Kind = "continuation"

// The states. The last five are final, unless the owner reopens them.
const (
	claimed         = "claimed"
	resultReceived  = "result_received"
	synthesizing    = "synthesizing"
	readyToDeliver  = "ready_to_deliver"
	deliveryRetry   = "delivery_retry"
	delivered       = "delivered"
	deliveryUnknown = "delivery_unknown"
	expired         = "expired"
	cancelled       = "cancelled"
	deadLettered    = "dead_lettered"
)

// What is done with the reply.
const (
	modeReply   = "reply"
	modeNotify  = "notify_if_actionable"
	modeCapture = "capture"
	modeSilent  = "silent"
)

// record is a continuation as the ledger keeps it.
type record struct {
	client.Continuation
	Origin event.Request `json:"origin"`
	// IdempotencyKey and Digest tell a repeat of the result from another one.
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	Digest         string `json:"digest,omitempty"`
	// Payload is JSON, and is kept for as long as a reply may have to be written from it.
	Payload string `json:"payload,omitempty"`
	// Rewrites counts the retries of the turn, by the owner or after a budget refusal.
	Rewrites int `json:"rewrites,omitempty"`
}

// enter moves a record to a state. problem is what went wrong, if anything did.
func (r *record) enter(state, problem string, now time.Time) {
	r.State, r.Error, r.EndedAt = state, problem, time.Time{}
	switch state {
	case delivered, expired, cancelled:
		r.Payload, r.EndedAt = "", now
	case deliveryUnknown, deadLettered:
		r.EndedAt = now
	}
}

// life differs for a task key that is claimed again after retention has deleted its first record.
func (r *record) life() string { return fmt.Sprint(r.CreatedAt.UnixNano()) }

// owner is what limits.maxActivePerOrigin counts by.
func (r *record) owner() string {
	if r.Service != "" {
		return "service " + r.Service
	}
	return "conversation " + r.ConversationID
}

// GetTask implements task.Record.
func (r *record) GetTask() event.Task {
	return event.Task{
		ID: r.ID, Kind: Kind, State: r.State, Title: cmp.Or(r.Server, r.Service) + ": " + r.TaskKey, Summary: r.summary(),
		RunID: r.OriginRunID, ConversationID: r.ConversationID, CreatedAt: r.CreatedAt, EndedAt: r.EndedAt,
	}
}

func (r *record) summary() string {
	switch {
	case r.Error != "":
		return r.Error
	case r.State == claimed:
		return "the result is due by " + r.Deadline.Format("2006-01-02 15:04 MST")
	case r.State == delivered && r.Mode == modeCapture:
		return "the reply was captured"
	case r.Quiet:
		return "nothing was posted"
	}
	return ""
}

func load(ledger *store.Reader, id string) (*record, error) {
	r, err := task.Load[record](ledger, Kind, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w: no continuation has that id", channel.ErrNotFound)
	}
	return r, err
}

// getReport returns the captured reply or else the payload as Text, and the client.Continuation as Detail.
func getReport(stored store.Task) (event.TaskReport, error) {
	r, err := task.Decode[record](stored)
	if err != nil {
		return event.TaskReport{}, err
	}
	detail, err := json.Marshal(r.Continuation)
	return event.TaskReport{Task: stored.Task, Text: cmp.Or(r.CapturedText, r.Payload), Detail: detail}, err
}

// List returns up to limit continuations, newest first, from where an earlier page's cursor says.
func List(ledger *store.Reader, limit int, cursor string) (client.ContinuationPage, error) {
	page := client.ContinuationPage{Continuations: []client.Continuation{}}
	if cursor != "" {
		if _, err := load(ledger, cursor); errors.Is(err, channel.ErrNotFound) {
			return page, fmt.Errorf("%w: the cursor is unknown, or its record has been deleted; start again without one", channel.ErrInvalid)
		}
	}
	tasks, err := ledger.Tasks(store.TaskFilter{Kind: Kind, Before: cursor, Limit: limit + 1})
	if len(tasks) > limit {
		tasks, page.NextCursor = tasks[:limit], tasks[limit-1].ID
	}
	for _, stored := range tasks {
		r, err := task.Decode[record](stored)
		if err != nil {
			return page, err
		}
		page.Continuations = append(page.Continuations, r.Continuation)
	}
	return page, err
}
