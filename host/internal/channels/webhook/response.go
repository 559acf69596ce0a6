package webhook

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

type response struct {
	Status         string    `json:"status"`
	RequestID      string    `json:"requestId,omitempty"`
	ConversationID string    `json:"conversationId,omitempty"`
	StatusURL      string    `json:"statusUrl,omitempty"`
	ReceivedAt     string    `json:"receivedAt,omitempty"`
	StartedAt      string    `json:"startedAt,omitempty"`
	CompletedAt    string    `json:"completedAt,omitempty"`
	Text           string    `json:"text,omitempty"`
	Error          string    `json:"error,omitempty"`
	Warnings       []string  `json:"warnings,omitempty"`
	Metadata       *metadata `json:"metadata,omitempty"`

	ReplyPartOutcomes []partOutcome `json:"replyPartOutcomes,omitempty"`
}

// partOutcome is a published file that had nowhere to go.
type partOutcome struct {
	PartIndex int    `json:"partIndex"`
	PartType  string `json:"partType"`
	Name      string `json:"name"`
	Status    string `json:"status"`
	Code      string `json:"code"`
	Message   string `json:"message"`
}

type metadata struct {
	Summary summary `json:"summary"`
}

type summary struct {
	RunID       string            `json:"runId"`
	Status      event.Status      `json:"status"`
	FailureKind event.FailureKind `json:"failureKind,omitempty"`
	Model       string            `json:"model,omitempty"`
	Usage       event.Usage       `json:"usage"`
	DurationMs  int64             `json:"durationMs"`
}

// iso writes times as JavaScript does, always with milliseconds.
func iso(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

func admitted(endpoint config.WebhookEndpoint, run event.Run) response {
	return response{
		Status: "accepted", RequestID: run.ID, ConversationID: run.BaseConversationID,
		StatusURL: statusFolder(endpoint) + run.ID, ReceivedAt: iso(run.ReceivedAt),
	}
}

// report keeps to the statuses that callers know: a queued run is running, and an interrupted one has failed.
func (s *server) report(ctx context.Context, endpoint config.WebhookEndpoint, run event.Run) response {
	reply := admitted(endpoint, run)
	reply.Status, reply.StartedAt = string(event.Running), iso(run.StartedAt)
	if !run.Status.Ended() {
		return reply
	}
	reply.Status, reply.CompletedAt, reply.Text, reply.Error = string(run.Status), iso(run.CompletedAt), run.Text, run.Error
	if run.Status == event.Interrupted {
		reply.Status = string(event.Failed)
	}
	reply.Metadata = &metadata{summary{run.ID, run.Status, run.FailureKind, run.Model, run.Usage, run.Duration().Milliseconds()}}
	reply.ReplyPartOutcomes = s.undelivered(ctx, run)
	return reply
}

func (s *server) undelivered(ctx context.Context, run event.Run) (outcomes []partOutcome) {
	if len(run.Files) == 0 {
		return nil
	}
	if req, err := s.agent.Request(ctx, run.ID); err == nil && req.DeliverTo.PostsAnswer() {
		return nil
	}
	for i, file := range run.Files {
		outcomes = append(outcomes, partOutcome{i, "attachment", file.Name, "failed", "unsupported_destination", "a webhook cannot carry files; set notify to post them to a chat"})
	}
	return outcomes
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply := response{Status: "failed", Error: message}
	if status == http.StatusUnauthorized {
		reply.Status = "unauthorized"
	}
	httpserver.WriteJSON(w, status, reply)
}

func refuseRequest(w http.ResponseWriter, req event.Request, err error) {
	_, status := channel.CodeOf(err)
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	if errors.Is(err, channel.ErrBusy) {
		httpserver.WriteJSON(w, status, response{Status: "busy", RequestID: req.ID, ConversationID: req.ConversationID, Error: err.Error()})
		return
	}
	refuse(w, status, err.Error())
}
