package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	backendTimeout = 15 * time.Second
	// maxKeptHits leaves enough for the domain filters to choose from.
	maxKeptHits  = 30
	snippetBytes = 600
)

// searcher is the WebSearch tool.
type searcher struct {
	tool.Tool
	Options
	backends []*backend
	cache    cache

	mu   sync.Mutex
	used map[string]int // Queries sent, by run.
}

func newSearcher(s system, options Options) *searcher {
	return &searcher{Options: options, backends: services{options, s}.backends(), used: map[string]int{}}
}

// EndRun forgets the run's count.
func (s *searcher) EndRun(runID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.used, runID)
}

// spend takes one of a run's queries, if it has any left.
func (s *searcher) spend(runID string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used[runID] >= s.Config.Search.MaxRequestsPerRun {
		return false
	}
	s.used[runID]++
	return true
}

// inquiry is the state of one call.
type inquiry struct {
	*searcher
	// working loses each backend that fails, so that the next query does not wait for it again.
	working []*backend
	lists   [][]hit
	sources []string
	notes   []string
}

func (s *searcher) run(ctx context.Context, args searchArguments) (tool.Result, error) {
	p, err := args.plan()
	if err != nil {
		return tool.Result{}, err
	}
	in := inquiry{searcher: s, working: s.backends}
	for _, q := range p.queries {
		in.pursue(ctx, tool.CallOf(ctx).RunID, q)
		if err := ctx.Err(); err != nil {
			return tool.Result{}, err
		}
	}
	if len(in.lists) == 0 {
		return tool.Result{}, errors.New("nothing was searched.\n" + strings.Join(in.notes, "\n"))
	}
	return tool.Result{Text: in.report(p)}, nil
}

// pursue answers one query from the cache, or from the first backend that works.
func (in *inquiry) pursue(ctx context.Context, runID string, q query) {
	if a, ok := in.cache.get(q, time.Now()); ok {
		in.take(a, " (cached)")
		return
	}
	if len(in.working) > 0 && !in.spend(runID) {
		in.note(fmt.Sprintf("This run has sent its %d queries (tools.web.search.maxRequestsPerRun). Use the results so far, or WebFetch.", in.Config.Search.MaxRequestsPerRun))
		in.working = nil
	}
	for ; len(in.working) > 0 && ctx.Err() == nil; in.working = in.working[1:] {
		b := in.working[0]
		hits, err := in.ask(ctx, b, q)
		if err == nil {
			a := answer{q, b, hits, time.Now()}
			in.cache.put(a)
			in.take(a, "")
			return
		}
		in.note(b.name + " failed: " + textutil.TruncateLine(in.presentable(err.Error()), snippetBytes))
		if b.failureHint != "" {
			in.note(b.failureHint)
		}
	}
	in.note(fmt.Sprintf("No answer for %q.", in.Redact(q.text)))
}

func (s *searcher) ask(ctx context.Context, b *backend, q query) ([]hit, error) {
	ctx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	found, err := b.search(ctx, q)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("it did not answer within %.0f seconds", backendTimeout.Seconds())
	}
	var hits []hit
	for _, h := range found {
		if host, _ := identify(h.URL); host != "" && len(h.URL) <= maxLinkBytes && len(hits) < maxKeptHits {
			hits = append(hits, hit{
				Title:   textutil.TruncateLine(s.presentable(h.Title), titleBytes),
				URL:     textutil.TruncateLine(s.presentable(h.URL), maxLinkBytes),
				Content: textutil.TruncateLine(s.presentable(h.Content), snippetBytes),
			})
		}
	}
	return hits, err
}

func (in *inquiry) take(a answer, remark string) {
	in.lists = append(in.lists, a.hits)
	if source := a.backend.name + remark; !slices.Contains(in.sources, source) {
		in.sources = append(in.sources, source)
	}
	if a.backend.ignoresLanguage && a.query.language != "" {
		in.note(a.backend.name + " ignores language.")
	}
	if a.backend.ignoresTimeRange && a.query.timeRange != "" {
		in.note(a.backend.name + " ignores time_range.")
	}
}

func (in *inquiry) note(text string) {
	if !slices.Contains(in.notes, text) {
		in.notes = append(in.notes, text)
	}
}

func (in *inquiry) report(p plan) string {
	hits, filtered := p.merge(in.lists)
	from := strings.Join(in.sources, " and ")
	text := "No results from " + from + "."
	if len(hits) > 0 {
		var entries []string
		for i, h := range hits {
			entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d. %s\n%s\n%s", i+1, h.Title, h.URL, h.Content)))
		}
		text = "Results from " + from + ":\n" + untrusted(strings.Join(entries, "\n\n"))
	}
	if filtered > 0 && len(hits) < p.limit {
		in.note(fmt.Sprintf("The domain filters removed %d.", filtered))
	}
	for _, note := range in.notes {
		text += "\n[" + note + "]"
	}
	return text
}
