package openaiapi

import (
	"context"
	"net/http"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels/httpbody"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// exchange is a request that the agent has taken.
type exchange struct {
	sent     body
	req      event.Request
	run      event.Run
	warnings []event.Warning
	// isTruncated is set if the run's last reply stopped at the output limit.
	isTruncated bool
}

func (x *exchange) trackTruncation(fact event.Fact) {
	switch fact := fact.(type) {
	case event.ModelReplied:
		x.isTruncated = false
	case event.Warning:
		x.isTruncated = x.isTruncated || fact.Code == "output_limit"
	}
}

func (x *exchange) getFinishReason() string {
	if x.isTruncated {
		return "length"
	}
	return "stop"
}

func (s *server) complete(w http.ResponseWriter, r *http.Request) {
	data, status, err := httpbody.Read(w, r)
	if err != nil {
		refuse(w, status, err.Error())
		return
	}
	var x exchange
	if x.sent, err = parseBody(data, s.settings.ModelID); err == nil {
		x.req, x.warnings, err = x.sent.request(r.Header)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if x.run, err = s.agent.Submit(r.Context(), x.req); err != nil {
		_, status := channel.CodeOf(err)
		if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
			w.Header().Set("Retry-After", "5")
		}
		refuse(w, status, err.Error())
		return
	}
	if x.run.ID == event.DeletedRunID {
		refuse(w, http.StatusGone, x.run.Error)
		return
	}
	answer := s.await
	if x.sent.Stream {
		answer = s.stream
	}
	// With an idempotency key, a caller who hung up can come back for the answer.
	if hungUp := answer(w, r, x); hungUp && x.req.DedupeKey == "" {
		_, _ = s.agent.Cancel(context.WithoutCancel(r.Context()), x.run.ID) // Nobody is left to tell.
	}
}

func (s *server) await(w http.ResponseWriter, r *http.Request, x exchange) (hungUp bool) {
	// OpenAI's clients repeat a request that got a 5xx, which would repeat whatever the run has done.
	w.Header().Set("X-Should-Retry", "false")
	err := s.collectWarnings(r.Context(), &x)
	if err == nil {
		x.run, err = s.agent.Wait(r.Context(), x.run.ID)
	}
	switch {
	case err != nil && r.Context().Err() != nil:
		return true
	case err != nil:
		if x.req.DedupeKey != "" {
			w.Header().Del("X-Should-Retry")
		}
		_, status := channel.CodeOf(err)
		refuse(w, status, err.Error())
	case x.run.Status != event.Succeeded:
		refuse(w, statusOf(x.run.Status), x.run.Error)
	default:
		httpserver.WriteJSON(w, http.StatusOK, s.completion(x.run, x.warnings, x.getFinishReason()))
	}
	return false
}

func (s *server) collectWarnings(ctx context.Context, x *exchange) error {
	for one, err := range s.agent.Watch(ctx, x.run.ID) {
		if err != nil {
			return err
		}
		x.trackTruncation(one.Fact)
		if warning, ok := one.Fact.(event.Warning); ok {
			x.warnings = append(x.warnings, warning)
		}
	}
	return nil
}
