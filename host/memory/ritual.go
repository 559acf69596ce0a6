package memory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/memory/internal/graph"
	"github.com/mono-agent/mono-agent/host/memory/internal/search"
)

const (
	overviewRows = 50
	// receiptAge is far beyond the day within which a run can be resumed.
	receiptAge = 7 * 24 * time.Hour
)

// consolidate writes index.md. It calls no model and changes no entry.
func (m *Memory) consolidate(ctx context.Context) error {
	return m.withIndex(ctx, nil, func(index *search.Index) error {
		entries, err := listed(index, search.Filter{LiveOnly: true, BySalience: true})
		if err != nil {
			return err
		}
		g, err := m.loadGraph()
		if err != nil {
			return fmt.Errorf("%s: %w", m.path(graphFile), err)
		}
		m.options.Log.Info("memory was consolidated", "entries", len(entries), "duplicates", duplicates(entries))
		// Anyone who can read the file reads all of it, so it holds only what is shared.
		text := m.overview(slices.DeleteFunc(entries, func(e Entry) bool { return !e.Origin.IsShared() }), g)
		if old, _ := os.ReadFile(m.path(overviewFile)); !bytes.Equal(old, text) {
			err = m.writeFile(m.path(overviewFile), text)
		}
		if err != nil || m.exists("future-log.md") {
			return err
		}
		return m.writeFile(m.path("future-log.md"), []byte("# Future log\n"))
	})
}

// duplicates counts the entries that repeat another for the same people.
func duplicates(entries []Entry) int {
	distinct := map[[2]string]bool{}
	for _, e := range entries {
		distinct[[2]string{e.Origin.getIndexAudience(), folded(e.Text)}] = true
	}
	return len(entries) - len(distinct)
}

func (m *Memory) overview(shared []Entry, g *graph.Graph) []byte {
	var text bytes.Buffer
	fmt.Fprintf(&text, "# Index\n\nConsolidation writes this file from daily/, so edits here are lost. Private entries are left out.\n\n")
	fmt.Fprintf(&text, "Entries: %d. Duplicates: %d.\n\n## Most salient\n\n", len(shared), duplicates(shared))
	mentions := map[string]int{}
	for i, e := range shared {
		if i < overviewRows {
			trust := map[bool]string{true: ", untrusted"}[e.Origin.Untrusted]
			fmt.Fprintf(&text, "- %s (%s%s, id %s)\n", escapeText(e.Text), m.day(e.Created), trust, escapeValue(e.ID))
		}
		for _, entity := range g.Mentions(e.ID) {
			mentions[entity]++
		}
	}
	text.WriteString("\n## Entities\n\n")
	entities := slices.SortedFunc(maps.Keys(mentions), func(a, b string) int { return cmp.Or(mentions[b]-mentions[a], cmp.Compare(a, b)) })
	for _, id := range entities[:min(overviewRows, len(entities))] {
		fmt.Fprintf(&text, "%s%d)\n", entityRow(cmp.Or(g.Entities[id].Name, id)), mentions[id])
	}
	return text.Bytes()
}

// entityRow is how an entity's line in index.md starts.
func entityRow(name string) string { return "- " + escapeText(oneLine(name)) + " (" }

// pruneReceipts runs once a day. The receipt of a turn that was resolved or forgotten stays for good.
func (m *Memory) pruneReceipts() error {
	if !m.prunedAt.Before(m.now().Add(-24 * time.Hour)) {
		return nil
	}
	m.prunedAt = m.now()
	names, err := m.names(receiptsDir, "")
	for _, name := range names {
		if info, failed := os.Stat(m.path(name)); failed == nil && info.Size() == int64(len(kept+"\n")) && m.now().Sub(info.ModTime()) > receiptAge {
			err = errors.Join(err, os.Remove(m.path(name)))
		}
	}
	return err
}
