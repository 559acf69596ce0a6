package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/mono-agent/mono-agent/host/internal/provider/localnetwork"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const (
	maxErrorBytes = 64 << 10
	maxProbeBytes = 8 << 20
	probeTimeout  = 2 * time.Second
)

// client is shared by every route. It follows no redirect, since one would carry the key and the conversation elsewhere.
var client = sync.OnceValue(func() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSHandshakeTimeout: 15 * time.Second,
			ForceAttemptHTTP2:   true,
			// Finds a connection that died while the machine slept.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			MaxIdleConns:        512,
			MaxIdleConnsPerHost: 128,
			IdleConnTimeout:     90 * time.Second,
		},
	}
})

// Post sends body as JSON to a path under the base URL, and reads the reply into d.
func (a *Attempt) Post(path string, body any, d Decoder) error {
	req, err := a.Endpoint.newRequest(a.ctx, a.Endpoint.BaseURL+path, body)
	if err != nil {
		return a.Fail(model.Rejected, "cannot be sent this request: %v", withoutURL(err))
	}
	resp, err := a.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return a.Read(resp.Body, d)
}

// newRequest makes a POST of body, or a GET if there is none.
func (e Endpoint) newRequest(ctx context.Context, address string, body any) (*http.Request, error) {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		line, err := jsonutil.MarshalLine(body)
		if err != nil {
			return nil, err
		}
		method, payload = http.MethodPost, line
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "mono-agent")
	if e.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	return req, nil
}

// Do sends a request. Anything but a success is an error that Generate knows how to repair or explain.
func (a *Attempt) Do(req *http.Request) (*http.Response, error) {
	if strings.ContainsFunc(a.Endpoint.APIKey, unicode.IsControl) {
		return nil, a.Fail(model.Unauthorized, "has an API key with a line break or control character in it; check %s", a.Endpoint.keyName())
	}
	a.addVendorHeaders(req.Header)
	resp, err := client().Do(req)
	if err != nil {
		return nil, a.unreachable(err)
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	a.timer.Reset(lingerLimit)
	// The status is enough to go on if the rest never comes.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	if resp.StatusCode/100 == 3 {
		return nil, a.Fail(model.NotFound, "is redirected to %s, and redirects are not followed; correct the provider's baseUrl",
			a.Endpoint.quote(resp.Header.Get("Location")))
	}
	return nil, newRefusal(a.Endpoint, resp.StatusCode, resp.Header, body)
}

func (a *Attempt) unreachable(err error) error {
	if a.ctx.Err() != nil {
		return context.Cause(a.ctx)
	}
	if hint := localnetwork.GetHint(err); hint != "" {
		return a.Fail(model.Unavailable, "cannot be reached (%s); %s", a.Endpoint.quote(withoutURL(err).Error()), hint)
	}
	server := "the server"
	switch a.Endpoint.Dialect {
	case Ollama:
		server = "Ollama"
	case LMStudio:
		server = "LM Studio's server"
	case LlamaCpp:
		server = "llama-server"
	}
	return a.Fail(model.Unavailable, "cannot be reached (%s); is %s running at %s?",
		a.Endpoint.quote(withoutURL(err).Error()), server, a.Endpoint.address())
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// Probe asks a local server about itself, briefly, and reports whether it answered. A nil body makes it a GET.
func (e Endpoint) Probe(ctx context.Context, address string, body, answer any) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := e.newRequest(ctx, address, body)
	if err != nil {
		return false
	}
	resp, err := client().Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxProbeBytes))
	return err == nil && resp.StatusCode == http.StatusOK && json.Unmarshal(data, answer) == nil
}
