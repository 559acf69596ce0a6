package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// Routes maps patterns, as http.ServeMux reads them, to handlers.
type Routes map[string]http.Handler

func command[Body any](handle func(Body) error) http.HandlerFunc {
	return WithBody(func(_ *http.Request, body Body) (struct{}, error) { return struct{}{}, handle(body) })
}

// Respond writes a result or an error as JSON.
func Respond[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			refuse(w, err)
			return
		}
		httpserver.WriteJSON(w, http.StatusOK, result)
	}
}

// WithID is Respond for a pattern with an {id}.
func WithID[T any](handle func(context.Context, string) (T, error)) http.HandlerFunc {
	return Respond(func(r *http.Request) (T, error) { return handle(r.Context(), r.PathValue("id")) })
}

// WithBody is Respond for a request with a JSON body.
func WithBody[Body, T any](handle func(*http.Request, Body) (T, error)) http.HandlerFunc {
	return Respond(func(r *http.Request) (none T, err error) {
		var body Body
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			return none, fmt.Errorf("%w: %w", channel.ErrInvalid, err)
		}
		return handle(r, body)
	})
}
