package traces

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxResponseBytes = 64 << 10
	maxWait          = time.Minute
)

// Refusal is a collector's answer that it has not taken the spans.
type Refusal struct {
	reason string
	// final says that the same spans would be refused again.
	final bool
	// Busy says that the collector asks for a later try, and Wait how much later, if it said.
	Busy bool
	Wait time.Duration
}

func (r *Refusal) Error() string { return r.reason }

func (e *Exporter) post(ctx context.Context, spans message) error {
	if e.Fault != nil {
		return e.Fault
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address, bytes.NewReader(exportRequest(e.resource, spans)))
	if err != nil {
		return e.unanswered(err)
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return e.unanswered(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	switch {
	case response.StatusCode/100 != 2:
		return e.refusal(response, body)
	case err != nil:
		return e.unanswered(err)
	case json.Valid(body): // against the protocol, but some collectors do
		return nil
	}
	switch rejected, why, ok := readResponse(body); {
	case !ok || len(body) > maxResponseBytes || strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && len(body) > 0:
		return &Refusal{reason: "what answers is not an OTLP/HTTP collector; check the endpoint, which usually ends in /v1/traces"}
	case rejected > 0:
		return &Refusal{reason: fmt.Sprintf("the collector rejected %d spans%s", rejected, e.quote(why)), final: true}
	}
	return nil
}

// unanswered leaves out the address, which may hold a credential.
func (e *Exporter) unanswered(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if slow, ok := err.(interface{ Timeout() bool }); ok && slow.Timeout() {
		return errors.New("the collector did not answer in time; check it, or raise timeoutMs")
	}
	return fmt.Errorf("the collector cannot be reached%s; start it, or correct the endpoint", e.quote(err.Error()))
}

func (e *Exporter) refusal(response *http.Response, body message) *Refusal {
	said, isStatus := body.field(2) // the message of a google.rpc.Status
	if !isStatus || len(said) == 0 {
		said = body
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		said = nil
	}
	code := response.StatusCode
	r := &Refusal{reason: fmt.Sprintf("the collector answered %d%s", code, e.quote(string(said)))}
	switch code {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		r.final = true
	case http.StatusUnauthorized, http.StatusForbidden:
		r.reason += "; give its key in the exporter's headers"
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType:
		r.reason += "; check the endpoint, which usually ends in /v1/traces"
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		r.Busy, r.Wait = true, min(retry.ParseRetryAfter(response.Header), maxWait)
	}
	if code/100 == 3 {
		r.reason += "; a redirect is not followed, so set the endpoint to where it leads"
	}
	return r
}

// quote makes a collector's words fit for a log line.
func (e *Exporter) quote(said string) string {
	words := strings.FieldsFunc(e.content.redactor.Text(strings.ToValidUTF8(said, " ")), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if len(words) == 0 {
		return ""
	}
	return " (" + textutil.Head(strings.Join(words, " "), 200) + ")"
}
