package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

const (
	question = "Hello! What can you do for me today?"
	answer   = "I can read and edit files, run commands and search the web."
)

// model speaks Chat Completions. Unlike the strict fake of the tests it parses nothing, since that would take the host's CPU.
type model struct {
	*httptest.Server
	// sample is the latest request, if keep was set. The floor sends it again.
	keep   atomic.Bool
	sample atomic.Pointer[[]byte]
	// While gate is set, a request is counted in held and waits for it to close.
	gate atomic.Pointer[chan struct{}]
	held atomic.Int64
}

func newModel() *model {
	m := &model{}
	m.Server = httptest.NewServer(m)
	return m
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	if m.keep.CompareAndSwap(true, false) {
		body, _ := io.ReadAll(r.Body) // a request that was cut short fails its turn
		m.sample.Store(&body)
	}
	_, _ = io.Copy(io.Discard, r.Body)
	if gate := m.gate.Load(); gate != nil {
		m.held.Add(1)
		select {
		case <-*gate:
		case <-r.Context().Done():
		}
		m.held.Add(-1)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"role":"assistant","content":%q}}]}

data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":14}}

data: [DONE]

`, answer, r.ContentLength/4)
}

// callDirectly is the floor of a turn: what the host sent to the model, sent without the host.
func (m *model) callDirectly(ctx context.Context, caller *http.Client) error {
	return post(ctx, caller, m.URL+"/v1/chat/completions", "", *m.sample.Load())
}

func newCaller() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers, WriteBufferSize: 32 << 10}}
}

// post fails unless the model's answer comes back.
func post(ctx context.Context, caller *http.Client, url, key string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := caller.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !bytes.Contains(reply, []byte(answer))) {
		err = fmt.Errorf("%s instead of the answer: %s", response.Status, reply)
	}
	return err
}
