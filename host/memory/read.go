package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory/internal/graph"
	"github.com/mono-agent/mono-agent/host/memory/internal/search"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxQueryBytes = 4 << 10
	maxHits       = 100

	recallHits, recallBytes = 5, 8 << 10
	// hitOverhead is room for the date and origin that are shown with a hit.
	hitOverhead = 64

	// The best few hits each bring in a few entries from the graph, at a share of their own score.
	hopSeeds, hopEntries, hopShare = 3, 3, 0.6
)

// Search returns up to limit entries that fit a query and that the reader may see. In bujo, entries about the same
// entities come too.
func (m *Memory) Search(ctx context.Context, query string, limit int, reader event.Audience) (Result, error) {
	switch {
	case strings.TrimSpace(query) == "":
		return Result{}, errors.New("the query is empty; give a few words to look for")
	case len(query) > maxQueryBytes:
		return Result{}, fmt.Errorf("a query holds at most %d bytes; use a few words", maxQueryBytes)
	case limit < 1 || limit > maxHits:
		return Result{}, fmt.Errorf("the limit must be from 1 to %d", maxHits)
	}
	result, err := m.find(ctx, query, limit, reader, false)
	if err == nil && m.settings.Mode == "bujo" && len(result.Hits) > 0 {
		err = m.withIndex(ctx, nil, func(index *search.Index) error {
			result.Hits = m.hop(index, result.Hits, reader)
			return nil
		})
	}
	result.Hits = result.Hits[:min(limit, len(result.Hits))]
	return result, err
}

// Recall returns what is worth showing to a model that did not ask: at most five entries, within 8 KiB and
// memory.maxBytes, and none if nothing fits the message well.
func (m *Memory) Recall(ctx context.Context, message string, reader event.Audience) (Result, error) {
	if strings.TrimSpace(message) == "" {
		return Result{}, nil
	}
	result, err := m.find(ctx, textutil.Head(message, maxQueryBytes), 2*recallHits, reader, true)
	room, kept := min(recallBytes, m.settings.MaxBytes), []Hit{}
	for _, hit := range result.Hits {
		if size := len(hit.Text) + hitOverhead; size <= room && len(kept) < recallHits {
			room, kept = room-size, append(kept, hit)
		}
	}
	result.Hits = kept
	return result, err
}

func (m *Memory) find(ctx context.Context, query string, limit int, reader event.Audience, onlyConfident bool) (Result, error) {
	query = m.options.Redact(query)
	if m.remote != nil {
		return m.findRemote(ctx, query, limit, reader, onlyConfident)
	}
	var found search.Result
	err := m.besideIndex(ctx, nil, func(index *search.Index) (err error) {
		found, err = index.Search(ctx, search.Query{
			Text: query, Limit: limit, Now: m.options.Now(), Audiences: []string{string(reader)}, All: reader.CanRead(event.OwnerAudience),
		})
		return err
	})
	result := Result{Hits: []Hit{}, Degraded: m.options.Redact(found.Degraded)}
	for _, hit := range found.Hits {
		copied := slices.ContainsFunc(result.Hits, func(h Hit) bool { return h.ID == hit.ID && h.Text == hit.Text })
		if e := toEntry(hit.Doc); !copied && reader.CanRead(e.Origin.GetAudience()) && (hit.Confident || !onlyConfident) {
			result.Hits = append(result.Hits, Hit{e, hit.Score})
		}
	}
	return result, err
}

func (m *Memory) hop(index *search.Index, hits []Hit, reader event.Audience) []Hit {
	g, err := m.loadGraph()
	if err != nil {
		m.options.Log.Warn("memory searched without its graph", "error", err)
		return hits
	}
	seen := map[string]Entry{}
	visible := func(id string) bool {
		e, known := seen[id]
		if !known {
			e, _ = get(index, id) // a record may outlive its entry
			seen[id] = e
		}
		return e.ID != "" && e.live() && reader.CanRead(e.Origin.GetAudience())
	}
	for _, seed := range slices.Clone(hits[:min(hopSeeds, len(hits))]) {
		for _, id := range g.Hop(seed.ID, hopEntries, visible) {
			if !slices.ContainsFunc(hits, func(h Hit) bool { return h.ID == id }) {
				hits = append(hits, Hit{seen[id], seed.Score * hopShare})
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits
}

func (m *Memory) loadGraph() (*graph.Graph, error) {
	if stamp := m.stamp(graphFile); m.graph == nil || stamp != m.graphStamp {
		file, err := m.load(graphFile)
		if err != nil {
			return nil, err
		}
		m.graph, m.graphStamp = graph.Parse(file.Lines), stamp
	}
	return m.graph, nil
}

// Recent returns the newest entries that can be recalled, as the owner sees them.
func (m *Memory) Recent(ctx context.Context, limit int) ([]Entry, error) {
	if m.remote != nil {
		entries, _, err := m.recentRemote(ctx, max(1, limit))
		return entries, err
	}
	return m.list(ctx, search.Filter{LiveOnly: true, Limit: max(1, limit)})
}

// Top returns the most salient entries that can be recalled, as the owner sees them.
func (m *Memory) Top(ctx context.Context, limit int) ([]Entry, error) {
	if err := m.localOnly("top"); err != nil {
		return nil, err
	}
	return m.list(ctx, search.Filter{LiveOnly: true, BySalience: true, Limit: max(1, limit)})
}

func (m *Memory) list(ctx context.Context, filter search.Filter) (entries []Entry, err error) {
	err = m.withIndex(ctx, nil, func(index *search.Index) (err error) {
		entries, err = listed(index, filter)
		return err
	})
	return entries, err
}

func listed(index *search.Index, filter search.Filter) ([]Entry, error) {
	docs, err := index.List(filter)
	entries := make([]Entry, len(docs))
	for i, doc := range docs {
		entries[i] = toEntry(doc)
	}
	return entries, err
}

// Day reads the entries of one day's files, superseded ones included, and what is malformed in them.
func (m *Memory) Day(date time.Time) ([]Entry, []Problem, error) {
	if err := m.localOnly("showing a day"); err != nil {
		return nil, nil, err
	}
	names, err := m.entryFiles()
	entries, problems := []Entry{}, []Problem{}
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), date.Format(time.DateOnly)) {
			found, malformed := m.readEntries(name)
			for _, e := range found {
				entries = append(entries, e.Entry)
			}
			problems = append(problems, malformed...)
		}
	}
	return entries, problems, err
}
