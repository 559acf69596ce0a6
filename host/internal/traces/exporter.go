// Package traces sends ended runs to OTLP/HTTP collectors as OpenInference spans. Spans derive from the ledger alone.
package traces

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/policy/envproxy"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

const (
	defaultTimeout = 10 * time.Second
	// requestBytes is where a request is cut. It may be longer by one span.
	requestBytes = 1 << 20
)

// Exporter sends to one collector.
type Exporter struct {
	// Endpoint is fit to show: it holds no credential.
	Endpoint, Project string
	// Fault is a mistake in the headers. Every send fails with it.
	Fault error

	address  string
	header   http.Header
	resource attributes
	content  content
	client   *http.Client
}

// Exporters returns those of a config, and teaches the redactor the secrets that their headers take from variables.
func Exporters(cfg *config.Config, redactor secret.Redactor) (all []*Exporter) {
	label := cmp.Or(cfg.Traceability.SourceLabel, cfg.DisplayName())
	for _, settings := range cfg.Observability.Exporters {
		e := &Exporter{
			Project: cmp.Or(settings.ProjectName, label), address: withPath(settings.Endpoint),
			content: content{settings.IncludeSensitiveData, settings.ContentPatternRedaction, redactor},
			client: &http.Client{
				Timeout: cmp.Or(time.Duration(settings.TimeoutMs)*time.Millisecond, defaultTimeout),
				// A redirect would take the headers and the spans to an address that the owner never saw.
				CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
				Transport: &http.Transport{
					Proxy:           func(request *http.Request) (*url.URL, error) { return envproxy.For(cfg.Getenv, request.URL) },
					IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: maxResponseBytes,
				},
			},
		}
		e.Endpoint, _ = secret.SplitURL(e.address)
		e.header, e.Fault = expandHeaders(settings.Headers, cfg.Getenv, redactor)
		e.resource = attributes{"openinference.project.name": e.Project, "service.name": label}
		all = append(all, e)
	}
	return all
}

// withPath completes the address of a collector's front page, as OpenTelemetry's own exporters do.
func withPath(endpoint string) string {
	address, err := url.Parse(endpoint)
	if err != nil || (address.Path != "" && address.Path != "/") {
		return endpoint
	}
	address.Path = "/v1/traces"
	return address.String()
}

func expandHeaders(templates map[string]string, getenv func(string) string, redactor secret.Redactor) (header http.Header, err error) {
	header = http.Header{}
	for name, template := range templates {
		value := os.Expand(template, func(variable string) string {
			if variable == "$" {
				return "$"
			}
			value := getenv(variable)
			if value == "" {
				err = fmt.Errorf("the header %s needs the variable %s; set it in .env", name, variable)
			} else if secret.IsName(name) || secret.IsName(variable) {
				redactor.Learn(value)
			}
			return value
		})
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			err = fmt.Errorf("the header %q has a character that HTTP does not allow; correct it in observability.exporters", name)
		}
		header.Set(name, value)
	}
	header.Set("Content-Type", "application/x-protobuf")
	return header, err
}

// SendsContent reports whether prompts, replies and tool data go out.
func (e *Exporter) SendsContent() bool { return e.content.included }

// String says what goes where.
func (e *Exporter) String() string {
	with := "without"
	if e.SendsContent() {
		with = "with"
	}
	return fmt.Sprintf("%s, project %q, %s content", e.Endpoint, e.Project, with)
}

// Close releases the exporter's connections.
func (e *Exporter) Close() { e.client.CloseIdleConnections() }

// Probe sends a request with no spans.
func (e *Exporter) Probe(ctx context.Context) error { return e.post(ctx, nil) }

// Count returns how many spans Export would send.
func (e *Exporter) Count(ledger *store.Reader, runIDs ...string) (int, error) {
	return e.encode(ledger, runIDs, func(message) error { return nil })
}

// Export sends runs that have ended, and returns the number of spans. It is safe to repeat.
func (e *Exporter) Export(ctx context.Context, ledger *store.Reader, runIDs ...string) (int, error) {
	return e.encode(ledger, runIDs, func(spans message) error { return e.post(ctx, spans) })
}

func (e *Exporter) encode(ledger *store.Reader, runIDs []string, send func(message) error) (count int, _ error) {
	var batch message
	for _, id := range runIDs {
		spans, err := e.spansOf(ledger, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return 0, fmt.Errorf("read run %s: %w", id, err)
		}
		for _, one := range spans {
			if len(batch) >= requestBytes {
				if err := send(batch); err != nil {
					return 0, err
				}
				batch = nil
			}
			batch, count = append(batch, one.encode()...), count+1
		}
	}
	if count == 0 {
		return 0, nil
	}
	return count, send(batch)
}
