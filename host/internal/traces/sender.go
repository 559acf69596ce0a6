package traces

import (
	"context"
	"log/slog"
	"sync"

	"github.com/mono-agent/mono-agent/store"
)

// Sender exports runs as they end. With no exporter it has no goroutine, and reads and writes nothing.
type Sender struct {
	Ledger *store.Ledger
	Log    *slog.Logger
	// Go starts work that the host waits for before it closes the ledger.
	Go func(func())
	// Exporters returns those of the config in force.
	Exporters func() []*Exporter

	mu     sync.Mutex
	host   context.Context
	queues map[string]*queue
	// early holds the runs that ended before Start.
	early []string
}

// Ended does not block.
func (s *Sender) Ended(runID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host == nil {
		s.early = append(s.early, runID)
	}
	for _, q := range s.queues {
		q.add(runID)
	}
}

// Start sends until host ends.
func (s *Sender) Start(host context.Context) {
	s.mu.Lock()
	s.host = host
	s.mu.Unlock()
	s.Reload()
}

// Reload follows the config. An exporter with the same endpoint and project as before keeps its backlog.
func (s *Sender) Reload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host == nil {
		return
	}
	queues := map[string]*queue{}
	for _, e := range s.Exporters() {
		key := e.noteKey()
		if queues[key] != nil {
			continue
		}
		if kept := s.queues[key]; kept != nil {
			kept.exporter.Swap(e).Close()
			signal(kept.changed)
			queues[key] = kept
		} else {
			queues[key] = s.open(s.host, e)
		}
	}
	for key, q := range s.queues {
		if queues[key] == nil {
			q.remove()
		}
	}
	s.queues, s.early = queues, nil
}

func (s *Sender) open(host context.Context, e *Exporter) *queue {
	ctx, remove := context.WithCancel(context.WithoutCancel(host))
	q := &queue{ledger: s.Ledger, log: s.Log.With("endpoint", e.Endpoint), wake: make(chan struct{}, 1), changed: make(chan struct{}, 1), remove: remove}
	q.exporter.Store(e)
	q.add(s.early...)
	q.log.Info("sending traces", "project", e.Project, "content", e.SendsContent())
	s.Go(func() { q.run(ctx, host) })
	return q
}
