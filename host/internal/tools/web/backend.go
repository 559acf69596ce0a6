package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/policy/envproxy"
)

const (
	maxAnswerBytes = 4 << 20

	setupHint = `DuckDuckGo often blocks automated searches. For reliable search, the owner can put BRAVE_API_KEY or TAVILY_API_KEY in .env ` +
		`and set tools.web.search.backend to "brave" or "tavily", or set tools.web.search.searxng.endpoint.`
)

var (
	errRateLimited = errors.New("it is limiting requests; try later")
	errCaptcha     = errors.New("it asked for a captcha")
)

// backend is a search service. An empty list without an error means that it really found nothing.
type backend struct {
	name   string
	search func(context.Context, query) ([]hit, error)
	// ignoresLanguage and ignoresTimeRange mark the filters that are not sent to it.
	ignoresLanguage, ignoresTimeRange bool
	// failureHint is added to the result when search fails.
	failureHint string
}

// services makes the requests of the backends. The owner or this package chose their hosts, so these may be private.
type services struct {
	Options
	system
}

// backends returns those that the config selects, in the order to try them.
func (s services) backends() []*backend {
	settings := s.Config.Search
	candidates := []struct {
		id         string
		configured bool
		backend    *backend
	}{
		{"ollama", settings.Ollama.BaseURL != "" || settings.Ollama.APIKeyEnv != "", &backend{name: "Ollama", search: s.ollama, ignoresLanguage: true, ignoresTimeRange: true}},
		{"searxng", settings.SearXNG.Endpoint != "", &backend{name: "SearXNG", search: s.searxng}},
		{"brave", settings.Brave.APIKeyEnv != "", &backend{name: "Brave", search: s.searchBrave}},
		{"tavily", settings.Tavily.APIKeyEnv != "", &backend{name: "Tavily", search: s.searchTavily, ignoresLanguage: true}},
		{"keyless", true, &backend{name: "DuckDuckGo", search: s.duckDuckGo, failureHint: setupHint}},
	}
	var configured []*backend
	for _, candidate := range candidates {
		if candidate.id == settings.Backend {
			return []*backend{candidate.backend}
		}
		if candidate.configured {
			configured = append(configured, candidate.backend)
		}
	}
	return configured
}

// getKey returns the API key in an environment variable.
func (s services) getKey(variable string) (string, error) {
	key := strings.TrimSpace(s.Getenv(variable))
	if key == "" {
		return "", fmt.Errorf("%s is not set; ask the owner to put the key in .env", variable)
	}
	return key, nil
}

func (s services) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := s.Network.Check(request.URL.Hostname()); err != nil {
		return nil, err
	}
	proxy, err := envproxy.For(s.Getenv, request.URL)
	if err != nil {
		return nil, err
	}
	return s.transport(s.dial, proxy).RoundTrip(request)
}

// send makes a POST if there is a body, and a GET if not. A query or a key never follows a redirect to another server.
func (s services) send(ctx context.Context, address string, header http.Header, body string) (response, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return response{}, cause(err)
	}
	request.Header = header
	request.Header.Set("User-Agent", userAgent)
	client := http.Client{Transport: s, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		switch {
		case strings.Contains(next.URL.Path, "captcha"):
			return errCaptcha
		case next.URL.Host != request.URL.Host || next.URL.Scheme != request.URL.Scheme || len(before) > maxRedirects:
			return fmt.Errorf("it redirected to %.100q", next.URL.Scheme+"://"+next.URL.Host)
		}
		return nil
	}}
	answer, err := client.Do(request)
	if err != nil {
		return response{}, cause(err)
	}
	defer answer.Body.Close()
	content, err := readBody(answer, maxAnswerBytes)
	return response{answer.Request.URL, answer.StatusCode, answer.Header, content}, err
}

func (s services) sendForm(ctx context.Context, address string, q query, form url.Values) (response, error) {
	header := q.header()
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	return s.send(ctx, address, header, form.Encode())
}

func (q query) header() http.Header {
	header := http.Header{"Accept": {"text/html, application/json"}, "Accept-Language": {"en"}}
	if q.language != "" {
		header.Set("Accept-Language", q.locale())
	}
	return header
}

// problem is nil for a 200.
func (r response) problem() error {
	switch r.status {
	case http.StatusOK:
		return nil
	case http.StatusTooManyRequests:
		return errRateLimited
	}
	return errors.New("it answered " + statusOf(r.status))
}
