// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

const (
	vendorURL = "https://api.anthropic.com"
	// firstFixedSampling is the first generation that refuses temperature.
	firstFixedSampling = 47
)

// New returns the model at an endpoint. It does no I/O.
func New(e transport.Endpoint) model.Model { return transport.New(e, exchange) }

// exchange has the SDK build and send the request, but reads the reply itself: the SDK's reader
// loses a last event that lacks its blank line, and takes a JSON reply or a web page for an empty stream.
func exchange(a *transport.Attempt) error {
	via := &attemptClient{attempt: a}
	// Unlike a client, a service on its own takes no key, URL or profile from the environment.
	service := sdk.NewMessageService(
		option.WithBaseURL(a.Endpoint.BaseURL),
		option.WithAPIKey(a.Endpoint.APIKey),
		option.WithHTTPClient(via),
		option.WithMaxRetries(0),
	)
	params := newRequest(a)
	stream := service.NewStreaming(a.Context(), params, buildRequestOptions(a, params)...)
	defer stream.Close()
	if via.response == nil {
		return cmp.Or(via.err, a.Fail(model.Rejected, "cannot be sent this request: %v", stream.Err()))
	}
	d := &decoder{Attempt: a}
	if err := a.Read(via.response.Body, d); err != nil {
		return err
	}
	return d.finish()
}

// buildRequestOptions adds what the SDK's own types and defaults lack.
func buildRequestOptions(a *transport.Attempt, params sdk.MessageNewParams) (options []option.RequestOption) {
	endpoint := a.Endpoint
	// The SDK sends the key as a bearer token, and many gateways read only X-Api-Key.
	if endpoint.APIKey != "" && endpoint.BaseURL != vendorURL && endpoint.Dialect != transport.Copilot {
		options = append(options, option.WithHeader("X-Api-Key", endpoint.APIKey))
	}
	isThinking := params.Thinking.OfEnabled != nil || params.Thinking.OfAdaptive != nil
	hasFixedSampling := generation(endpoint.Model) >= firstFixedSampling && endpoint.Temperature == nil
	if temperature, ok := a.GetTemperature(1, !isThinking && !hasFixedSampling); ok {
		options = append(options, option.WithJSONSet("temperature", temperature))
	}
	return options
}

// attemptClient sends the SDK's request through the attempt, and keeps the outcome as the attempt gave it.
type attemptClient struct {
	attempt  *transport.Attempt
	response *http.Response
	err      error
}

func (t *attemptClient) Do(req *http.Request) (*http.Response, error) {
	t.response, t.err = t.attempt.Do(req)
	return t.response, t.err
}
