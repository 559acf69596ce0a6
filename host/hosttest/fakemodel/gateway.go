package fakemodel

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// Gateway is a provider that serves each model on one API only, as OpenCode Go and Copilot do.
type Gateway struct {
	URL string
	// Servers is keyed by the path of the API: /chat/completions, /responses or /messages.
	Servers map[string]*Server
}

// StartGateway starts a gateway that accepts key. pathsByModel maps each model to the path of its API.
// Like OpenCode Go, any dialect but Copilot reads the key of a Messages request from X-Api-Key alone.
func StartGateway(t testing.TB, dialect, key string, pathsByModel map[string]string, script Script) *Gateway {
	options := []Option{Dialect(dialect), Key(key)}
	gateway := &Gateway{Servers: map[string]*Server{
		"/chat/completions": Chat(t, script, options...),
		"/responses":        Responses(t, script, options...),
		"/messages":         Anthropic(t, script, options...),
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a partial body names no model
		var request struct{ Model string }
		_ = json.Unmarshal(body, &request)
		path, hasVersion := strings.CutPrefix(r.URL.Path, "/v1")
		reject := func(status int, message string) { writeJSON(w, status, fields{"error": fields{"message": message}}) }
		switch {
		case hasVersion != (dialect != transport.Copilot || path == "/messages"):
			reject(http.StatusNotFound, "404 page not found")
		case pathsByModel[request.Model] != path:
			reject(http.StatusBadRequest, "model "+request.Model+" is not accessible via the "+path+" endpoint")
		case dialect == transport.OpenCodeGo && r.Header.Get("X-Opencode-Session") == "":
			reject(http.StatusBadRequest, "Request is missing x-opencode-session")
		case dialect != transport.Copilot && path == "/messages" && r.Header.Get("X-Api-Key") != key:
			reject(http.StatusUnauthorized, "Missing API key.")
		default:
			r.Body = io.NopCloser(bytes.NewReader(body))
			gateway.Servers[path].serve(w, r)
		}
	}))
	t.Cleanup(server.Close)
	gateway.URL = server.URL
	return gateway
}
