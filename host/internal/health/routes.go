package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/policy/envproxy"
	"github.com/mono-agent/mono-agent/host/internal/provider/localnetwork"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// maxConsecutiveFailures applies where one failed call is no evidence: a rejected request, or a route that is not the primary.
	maxConsecutiveFailures = 3
	// secondaryRouteTTL expires the failure of a route that may never be called again. The primary's does not expire.
	secondaryRouteTTL = 24 * time.Hour
	probeTimeout      = 300 * time.Millisecond
	maxCauseBytes     = 600
)

// routeFailure describes the attempts on a route since its last success.
type routeFailure struct {
	AttemptCount int             `json:"attemptCount"`
	Kind         model.ErrorKind `json:"kind"`
	Error        string          `json:"error"`
	At           time.Time       `json:"at"`
	IsFailing    bool            `json:"isFailing"`
	// IsUnreachable is set when a probe could not connect, so a later connection shows recovery.
	IsUnreachable bool `json:"isUnreachable"`
	// Fingerprint discards the record when the route's URL or key changes.
	Fingerprint string `json:"fingerprint"`
}

func computeFingerprint(cfg *config.Config, ref string) string {
	route, _ := cfg.Route(ref) // an unknown route has the fingerprint of empty values
	return computeDigest(route.Ref, route.BaseURL, route.APIKey)
}

// recordRouteFailure ignores a route that only a request named, so that no caller can make the agent degraded with a wrong model name.
func (m *Monitor) recordRouteFailure(failed event.ModelFailed) {
	cfg, kind := m.Config(), model.ErrorKind(failed.Kind)
	if kind == model.Overflow || !slices.Contains(cfg.NamedRoutes(), failed.Route) {
		return
	}
	fingerprint := computeFingerprint(cfg, failed.Route)
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.state.Routes[failed.Route]
	if record.Fingerprint != fingerprint {
		record = routeFailure{Fingerprint: fingerprint}
	}
	record.AttemptCount++
	record.Kind, record.Error, record.At = kind, textutil.Head(failed.Error, maxCauseBytes), m.Now().UTC()
	if kind == model.Rejected { // the text can quote the request, which may be another audience's
		record.Error = failed.Route + " rejected the last requests"
	}
	isConclusive := failed.Route == cfg.Runtime.Model && kind != model.Rejected
	if willRetry := failed.Next == failed.Route; !willRetry && (isConclusive || record.AttemptCount >= maxConsecutiveFailures) {
		record.IsFailing = true
	}
	m.state.Routes[failed.Route] = record
	m.isDirty = true
}

// recordRouteSuccess clears ref. A success of the primary also clears the fallbacks, since no further call would.
func (m *Monitor) recordRouteSuccess(ref string) {
	if !m.hasRouteFailures() {
		return
	}
	runtime := m.Config().Runtime
	m.deleteRouteFailures(func(other string, _ routeFailure) bool {
		isFallback := slices.ContainsFunc(runtime.Fallbacks, func(fallback config.Fallback) bool { return fallback.Model == other })
		return other == ref || ref == runtime.Model && isFallback
	})
}

func (m *Monitor) hasRouteFailures() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.state.Routes) > 0
}

// deleteRouteFailures returns a copy of the remaining records.
func (m *Monitor) deleteRouteFailures(shouldDelete func(ref string, record routeFailure) bool) map[string]routeFailure {
	m.mu.Lock()
	defer m.mu.Unlock()
	count := len(m.state.Routes)
	maps.DeleteFunc(m.state.Routes, shouldDelete)
	m.isDirty = m.isDirty || len(m.state.Routes) != count
	return maps.Clone(m.state.Routes)
}

func (m *Monitor) checkRoutes(cfg *config.Config, probeErr error) (problems []problem) {
	primary := cfg.Runtime.Model
	records := m.deleteRouteFailures(func(ref string, record routeFailure) bool {
		isExpired := ref != primary && m.Now().Sub(record.At) > secondaryRouteTTL
		return isExpired || !slices.Contains(cfg.NamedRoutes(), ref) || record.Fingerprint != computeFingerprint(cfg, ref)
	})
	if err := m.CheckPrimary(); err != nil {
		records[primary] = routeFailure{IsFailing: true, Kind: model.Unauthorized, Error: err.Error()}
	} else if probeErr != nil && !records[primary].IsFailing {
		records[primary] = routeFailure{IsFailing: true, Error: fmt.Sprintf("the server of %s accepts no connection (%v)", primary, probeErr)}
	}
	for _, ref := range slices.Sorted(maps.Keys(records)) {
		if record := records[ref]; record.IsFailing {
			fix := describeRouteFix(record.Kind)
			if hint := localnetwork.GetHint(probeErr); hint != "" && ref == primary {
				fix = hint + "."
			}
			problems = append(problems, problem{
				key:  client.ProblemRoute + "/" + ref,
				Kind: client.ProblemRoute, Summary: "model failing", Cause: record.Error, Fix: fix,
			})
		}
	}
	return problems
}

func describeRouteFix(kind model.ErrorKind) string {
	switch kind {
	case model.Unauthorized:
		return "Correct the route's credential or settings, then run `mono-agent validate`."
	case model.QuotaSpent, model.RateLimited:
		return "Check the account's credit and limits, or add a route to runtime.fallbacks."
	case model.NotFound:
		return "Install the model, or choose another with `mono-agent configure model`."
	case model.Rejected:
		return "Read the provider's errors with `mono-agent runs list` and `runs show`."
	}
	return "Start the model server or check the network, or choose another model with `mono-agent configure model`."
}

// probePrimary opens and closes a TCP connection to the primary route's server, if that is local and not behind a proxy.
// It returns the connection error; a timeout is inconclusive and gives nil.
func (m *Monitor) probePrimary(ctx context.Context) error {
	cfg := m.Config()
	address := findLocalAddress(cfg)
	if address == "" {
		return nil
	}
	dialer := net.Dialer{Timeout: probeTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		conn.Close()
		m.deleteRouteFailures(func(ref string, record routeFailure) bool { return ref == cfg.Runtime.Model && record.IsUnreachable })
		return nil
	}
	if netErr, ok := errors.AsType[net.Error](err); ctx.Err() != nil || ok && netErr.Timeout() {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if record, exists := m.state.Routes[cfg.Runtime.Model]; exists && !record.IsUnreachable {
		record.IsUnreachable = true
		m.state.Routes[cfg.Runtime.Model] = record
		m.isDirty = true
	}
	return err
}

// findLocalAddress returns the primary route's host:port, or "" if it must not be probed.
func findLocalAddress(cfg *config.Config) string {
	route, err := cfg.Route(cfg.Runtime.Model)
	if err != nil || !route.Local {
		return ""
	}
	base, err := url.Parse(route.BaseURL)
	if err != nil || base.Host == "" {
		return ""
	}
	if proxy, err := envproxy.For(cfg.Getenv, base); err != nil || proxy != nil {
		return ""
	}
	return net.JoinHostPort(base.Hostname(), cmp.Or(base.Port(), base.Scheme))
}
