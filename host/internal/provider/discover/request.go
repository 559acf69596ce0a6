package discover

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/mono-agent/mono-agent/host/config"
)

const maxAnswerBytes = 16 << 20

// ErrKeyRefused is a server's answer to a missing or wrong key.
var ErrKeyRefused = errors.New("it refused the key")

// send posts body, or gets the address if body is nil. The caller closes the answer.
func send(ctx context.Context, route config.Route, address string, body any) (io.ReadCloser, error) {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		payload, _ = json.Marshal(body) // every body here is a map of strings
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if route.Wire == config.WireAnthropic {
		req.Header.Set("Anthropic-Version", "2023-06-01")
		req.Header.Set("X-Api-Key", route.APIKey)
	}
	// Gateways read one header or the other, so the list gets both, as a chat request does.
	if route.APIKey != "" && (route.Wire != config.WireAnthropic || route.CustomURL) {
		req.Header.Set("Authorization", "Bearer "+route.APIKey)
	}
	// A bare transport follows no redirect, so the key goes to this server alone.
	transport := &http.Transport{DisableKeepAlives: true}
	if !route.Local {
		transport.Proxy = http.ProxyFromEnvironment
	}
	response, err := transport.RoundTrip(req)
	if err != nil {
		return nil, errors.New("nothing answers there")
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct{ Error string }
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, ErrKeyRefused
	case route.Wire == config.WireOllama && json.NewDecoder(io.LimitReader(response.Body, 1<<10)).Decode(&refusal) == nil && refusal.Error != "":
		return nil, errors.New(refusal.Error)
	}
	return nil, fmt.Errorf("it answered HTTP %d", response.StatusCode)
}

func call(ctx context.Context, route config.Route, address string, body, into any) error {
	answer, err := send(ctx, route, address, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if json.NewDecoder(io.LimitReader(answer, maxAnswerBytes)).Decode(into) != nil {
		return errors.New("its answer is not that of a model server")
	}
	return nil
}
