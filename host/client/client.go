// Package client talks to a running host over its operator socket. Every front end goes through it.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/httpserver/socket"
)

// Errors to test for with errors.Is.
var (
	// ErrNotRunning means that nothing was sent, because no host is listening.
	ErrNotRunning = errors.New("the agent is not running")
	// ErrDisconnected means that the host went away in the middle of a call.
	ErrDisconnected = errors.New("the connection to the agent was lost")
)

// Client is safe for concurrent use. It dials as needed, so it outlives a restart of the host.
type Client struct {
	http *http.Client
}

// New returns a client for the host of a state folder, which is an absolute path.
func New(stateDir string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := socket.Dial(ctx, stateDir)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			return nil, ErrNotRunning
		}
		return conn, err
	}
	return &Client{&http.Client{Transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 16}}}
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Info describes the host.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return call[Info](ctx, c, http.MethodGet, "/v1/info", nil)
}

// Reload makes the host read its config again, and describes it afterwards. On an error the old config stays in force.
func (c *Client) Reload(ctx context.Context) (Info, error) {
	return call[Info](ctx, c, http.MethodPost, "/v1/reload", nil)
}

// Submit returns once the request is durable. With a DedupeKey it is safe to repeat after ErrDisconnected.
func (c *Client) Submit(ctx context.Context, req event.Request) (event.Run, error) {
	return call[event.Run](ctx, c, http.MethodPost, "/v1/runs", req)
}

// Run returns a run as it stands.
func (c *Client) Run(ctx context.Context, id string) (event.Run, error) {
	return call[event.Run](ctx, c, http.MethodGet, runPath(id), nil)
}

// Wait returns a run once it has ended. Ending ctx does not cancel the run.
func (c *Client) Wait(ctx context.Context, id string) (event.Run, error) {
	return call[event.Run](ctx, c, http.MethodGet, runPath(id)+"/outcome", nil)
}

// Cancel stops a run, queued or running, and returns it once it has ended.
func (c *Client) Cancel(ctx context.Context, id string) (event.Run, error) {
	return call[event.Run](ctx, c, http.MethodPost, runPath(id)+"/cancel", nil)
}

// CancelConversation stops a conversation's live run and all that are queued behind it, and returns them.
func (c *Client) CancelConversation(ctx context.Context, id string) ([]event.Run, error) {
	return call[[]event.Run](ctx, c, http.MethodPost, conversationPath(id)+"/cancel", nil)
}

// RetryDelivery sends a message whose delivery failed again, from the part that was refused. No model is called.
func (c *Client) RetryDelivery(ctx context.Context, runID string) (event.Run, error) {
	return call[event.Run](ctx, c, http.MethodPost, runPath(runID)+"/retry", nil)
}

// Fork opens a new conversation with the history that a run had just after event seq. No model or tool is called.
// It returns the run that holds the copy, whose BaseConversationID is the one to go on in.
func (c *Client) Fork(ctx context.Context, runID string, seq int64) (event.Run, error) {
	return call[event.Run](ctx, c, http.MethodPost, runPath(runID)+"/fork", map[string]int64{"seq": seq})
}

func runPath(id string) string { return "/v1/runs/" + url.PathEscape(id) }

func conversationPath(id string) string { return "/v1/conversations/" + url.PathEscape(id) }

func call[T any](ctx context.Context, c *Client, method, path string, body any) (result T, err error) {
	reply, err := c.open(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer reply.Close()
	data, err := io.ReadAll(reply)
	if err != nil {
		return result, disconnected(ctx, err)
	}
	return result, json.Unmarshal(data, &result)
}

// open returns the body of a successful response.
func (c *Client) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://agent"+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(req)
	if err != nil {
		return nil, disconnected(ctx, errors.Unwrap(err))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct{ Error *Error }
	if json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Error == nil {
		return nil, fmt.Errorf("the agent answered %s to %s", response.Status, path)
	}
	return nil, refusal.Error
}

func disconnected(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrNotRunning):
		return ErrNotRunning
	}
	return fmt.Errorf("%w: %w", ErrDisconnected, err)
}
