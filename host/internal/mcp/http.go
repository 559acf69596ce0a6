package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"
)

const maxErrorBody = 64 << 10

var errForgotten = errors.New("it has forgotten the session")

// statusError is an HTTP answer other than success.
type statusError struct {
	code int
	// said is the message of a JSON-RPC error in the body.
	said string
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("it answered HTTP %d %s", e.code, http.StatusText(e.code))
	if e.said != "" {
		text += " (" + e.said + ")"
	}
	if e.code == http.StatusUnauthorized || e.code == http.StatusForbidden {
		text += `; check the credentials in its "headers"`
	}
	return text
}

func (e *statusError) suggestsOtherProtocol() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusUnsupportedMediaType}, e.code)
}

// httpWire sits under the SDK's HTTP transports. It adds the headers, keeps requests at the configured
// origin, and sees whether a call reached the server.
type httpWire struct {
	// ctx ends when the link is aborted.
	ctx    context.Context
	server Server
	kind   transport
	origin string
	base   *http.Transport
	lose   context.CancelCauseFunc
	// limiter is shared by the event streams of the link.
	limiter *rate.Limiter

	mu sync.Mutex
	// fault is how the last message failed to get through, or nil if it got through.
	fault error
}

func newHTTPWire(ctx context.Context, server Server, kind transport, lose context.CancelCauseFunc) *httpWire {
	address, _ := url.Parse(server.url) // Load has checked it.
	return &httpWire{ctx: ctx, server: server, kind: kind, origin: originOf(address), base: http.DefaultTransport.(*http.Transport).Clone(), lose: lose, limiter: newOutputLimiter()}
}

func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// Connect implements sdk.Transport.
func (w *httpWire) Connect(ctx context.Context) (sdk.Connection, error) {
	client := &http.Client{Transport: w}
	if w.kind == sse {
		return (&sdk.SSEClientTransport{Endpoint: w.server.url, HTTPClient: client, MaxEventSize: maxMessage}).Connect(ctx)
	}
	return (&sdk.StreamableClientTransport{Endpoint: w.server.url, HTTPClient: client, MaxEventSize: maxMessage}).Connect(ctx)
}

func (w *httpWire) release() { w.base.CloseIdleConnections() }

func (w *httpWire) explain(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault != nil {
		return w.fault
	}
	// The address may have a key in its path or query.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if strings.Contains(err.Error(), `"`+w.origin) {
		return errConnectionEnded
	}
	return err
}

// RoundTrip implements http.RoundTripper.
func (w *httpWire) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodDelete {
		// The goodbye is a courtesy, and nothing reads its answer.
		ctx, cancel := context.WithTimeout(request.Context(), closeGrace)
		defer cancel()
		request = request.WithContext(ctx)
	}
	if request.Context().Done() == nil {
		// The SDK posts a response with a context that never ends, which would leak the connection.
		request = request.WithContext(w.ctx)
	}
	response, fault := w.send(request)
	if request.Context().Err() == nil && (request.Method == http.MethodPost || w.kind == sse) {
		w.mu.Lock()
		w.fault = fault
		w.mu.Unlock()
		noteFault(request.Context(), fault)
	}
	if response == nil {
		return nil, fault
	}
	return response, nil
}

// send returns a response, a fault, or both if the server refused.
func (w *httpWire) send(request *http.Request) (*http.Response, error) {
	if origin := originOf(request.URL); origin != w.origin {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, fmt.Errorf(`it points to another site, %s; put that in "url" if you trust it`, origin)
	}
	ctx := request.Context()
	var connected atomic.Bool
	request = request.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// The transport asks for another connection only if it knows that the request was not acted on.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	for name, value := range w.server.headers {
		if strings.EqualFold(name, "Host") {
			request.Host = value
		} else if !strings.EqualFold(name, "Accept") && !strings.EqualFold(name, "Content-Type") {
			request.Header.Set(name, value)
		}
	}
	for name, value := range claimIn(ctx, claimHeader) {
		request.Header.Set(name, value)
	}
	response, err := w.base.RoundTrip(request)
	switch {
	case err != nil && !connected.Load():
		if ctx.Err() == nil && request.Method == http.MethodPost {
			w.lose(err)
		}
		return nil, err
	case err != nil:
		noteDelivered(ctx)
		return nil, err
	case response.StatusCode >= 400:
		return response, w.refusal(request, response)
	case response.StatusCode >= 300:
		return w.redirect(request, response)
	}
	noteDelivered(ctx)
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	} else {
		response.Body = throttledReader{response.Body, ctx, w.limiter}
	}
	return response, nil
}

// redirect lets the client follow only within the origin, which the headers are meant for, and only if the
// method is kept.
func (w *httpWire) redirect(request *http.Request, response *http.Response) (*http.Response, error) {
	keepsMethod := response.StatusCode == http.StatusTemporaryRedirect || response.StatusCode == http.StatusPermanentRedirect
	if !keepsMethod {
		noteDelivered(request.Context())
	}
	target, err := response.Location()
	if err == nil && originOf(target) == w.origin && (keepsMethod || request.Method == http.MethodGet) {
		return response, nil
	}
	response.Body.Close()
	if err != nil {
		return nil, &statusError{code: response.StatusCode}
	}
	return nil, fmt.Errorf(`it redirects to %s, which is not followed; put that in "url" if you trust it`, originOf(target)+target.EscapedPath())
}

// refusal tells a forgotten session, after which a call is known not to have run, from any other refusal.
func (w *httpWire) refusal(request *http.Request, response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // The status says enough without it.
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))

	posted := request.Method == http.MethodPost
	inSession := request.Header.Get("Mcp-Session-Id") != "" || w.kind == sse
	if posted && inSession && forgetsSession(response.StatusCode, string(body)) {
		w.lose(errForgotten)
		return errForgotten
	}
	noteDelivered(request.Context())
	refused := &statusError{code: response.StatusCode}
	message, _ := jsonrpc.DecodeMessage(body) // Any other body is not for people.
	if answer, ok := message.(*jsonrpc.Response); ok && answer.Error != nil {
		refused.said = answer.Error.Error()
	}
	return refused
}

// forgetsSession knows the specification's 404, and the 400 of many servers built on the TypeScript SDK.
func forgetsSession(code int, body string) bool {
	says := func(phrase string) bool { return strings.Contains(strings.ToLower(body), phrase) }
	return code == http.StatusNotFound || code == http.StatusBadRequest &&
		(says("no valid session id") || says("invalid or missing session id") || says("server not initialized"))
}
