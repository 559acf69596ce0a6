// Package operator serves the API that host/client speaks.
package operator

import (
	"context"
	"net/http"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/eventbus"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
	"github.com/mono-agent/mono-agent/host/internal/mcp/apps"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

// maxBodyBytes fits the largest request: eight images in base64, and the text.
const maxBodyBytes = 64 << 20

// API is the host as its owner sees it.
type API struct {
	Agent    *conversation.Manager
	Feed     *eventbus.Feed
	Ledger   *store.Ledger
	Broker   *approval.Broker
	Apps     *apps.Service
	Redactor secret.Redactor
	// Stopped is closed when no more prompts will come.
	Stopped  <-chan struct{}
	Info     func() (client.Info, error)
	Reload   func() error
	Rehearse func(ctx context.Context, approvalID string) ([]client.Rehearsal, error)
	Cron     Cron
}

// Cron is the scheduled jobs.
type Cron interface {
	Board() (client.CronBoard, error)
	Run(context.Context, client.CronRun) (event.Run, error)
	Enable(client.CronSwitch) (client.CronJob, error)
}

// Handler serves the API and featureRoutes, and panics on a duplicate pattern. It checks no key: whoever can open the socket is the owner.
func (a API) Handler(featureRoutes ...Routes) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /v1/info", Respond(func(*http.Request) (client.Info, error) { return a.Info() }))
	mux.Handle("POST /v1/reload", Respond(a.reload))
	mux.Handle("POST /v1/runs", WithBody(func(r *http.Request, req event.Request) (event.Run, error) { return a.Agent.Submit(r.Context(), req) }))
	mux.Handle("GET /v1/runs/{id}", WithID(a.Agent.Run))
	mux.Handle("GET /v1/runs/{id}/outcome", WithID(a.waitForRun))
	mux.Handle("POST /v1/runs/{id}/cancel", WithID(a.cancelRun))
	mux.Handle("POST /v1/conversations/{id}/cancel", WithID(a.cancelConversation))
	mux.Handle("POST /v1/conversations/{id}/title", WithBody(a.setTitle))
	mux.Handle("POST /v1/runs/{id}/retry", WithID(a.retryDelivery))
	mux.Handle("POST /v1/runs/{id}/fork", WithBody(a.forkRun))
	mux.Handle("GET /v1/runs/{id}/apps/{seq}", Respond(a.getApp))
	mux.Handle("POST /v1/apps/call", WithBody(func(r *http.Request, call client.AppCall) (client.AppResult, error) {
		return a.Apps.Call(r.Context(), call)
	}))
	mux.Handle("POST /v1/approvals", command(a.Broker.Decide))
	mux.Handle("POST /v1/approvals/{id}/rehearse", WithID(a.Rehearse))
	mux.Handle("POST /v1/answers", command(a.Broker.Answer))
	mux.Handle("POST /v1/grants/revoke", command(a.Ledger.Revoke))
	mux.Handle("GET /v1/cron", Respond(func(*http.Request) (client.CronBoard, error) { return a.Cron.Board() }))
	mux.Handle("POST /v1/cron/run", WithBody(func(r *http.Request, run client.CronRun) (event.Run, error) { return a.Cron.Run(r.Context(), run) }))
	mux.Handle("POST /v1/cron/enabled", WithBody(func(_ *http.Request, to client.CronSwitch) (client.CronJob, error) { return a.Cron.Enable(to) }))
	mux.HandleFunc("GET /v1/events", a.streamEvents)
	mux.HandleFunc("GET /v1/prompts", a.streamPrompts)
	for _, routes := range featureRoutes {
		for pattern, handler := range routes {
			mux.Handle(pattern, handler)
		}
	}
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

func (a API) reload(*http.Request) (client.Info, error) {
	if err := a.Reload(); err != nil {
		return client.Info{}, err
	}
	return a.Info()
}

func refuse(w http.ResponseWriter, err error) {
	code, status := channel.CodeOf(err)
	httpserver.WriteJSON(w, status, map[string]client.Error{"error": {Code: code, Message: err.Error()}})
}
