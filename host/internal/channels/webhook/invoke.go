package webhook

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// statusClientClosed is nginx's code for a cancelled request.
const statusClientClosed = 499

func (s *server) invoke(w http.ResponseWriter, r *http.Request, endpoint config.WebhookEndpoint) {
	id, key := uuid.New().String(), r.Header.Get("Idempotency-Key")
	sent, status, err := s.readBody(w, r, Name+":"+cmp.Or(key, id))
	if err != nil {
		refuse(w, status, err.Error())
		return
	}
	endpoint, warnings := s.override(endpoint, sent)
	if sent.audio != nil && !s.repeats(r.Context(), endpoint, key) {
		warnings = append(warnings, s.transcribe(r.Context(), &sent)...)
		// The caller hung up and was never acknowledged, so a retry must not find a run that lacks the transcript.
		if r.Context().Err() != nil {
			return
		}
	}
	req, err := s.request(endpoint, sent, id, key)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	run, err := s.agent.Submit(r.Context(), req)
	if err != nil {
		refuseRequest(w, req, err)
		return
	}
	if run.ID == event.DeletedRunID {
		refuseDeletedRun(w, run, sent)
		return
	}
	reply, status := admitted(endpoint, run), http.StatusAccepted
	if endpoint.Mode != "async" {
		reply, status = s.await(r.Context(), endpoint, run, req.DedupeKey != "")
	}
	reply.Warnings = warnings
	httpserver.WriteJSON(w, status, reply)
}

// refuseDeletedRun also removes the repeated upload, which no run refers to, so no later deletion would find it.
func refuseDeletedRun(w http.ResponseWriter, run event.Run, sent body) {
	if sent.audio != nil {
		if err := os.RemoveAll(filepath.Dir(sent.audio.Path)); err != nil {
			refuse(w, http.StatusInternalServerError, run.Error+"; cannot remove the upload: "+err.Error())
			return
		}
	}
	refuse(w, http.StatusGone, run.Error)
}

// override applies the body's valid overrides, and names the ones that it ignored.
func (s *server) override(endpoint config.WebhookEndpoint, sent body) (_ config.WebhookEndpoint, warnings []string) {
	apply := func(name string, value any, valid func(string) bool, setting *string) {
		if text, isText := value.(string); isText && valid(text) {
			*setting = text
		} else if value != nil {
			warnings = append(warnings, name+" was ignored because its value is not valid")
		}
	}
	apply("mode", sent.Mode, func(mode string) bool { return mode == "sync" || mode == "async" }, &endpoint.Mode)
	apply("effort", sent.Effort, config.ValidEffort, &endpoint.Effort)
	apply("model", sent.Model, func(ref string) bool { _, err := s.cfg.Route(ref); return err == nil }, &endpoint.Model)
	return endpoint, warnings
}

func (s *server) request(endpoint config.WebhookEndpoint, sent body, id, key string) (event.Request, error) {
	if sent.audio != nil && strings.TrimSpace(sent.Text) == "" {
		sent.Text = "(An audio message, which could not be turned into text.)"
	}
	req := event.Request{
		ID: id, ConversationID: cmp.Or(strings.TrimSpace(sent.ConversationID), Name+":"+id), Channel: Name, Source: endpoint.Name,
		Text: sent.Text, Model: endpoint.Model, Effort: endpoint.Effort, MaxRunMs: int64(endpoint.MaxRunMs),
		DedupeKey: key, Exclusive: true, Metadata: sent.Metadata,
	}
	if prompt := strings.TrimSpace(endpoint.Prompt); prompt != "" {
		req.Text = prompt + "\n\n" + sent.Text
	}
	if sent.audio != nil {
		req.Background = sent.audio.Line()
	}
	if endpoint.Notify {
		req.DeliverTo = s.cfg.NotifyDestination(endpoint.NotifyConversationID)
	}
	var err error
	req.Images, err = sent.images()
	return req, err
}

// await cancels the run of a caller who hangs up, unless an idempotency key lets them come back for the answer.
func (s *server) await(ctx context.Context, endpoint config.WebhookEndpoint, run event.Run, canReturn bool) (response, int) {
	ended, err := s.agent.Wait(ctx, run.ID)
	if ctx.Err() != nil && !canReturn {
		ended, err = s.agent.Cancel(context.WithoutCancel(ctx), run.ID)
	}
	if err != nil {
		reply := admitted(endpoint, run)
		reply.Status, reply.Error = "failed", err.Error()
		_, status := channel.CodeOf(err)
		return reply, status
	}
	switch ended.Status {
	case event.Succeeded:
		return s.report(ctx, endpoint, ended), http.StatusOK
	case event.Cancelled:
		return s.report(ctx, endpoint, ended), statusClientClosed
	}
	return s.report(ctx, endpoint, ended), http.StatusInternalServerError
}

func (s *server) poll(w http.ResponseWriter, r *http.Request, endpoint config.WebhookEndpoint, id string) {
	run, err := s.agent.Run(r.Context(), id)
	expired := s.expiry > 0 && run.Status.Ended() && time.Since(run.CompletedAt) > s.expiry
	switch {
	case err != nil && !errors.Is(err, channel.ErrNotFound):
		refuse(w, http.StatusInternalServerError, err.Error())
	case err != nil, run.Channel != Name, expired:
		httpserver.WriteJSON(w, http.StatusNotFound, response{Status: "not_found", RequestID: id})
	default:
		httpserver.WriteJSON(w, http.StatusOK, s.report(r.Context(), endpoint, run))
	}
}
