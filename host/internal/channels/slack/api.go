package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	// callTimeout bounds a call that carries no file.
	callTimeout      = 30 * time.Second
	maxRetryAfter    = time.Hour
	maxRedirects     = 5
	maxResponseBytes = 32 << 20
)

// api is the library's client over a transport that keeps to rate limits and knows which requests never left.
type api struct {
	*slackapi.Client
	root string
	http *http.Client

	mu sync.Mutex
	// limited holds, for a method's path, when it may be called again.
	limited map[string]time.Time
}

func newAPI(settings config.Slack) *api {
	a := &api{root: strings.TrimRight(cmp.Or(settings.APIRoot, slackapi.APIURL), "/") + "/", limited: map[string]time.Time{}}
	a.http = &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout: 30 * time.Second, HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}}
	// The library sends a file's token only to Slack's own hosts and to the API's.
	a.Client = slackapi.New(settings.BotToken, slackapi.OptionAppLevelToken(settings.AppToken), slackapi.OptionAPIURL(a.root), slackapi.OptionHTTPClient(a))
	return a
}

// checkRedirect keeps the token, which is in a header or in the body, from following a redirect elsewhere.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first, to := via[0], next.URL
	sameOrigin := to.Scheme == first.URL.Scheme && to.Host == first.URL.Host
	slacks := to.Scheme == "https" && strings.HasSuffix(to.Hostname(), ".slack.com")
	if first.Method == http.MethodGet && len(via) <= maxRedirects && (sameOrigin || slacks) {
		return nil
	}
	return http.ErrUseLastResponse
}

// unsent is the failure of a request that never had a connection.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// Do is the library's way out.
func (a *api) Do(request *http.Request) (*http.Response, error) {
	if wait := a.limit(request.URL.Path, 0); wait > 0 {
		return nil, &slackapi.RateLimitedError{RetryAfter: wait}
	}
	var connected atomic.Bool
	response, err := a.http.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		// The transport asks for a second connection only when the first carried nothing.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})))
	if err != nil {
		// An upload's address is a credential of its own.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = fmt.Errorf("%s: %w", request.URL.Host, withURL.Err)
		}
		if !connected.Load() {
			err = unsent{err}
		}
		return nil, err
	}
	if response.StatusCode == http.StatusTooManyRequests {
		_ = response.Body.Close()
		delay := min(max(retry.ParseRetryAfter(response.Header), time.Second), maxRetryAfter)
		return nil, &slackapi.RateLimitedError{RetryAfter: a.limit(request.URL.Path, delay)}
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	return response, nil
}

// limit closes a method for at least the given time, and returns how long it stays closed.
func (a *api) limit(path string, atLeast time.Duration) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	wait := max(time.Until(a.limited[path]), atLeast)
	if a.limited[path] = time.Now().Add(wait); wait <= 0 {
		delete(a.limited, path)
	}
	return wait
}

// codeOf returns Slack's name for an error that it answered with, or "".
func codeOf(err error) string {
	refused, _ := errors.AsType[slackapi.SlackErrorResponse](err)
	return refused.Err
}

func isBadToken(err error) bool {
	return slices.Contains([]string{"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"}, codeOf(err))
}

// asSendError returns a *channel.SendError if the call is known to have had no effect, and otherwise err.
func asSendError(err error) error {
	if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok {
		return &channel.SendError{Message: "Slack's rate limit was reached", RetryAfter: limited.RetryAfter}
	}
	if _, ok := errors.AsType[unsent](err); ok {
		return &channel.SendError{Message: "cannot reach Slack: " + err.Error()}
	}
	if status, _ := errors.AsType[slackapi.StatusCodeError](err); isTurnedAway(err) {
		return &channel.SendError{Message: "Slack's API answered " + status.Status + "; check slack.apiRoot and any proxy"}
	}
	switch codeOf(err) {
	// Slack's docs say that part of the work may have been done before these two.
	case "", "internal_error", "fatal_error":
		return err
	case "ratelimited", "rate_limited", "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required":
		return &channel.SendError{Message: explain(err)}
	}
	// A post waits for the owner to mend a token.
	return &channel.SendError{Message: explain(err), Permanent: !isBadToken(err)}
}

func explain(err error) string {
	refused, ok := errors.AsType[slackapi.SlackErrorResponse](err)
	if !ok {
		return err.Error()
	}
	said := "Slack said " + refused.Err
	switch refused.Err {
	case "not_in_channel", "channel_not_found":
		return said + "; check the channel's id, and /invite the bot there"
	case "missing_scope":
		return said + "; add " + cmp.Or(refused.Needed, "the scopes in docs/chats.md") + " to the app and reinstall it"
	}
	return said
}

var callPolicy = retry.Policy{InitialDelay: 250 * time.Millisecond, MaxDelay: 8 * time.Second}

// persist repeats a call through rate limits, and a few times through failures that may pass.
func persist(ctx context.Context, call func(context.Context) error) error {
	for failures := 0; ; {
		attempt, cancel := context.WithTimeout(ctx, callTimeout)
		err := call(attempt)
		cancel()
		wait := callPolicy.ComputeDelay(failures)
		if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok {
			wait = limited.RetryAfter
		} else if failures++; err == nil || isFinal(err) || isTurnedAway(err) || errors.Is(err, errNotStored) || failures > 6 {
			return err
		}
		if !retry.Sleep(ctx, wait) {
			return err
		}
	}
}

// isTurnedAway is a redirect or a client error, which comes from a proxy or a wrong address and will not pass in seconds.
func isTurnedAway(err error) bool {
	status, _ := errors.AsType[slackapi.StatusCodeError](err)
	return status.Code >= 300 && status.Code < 500
}

func isFinal(err error) bool {
	refused, ok := errors.AsType[*channel.SendError](asSendError(err))
	return ok && refused.Permanent
}
