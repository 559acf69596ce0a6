package doctor

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/traces"
)

const collectorTimeout = 5 * time.Second

func (e examination) traces(ctx context.Context) []Section {
	exporters := traces.Exporters(e.cfg, e.redactor)
	if len(exporters) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, collectorTimeout)
	defer cancel()
	failures := make([]error, len(exporters))
	var probes sync.WaitGroup
	for i, exporter := range exporters {
		defer exporter.Close()
		if failures[i] = exporter.Fault; !e.offline {
			probes.Go(func() { failures[i] = exporter.Probe(ctx) })
		}
	}
	probes.Wait()
	section := newSection("observability", "Traces")
	for i, exporter := range exporters {
		switch {
		case failures[i] != nil:
			section.add(Waiting, "%s: %v", exporter, failures[i])
		case e.offline:
			section.add(OK, "%s: not tried", exporter)
		default:
			section.add(OK, "%s: the collector answers", exporter)
		}
		if address, err := url.Parse(exporter.Endpoint); exporter.SendsContent() && (err != nil || !netpolicy.IsLocal(address.Hostname())) {
			section.warn("prompts, replies and tool data leave this machine for %s; turn includeSensitiveData off to keep them here", exporter.Endpoint)
		}
	}
	return []Section{section}
}
