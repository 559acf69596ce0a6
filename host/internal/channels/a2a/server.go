package a2a

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2asrv"
	a2alog "github.com/a2aproject/a2a-go/v2/log"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a/legacy"
	"github.com/mono-agent/mono-agent/host/internal/channels/httpbody"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

const (
	rpcPath  = "/a2a/json-rpc"
	restPath = "/a2a/rest"

	// keepAliveInterval is well inside the idle limit of any proxy.
	keepAliveInterval = 5 * time.Second
	// writeTimeout makes a client that has stopped reading count as gone.
	writeTimeout = time.Minute
)

// server answers under one config.
type server struct {
	cfg       *config.Config
	settings  *config.A2A
	rpc, rest http.Handler
}

func newServer(cfg *config.Config, settings *config.A2A, agent channel.Agent) *server {
	handler, keepAlive := &tasks{agent: agent}, a2asrv.WithTransportKeepAlive(keepAliveInterval)
	if idempotency := settings.Provider.Idempotency; idempotency != nil {
		handler.namespace = idempotency.Namespace
	}
	return &server{
		cfg: cfg, settings: settings,
		rpc:  legacy.JSONRPC(a2asrv.NewJSONRPCHandler(handler, keepAlive)),
		rest: http.StripPrefix(restPath, legacy.REST(a2asrv.NewRESTHandler(handler, keepAlive))),
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case path == CardPath && r.Method == http.MethodGet:
		s.serveCard(w, r)
	case path == rpcPath:
		serve(w, r, s.rpc, refuse)
	case strings.HasPrefix(path, restPath+"/"):
		// The library then gives an error that comes before a stream its HTTP status, which is where REST clients look.
		r.Header.Add("Accept", "application/json")
		serve(w, r, s.rest, refuseREST)
	default:
		refuse(w, http.StatusNotFound, "nothing is served at this path; GET "+CardPath+", or POST to "+rpcPath)
	}
}

// serve puts limits on a binding, which has none of its own.
func serve(w http.ResponseWriter, r *http.Request, binding http.Handler, refuse func(http.ResponseWriter, int, string)) {
	data, status, err := httpbody.Read(w, r)
	if err != nil {
		refuse(w, status, err.Error())
		return
	}
	// All that the library logs is that a caller has gone.
	r = r.WithContext(a2alog.AttachLogger(r.Context(), slog.New(slog.DiscardHandler)))
	r.Body = io.NopCloser(bytes.NewReader(data))
	control := http.NewResponseController(w)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // It fails only on a closed connection.
	writer := &forbiddenWriter{timedWriter: timedWriter{w, control}}
	binding.ServeHTTP(writer, r.WithContext(context.WithValue(r.Context(), forbiddenWriterKey{}, writer)))
}

type timedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (t timedWriter) Write(data []byte) (int, error) {
	_ = t.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // The write reports a closed connection.
	return t.ResponseWriter.Write(data)
}

func (t timedWriter) Flush() { _ = t.control.Flush() } // So does the next one.

// refuse answers a request that was not parsed, and so has no id, with JSON-RPC's "invalid request".
func refuse(w http.ResponseWriter, status int, message string) {
	httpserver.WriteJSON(w, status, map[string]any{"jsonrpc": "2.0", "id": nil, "error": map[string]any{"code": -32600, "message": message}})
}

func refuseREST(w http.ResponseWriter, status int, message string) {
	httpserver.WriteJSON(w, status, map[string]any{"error": map[string]any{"code": status, "status": "INVALID_ARGUMENT", "message": message}})
}
