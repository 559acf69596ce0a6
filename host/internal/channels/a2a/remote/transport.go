package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/mono-agent/mono-agent/host/internal/policy/envproxy"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// maxResponseBytes is for one response, a whole stream included.
	maxResponseBytes = 16 << 20
	// maxQuoteBytes is how much of another agent's error or name is passed on.
	maxQuoteBytes = 500
)

// transport carries every request to one agent, and refuses one for any other origin, wherever a card or a redirect points.
type transport struct {
	home  *url.URL
	token string
	next  *http.Transport
}

// Check says what the agent's settings lack.
func (a Agent) Check() error {
	_, err := a.transport()
	return err
}

func (a Agent) transport() (*transport, error) {
	home, err := url.Parse(a.URL)
	if err != nil || (home.Scheme != "http" && home.Scheme != "https") || home.Hostname() == "" {
		return nil, errors.New("this is not a web address; write it in full, starting with http:// or https://")
	}
	t := &transport{home: home, next: &http.Transport{
		Proxy: func(request *http.Request) (*url.URL, error) { return envproxy.For(a.getenv, request.URL) }, MaxResponseHeaderBytes: 64 << 10,
		// A connection that the agent has closed in the meantime would fail a message, which is never sent again.
		DisableKeepAlives: true,
	}}
	if a.TokenEnv != "" {
		if t.token = strings.TrimSpace(a.getenv(a.TokenEnv)); t.token == "" {
			return nil, fmt.Errorf("its token is missing; put %s=... in .env", a.TokenEnv)
		}
	}
	return t, nil
}

func originOf(address *url.URL) string {
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), map[string]string{"http": ":80", "https": ":443"}[address.Scheme])
}

func (t *transport) admits(address *url.URL) error {
	if origin := originOf(address); origin != originOf(t.home) {
		return fmt.Errorf("it points to %.200q, and only %s is configured; correct the address on its card, or the one in the config", origin, originOf(t.home))
	}
	return nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.admits(request.URL); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set(protocol.SvcParamVersion, cmp.Or(request.Header.Get(protocol.SvcParamVersion), string(protocol.Version)))
	if password, found := t.home.User.Password(); found {
		request.SetBasicAuth(t.home.User.Username(), password)
	}
	if t.token != "" {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	return response, nil
}

// refusal is a response with an error status. The library would drop its body, which says why.
type refusal struct {
	status int
	cause  string
}

func refusalOf(response *http.Response) *refusal {
	var body struct {
		Message string
		Error   struct{ Message string }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // Any other body leaves the status to speak.
	return &refusal{response.StatusCode, cmp.Or(body.Error.Message, body.Message, http.StatusText(response.StatusCode))}
}

func (r *refusal) Error() string {
	if r.status == http.StatusUnauthorized {
		return "it answered HTTP 401; put its token in .env, and name the variable in tokenEnv under remoteAgents"
	}
	return fmt.Sprintf("it answered HTTP %d: %s", r.status, r.cause)
}

// explain words an error of the library's for a person or a model.
func explain(err error) string {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Sprintf("its response is over the limit of %d MiB", tooLarge.Limit>>20)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return textutil.Head(err.Error(), maxQuoteBytes)
}
