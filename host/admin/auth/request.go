package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/oauth2"

	"github.com/mono-agent/mono-agent/host/secret"
)

const (
	requestTimeout = 20 * time.Second
	maxAnswerBytes = 1 << 20
	maxReasonRunes = 200
)

// newClient follows no redirect, since one would carry a code or a token elsewhere.
func newClient() *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		Transport:     named{&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// named says who is asking, and asks for JSON, which GitHub sends only then.
type named struct{ http.RoundTripper }

func (n named) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", "mono-agent")
	req.Header.Set("Accept", "application/json")
	return n.RoundTripper.RoundTrip(req)
}

// refusal is a sign-in server's no.
type refusal struct {
	// status is zero where the browser brought the refusal.
	status       int
	code, reason string
}

func (r *refusal) Error() string {
	if r.code == "access_denied" {
		return "access was not approved"
	}
	text := cmp.Or(strings.Trim(r.code+": "+r.reason, ": "), "no reason given")
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " "))
	text = string(line[:min(len(line), maxReasonRunes)])
	if r.status > http.StatusOK {
		return fmt.Sprintf("HTTP %d, %s", r.status, text)
	}
	return text
}

// final reports that a refresh token will never work again. Anything else may be an outage, and loses nothing.
func (r *refusal) final() bool {
	return slices.Contains([]string{
		"invalid_grant", "invalid_client", "invalid_refresh_token", "token_expired", "refresh_token_expired", "refresh_token_invalidated",
		"refresh_token_reused", "bad_refresh_token", "incorrect_client_credentials",
	}, r.code)
}

// refusalIn reads an error in OAuth's shape or as an object. GitHub sends its errors with a status of 200.
func refusalIn(status int, body []byte) *refusal {
	var answer struct {
		Error  any
		Reason string `json:"error_description"`
	}
	_ = json.Unmarshal(body, &answer) // a proxy's page has only its status to tell
	r := &refusal{status: status, reason: answer.Reason}
	switch said := answer.Error.(type) {
	case string:
		r.code = said
	case map[string]any:
		r.code, _ = said["code"].(string)
		r.reason, _ = said["message"].(string)
	default:
		if status/100 == 2 {
			return nil
		}
	}
	return r
}

// post fills in answer unless it is nil. A refusal does not repeat the secret that was sent.
func post(ctx context.Context, address, contentType, payload, sent string, answer any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(payload))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", contentType)
	resp, err := newClient().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return err
	}
	if refused := refusalIn(resp.StatusCode, body); refused != nil {
		refused.reason = secret.NewRedactor([]string{sent}).Text(refused.reason)
		return refused
	}
	if answer != nil && json.Unmarshal(body, answer) != nil {
		return errors.New(req.URL.Host + " did not answer as a sign-in server does")
	}
	return nil
}

const formType = "application/x-www-form-urlencoded"

// refresh is not left to oauth2, whose refresh request cannot carry the resource that OpenAI asks for.
func refresh(ctx context.Context, address string, e entry, form url.Values) (entry, error) {
	form.Set("grant_type", "refresh_token")
	form.Set("client_id", e.ClientID)
	form.Set("refresh_token", e.Refresh)
	var token oauth2.Token
	if err := post(ctx, address, formType, form.Encode(), e.Refresh, &token); err != nil {
		return e, err
	}
	return e.withToken(&token)
}

func (e entry) withToken(token *oauth2.Token) (entry, error) {
	if err := checkKey(token.AccessToken); err != nil {
		return e, fmt.Errorf("the server's token %w", err)
	}
	e.Type, e.Access, e.Refresh, e.Expires = typeSignIn, token.AccessToken, cmp.Or(token.RefreshToken, e.Refresh), never
	if token.ExpiresIn > 0 {
		e.Expires = float64(time.Now().UnixMilli()) + 1000*float64(token.ExpiresIn)
	}
	return e, nil
}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, newClient())
}

// plainly replaces oauth2's error, which would print the server's whole answer.
func plainly(err error) error {
	if failed, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return cmp.Or(refusalIn(failed.Response.StatusCode, failed.Body), &refusal{code: failed.ErrorCode})
	}
	return err
}
