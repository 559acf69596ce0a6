package embed

import (
	"bytes"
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
	"sync"
	"time"
	"unicode"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/localnetwork"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxAnswerBytes  = 32 << 20
	maxRefusalBytes = 16 << 10
	maxQuoteBytes   = 200
)

// httpClient follows no redirect, since one would carry the key and the memories elsewhere.
var httpClient = sync.OnceValue(func() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second},
	}
})

// address takes the service's root, with or without the path that its documentation shows.
func address(settings config.Embeddings) string {
	root := "https://api.openai.com"
	switch settings.Provider {
	case "ollama":
		root = "http://localhost:11434"
	case "lmstudio":
		root = "http://localhost:1234"
	}
	u, err := url.Parse(cmp.Or(settings.Endpoint, root))
	if err != nil {
		return settings.Endpoint
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/embeddings")
	switch {
	case settings.Provider == "ollama":
		for _, suffix := range []string{"/embed", "/api", "/v1"} {
			path = strings.TrimSuffix(path, suffix)
		}
		u.Path = path + "/api/embed"
	case path == "":
		u.Path = "/v1/embeddings"
	default:
		u.Path = path + "/embeddings"
	}
	return u.String()
}

// refusal is a server's answer other than a success.
type refusal struct {
	error
	status int
	said   string
}

// tooLarge goes by the words, since llama-server answers 500 and the others 400.
func (r *refusal) tooLarge() bool {
	said := strings.ToLower(r.said)
	return r.status == http.StatusRequestEntityTooLarge || (r.status == 400 || r.status == 422 || r.status == 500) &&
		slices.ContainsFunc([]string{"too large", "too long", "too many", "context", "token", "batch size"}, func(s string) bool { return strings.Contains(said, s) })
}

func (c *Client) post(ctx context.Context, inputs []string) ([][]float32, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.settings.TimeoutMs)*time.Millisecond)
	defer cancel()
	body := map[string]any{"model": c.settings.Model, "input": inputs}
	// These models shorten their vectors on request. Others refuse the field.
	if strings.Contains(c.settings.Model, "text-embedding-3") {
		body["dimensions"] = c.settings.Dim
	}
	payload, _ := json.Marshal(body) // strings and numbers always encode
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.address, bytes.NewReader(payload))
	if err != nil {
		return nil, errors.New("memory.embeddings.endpoint is not an address")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "mono-agent")
	if strings.ContainsFunc(c.key, unicode.IsControl) {
		return nil, errors.New("the key of memory.embeddings has a line break or control character in it")
	} else if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := httpClient().Do(request)
	if err != nil {
		return nil, c.unanswered(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, c.refused(response)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, c.unanswered(ctx, err)
	}
	return c.decode(answer, len(inputs))
}

func (c *Client) decode(data []byte, want int) ([][]float32, error) {
	type item struct {
		Index     int
		Embedding []float32
	}
	var answer struct {
		Embeddings [][]float32
		Data       []item
	}
	err := json.Unmarshal(data, &answer)
	vectors := answer.Embeddings
	slices.SortStableFunc(answer.Data, func(a, b item) int { return cmp.Compare(a.Index, b.Index) })
	for _, item := range answer.Data {
		vectors = append(vectors, item.Embedding)
	}
	if err != nil || len(vectors) != want || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 }) {
		return nil, c.failure("did not answer with a vector for each text; check memory.embeddings.provider and endpoint")
	}
	for _, vector := range vectors {
		if len(vector) != c.settings.Dim {
			return nil, fmt.Errorf("%s gives vectors of %d dimensions, not %d; set memory.embeddings.dim to %[2]d and run `mono-agent memory rebuild`",
				c.settings.Model, len(vector), c.settings.Dim)
		}
	}
	return vectors, nil
}

func (c *Client) unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return c.failure("did not answer in time (memory.embeddings.timeoutMs is %d)", c.settings.TimeoutMs)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if hint := localnetwork.GetHint(err); hint != "" {
		return c.failure("cannot be reached (%s); %s", c.quote(err.Error()), hint)
	}
	return c.failure("cannot be reached (%s); is it running?", c.quote(err.Error()))
}

func (c *Client) refused(response *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes)) // the status is enough to go on
	var plain struct{ Error string }
	var nested struct{ Error struct{ Message string } }
	_, _ = json.Unmarshal(data, &plain), json.Unmarshal(data, &nested) // one of the two shapes fits, or neither
	r := &refusal{status: response.StatusCode, said: cmp.Or(plain.Error, nested.Error.Message)}
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		r.error = c.failure("refused the key; check memory.embeddings.apiKeyEnv")
	case r.status == http.StatusNotFound && c.settings.Provider == "ollama" && r.said != "":
		r.error = c.failure("does not have the model; run `ollama pull %s`", c.settings.Model)
	case r.status/100 == 3:
		r.error = c.failure("answered with a redirect, which is not followed; correct memory.embeddings.endpoint")
	default:
		r.error = c.failure("answered HTTP %d: %s", r.status, cmp.Or(c.quote(r.said), http.StatusText(r.status)))
	}
	return r
}

func (c *Client) failure(format string, args ...any) error {
	shown, _ := secret.SplitURL(c.address)
	return fmt.Errorf("the embedding server at %s %s", shown, fmt.Sprintf(format, args...))
}

// quote makes a server's words fit for one line of a terminal, without the key.
func (c *Client) quote(text string) string {
	_, secrets := secret.SplitURL(c.address)
	text = secret.NewRedactor(append(secrets, c.key)).Text(text)
	return textutil.Head(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }), " "), maxQuoteBytes)
}
