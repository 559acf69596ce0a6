package transport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxQuoteRunes = 400

// refusal is an error that the server sent, as a status or inside a stream.
type refusal struct {
	// status is zero for an error inside a stream that states none.
	status  int
	message string
	// words is every message, code and field name in the error, in lower case and without quotes.
	words      string
	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.message }

// Refused is the error for an error object that arrived inside a stream.
func (a *Attempt) Refused(body []byte) error { return newRefusal(a.Endpoint, 0, nil, body) }

func newRefusal(e Endpoint, status int, header http.Header, body []byte) *refusal {
	var found errorFields
	var parsed any
	switch {
	case json.Unmarshal(body, &parsed) == nil:
		found.collect("error", parsed)
	case strings.HasPrefix(strings.TrimSpace(string(body)), "<"):
		found.messages = []string{"a web page"}
	default:
		found.collect("error", string(body))
	}
	words := strings.ToLower(strings.Join(found.all, " ") + " ")
	// A name like qwen3-thinking must not read as the cause.
	if strings.ContainsAny(e.Model, "-:/") {
		words = strings.ReplaceAll(words, strings.ToLower(e.Model), "")
	}
	words = strings.NewReplacer(`"`, "", "'", "", "`", "").Replace(words)
	if len(found.messages) == 0 {
		found.messages = found.all
	}
	return &refusal{
		status:     cmp.Or(status, found.status),
		message:    cmp.Or(e.quote(strings.Join(found.messages, ": ")), "no reason given"),
		words:      words,
		retryAfter: cmp.Or(retry.ParseRetryAfter(header), retryHint(words)),
	}
}

// errorFields gathers an error of any vendor's shape.
type errorFields struct {
	messages, all []string
	status        int
}

func (f *errorFields) collect(key string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, k := range slices.Sorted(maps.Keys(v)) {
			// These echo the request or the model's output, which may say anything.
			if k != "input" && k != "failed_generation" && k != "flagged_input" {
				f.collect(k, v[k])
			}
		}
	case []any:
		for _, item := range v {
			f.collect(key, item)
		}
	case float64:
		if (key == "code" || key == "status_code") && v >= 400 && v < 600 {
			f.status = int(v)
		}
	case string:
		f.all = append(f.all, v)
		if slices.Contains([]string{"error", "message", "detail", "msg", "raw"}, key) {
			f.messages = append(f.messages, v)
		}
	}
}

// retryHint reads the wait that Gemini and OpenAI put in words.
func retryHint(words string) time.Duration {
	for _, lead := range []string{"retry in ", "try again in "} {
		_, rest, _ := strings.Cut(words, lead)
		value, _, _ := strings.Cut(rest, " ")
		if wait, err := time.ParseDuration(strings.TrimRight(value, ".,")); err == nil {
			return min(max(wait, 0), retry.MaxRetryAfter)
		}
	}
	return 0
}

func (r *refusal) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(r.words, p) })
}

// invalid reports whether the server blames the request.
func (r *refusal) invalid() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity ||
		(r.status == 0 && r.says("invalid_request", "invalid_prompt"))
}

func (r *refusal) overflows() bool {
	if r.status == http.StatusTooManyRequests {
		// Larger than a whole minute's allowance: waiting cannot help, a smaller request can.
		return r.says("request too large")
	}
	return r.status == http.StatusRequestEntityTooLarge || r.says(
		"context_length_exceeded", "context length", "context window", "context size", "context limit", "exceed_context",
		"prompt is too long", "prompt too long", "input is too long", "request_too_large", "maximum prompt length",
		"input token count", "reduce the length of the messages", "exceeded model token limit", "maximum model length",
	)
}

func (r *refusal) spent() bool {
	if r.status == http.StatusPaymentRequired || r.says(
		"insufficient_quota", "credit balance", "insufficient balance", "insufficient credits", "spend_limit", "spending limit",
		"usage limit", "usage_limit", "billing_hard_limit", "billing_error", "key limit exceeded", "per day", "perday", "per-day",
	) {
		return true
	}
	// Gemini calls its per-minute limit a quota too.
	return r.says("quota") && r.retryAfter == 0 && !r.says("perminute", "per minute", "check quota")
}

func (r *refusal) kind() model.ErrorKind {
	switch {
	case r.status == http.StatusUnauthorized:
		return model.Unauthorized
	case r.spent():
		return model.QuotaSpent
	case r.overflows():
		return model.Overflow
	case r.status == http.StatusTooManyRequests || r.says("rate_limit"):
		return model.RateLimited
	case r.says("moderation", "content_filter", "content_policy"):
		return model.Rejected
	case r.status == http.StatusForbidden || r.says("api key not valid", "valid api key", "api_key_invalid", "authentication_error"):
		return model.Unauthorized
	case r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed ||
		r.says("model_not_found", "invalid_model", "not a valid model", "model not exist", "model_decommissioned"):
		return model.NotFound
	case r.status == http.StatusRequestTimeout || r.status == http.StatusConflict || r.says("tool_use_failed"):
		return model.Unavailable
	case r.invalid() || r.status/100 == 4:
		return model.Rejected
	}
	return model.Unavailable
}

func (r *refusal) classify(e Endpoint) *model.Error {
	kind := r.kind()
	said := r.message
	if r.status != 0 {
		said = fmt.Sprintf("HTTP %d: %s", r.status, said)
	}
	cause, fix := e.explain(kind)
	return &model.Error{Kind: kind, RetryAfter: r.retryAfter, Message: fmt.Sprintf("%s %s (%s)%s", e.Route, cause, said, fix)}
}

func (e Endpoint) explain(kind model.ErrorKind) (cause, fix string) {
	switch kind {
	case model.Unauthorized:
		if e.APIKey == "" {
			return "needs an API key", "; set " + e.keyName()
		}
		return "refused the API key", "; check " + e.keyName()
	case model.QuotaSpent:
		if e.Dialect == ChatGPT {
			return "has reached a limit of the ChatGPT plan", "; see https://chatgpt.com/settings/usage or use another model"
		}
		return "has no credit or quota left", "; top up the account or use another model"
	case model.RateLimited:
		return "is rate limited", "; try again later or add runtime.fallbacks"
	case model.Overflow:
		return "cannot fit the request in its context window", ""
	case model.NotFound:
		if e.Dialect == Ollama {
			return "was not found at " + e.address(), "; run `ollama pull " + e.Model + "`"
		}
		return "was not found at " + e.address(), "; check the model's name and the provider's baseUrl"
	case model.Rejected:
		return "refused the request", ""
	default:
		return "failed", ""
	}
}

func (e Endpoint) keyName() string { return cmp.Or(e.APIKeyEnv, "the provider's apiKeyEnv or apiKey") }

// address is the base URL without a password.
func (e Endpoint) address() string {
	u, err := url.Parse(e.BaseURL)
	if err != nil {
		return "its baseUrl"
	}
	return u.Redacted()
}

// quote makes a server's words fit to show: one short line, with no control characters and without the key.
func (e Endpoint) quote(text string) string {
	// Shorter keys are the placeholders of local servers, and would match ordinary words.
	if len(e.APIKey) >= 8 {
		text = strings.ReplaceAll(text, e.APIKey, "[key]")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return textutil.TruncateRunes(strings.Join(words, " "), maxQuoteRunes)
}
