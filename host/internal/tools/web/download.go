package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	maxRedirects   = 5
	maxRetries     = 2
	maxBodyBytes   = 20 << 20
	maxHeaderValue = 1 << 10
	firstPause     = 200 * time.Millisecond
	longestPause   = 5 * time.Second
)

// requestHeaders are the only headers that a model can set.
type requestHeaders struct {
	Accept         string `json:"Accept,omitempty"`
	AcceptLanguage string `json:"Accept-Language,omitempty"`
	Range          string `json:"Range,omitempty"`
	UserAgent      string `json:"User-Agent,omitempty"`
}

func (h requestHeaders) header() (http.Header, error) {
	header := http.Header{}
	for name, value := range map[string]string{
		"Accept":          cmp.Or(h.Accept, "text/html, application/xhtml+xml, */*;q=0.8"),
		"Accept-Language": h.AcceptLanguage,
		"Range":           h.Range,
		"User-Agent":      cmp.Or(h.UserAgent, userAgent),
	} {
		if len(value) > maxHeaderValue || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("headers.%s must be one line of at most %d bytes", name, maxHeaderValue)
		}
		if value != "" {
			header.Set(name, value)
		}
	}
	return header, nil
}

// response is a finished download.
type response struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
}

func (g guard) download(ctx context.Context, target *url.URL, header http.Header) (response, error) {
	for retries := 0; ; retries++ {
		got, err := g.get(ctx, target, header)
		pause := max(retry.Policy{InitialDelay: firstPause, MaxDelay: longestPause}.ComputeDelay(retries), retry.ParseRetryAfter(got.header))
		if retries == maxRetries || pause > longestPause || !passing(got.status, err) {
			return got, err
		}
		if !retry.Sleep(ctx, pause) {
			return response{}, ctx.Err()
		}
	}
}

func (g guard) get(ctx context.Context, target *url.URL, header http.Header) (response, error) {
	var redirected string
	client := http.Client{Transport: g, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if len(before) > maxRedirects {
			return refusal{fmt.Errorf("there are more than %d redirects", maxRedirects)}
		}
		next.Header.Del("Referer")
		next.URL.RawQuery = escapeQuery(next.URL.RawQuery)
		redirected = "after a redirect: "
		return nil
	}}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: header}
	answer, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return response{}, fmt.Errorf("%s%w", redirected, cause(err))
	}
	defer answer.Body.Close()
	// The transport undoes the gzip that it asked for, and then removes this header.
	if coding := answer.Header.Get("Content-Encoding"); slices.Contains([]string{"br", "zstd", "deflate", "gzip"}, strings.ToLower(coding)) {
		return response{}, refusal{fmt.Errorf("the server compressed the page with %s, which was not asked for", coding)}
	}
	body, err := readBody(answer, maxBodyBytes)
	if errors.As(err, new(refusal)) {
		err = fmt.Errorf(`%w; ask for a part with headers {"Range": "bytes=0-99999"}`, err)
	}
	return response{answer.Request.URL, answer.StatusCode, answer.Header, body}, err
}

// passing reports whether a failure may be gone on the next try.
func passing(status int, err error) bool {
	if err != nil {
		return !errors.As(err, new(refusal)) && !errors.As(err, new(*tls.CertificateVerificationError))
	}
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}
