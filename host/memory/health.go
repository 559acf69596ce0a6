package memory

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/memory/internal/search"
)

// Health holds no text, id, path or raw error.
type Health struct {
	SchemaVersion int    `json:"schemaVersion"`
	Backend       string `json:"backend"`
	Mode          string `json:"mode,omitempty"`
	// Status is healthy, in_progress, not_configured, degraded, unhealthy or unknown.
	Status    string    `json:"status"`
	CheckedAt time.Time `json:"checkedAt"`
	Issues    []string  `json:"issues"`
}

// Snapshot is health with its counts.
type Snapshot struct {
	Health
	Counts Counts `json:"counts"`
}

// Counts are the sizes of a memory.
type Counts struct {
	Files   int `json:"files"`
	Entries int `json:"entries"`
	// Live entries can be recalled, and Embedded is how many of them have a vector.
	Live      int `json:"live"`
	Embedded  int `json:"embedded"`
	Malformed int `json:"malformed"`
	// Pending and Dead are queued turns.
	Pending int `json:"pending"`
	Dead    int `json:"dead"`
	Backups int `json:"backups"`
}

// stalledAfter is how long a turn may be due and untried while the queue stands still.
const stalledAfter = time.Hour

// issues is the closed vocabulary, worst first.
var issues = []struct{ name, status, advice string }{
	{"health_check_failed", "unknown", "The memory folder cannot be read; `mono-agent memory audit` says why."},
	{"embedding_mismatch", "unhealthy", "The embedding model or its dimension has changed; run `mono-agent memory rebuild`."},
	{"index_damaged", "degraded", "The index is damaged. The next search makes it again, as does `mono-agent memory rebuild`."},
	{"malformed_entries", "degraded", "Some entries cannot be read; `mono-agent memory audit` gives their files and lines."},
	{"dead_letters", "degraded", "Some turns could not be captured; see `mono-agent memory inspect`, then retry or resolve them."},
	{"work_stalled", "degraded", "Turns have waited over an hour to be captured; check that the agent runs."},
	{"schedule_invalid", "degraded", "memory.consolidation.cron is not a schedule; correct it."},
	{"write_unfinished", "in_progress", "A write is under way or was interrupted; the next use of memory finishes it."},
	{"capture_pending", "in_progress", "Turns are waiting to be captured; see `mono-agent memory inspect`."},
	{"index_behind", "in_progress", "Files have changed; the next search reads them."},
	{"vectors_pending", "in_progress", "Some entries have no vector yet. If that lasts, check the embedding server."},
}

// NotConfigured is the health of an agent that has no memory.
func NotConfigured(now time.Time) Health {
	return Health{SchemaVersion: 1, Backend: "none", Status: "not_configured", CheckedAt: now.UTC(), Issues: []string{}}
}

// OK is true unless someone has to act.
func (h Health) OK() bool {
	return h.Status == "healthy" || h.Status == "in_progress" || h.Status == "not_configured"
}

// Advice has a sentence for each issue.
func (h Health) Advice() (advice []string) {
	for _, issue := range issues {
		if slices.Contains(h.Issues, issue.name) {
			advice = append(advice, issue.advice)
		}
	}
	return advice
}

func (h *Health) note(name string, applies bool) {
	found := h.Issues
	if applies {
		found = append(found, name)
	}
	h.Status, h.Issues = "healthy", []string{}
	for _, issue := range issues {
		if slices.Contains(found, issue.name) {
			if h.Issues = append(h.Issues, issue.name); len(h.Issues) == 1 {
				h.Status = issue.status
			}
		}
	}
}

// Health reads no entry, takes no lock, makes no file and calls no service.
func (m *Memory) Health() Health { return m.Snapshot().Health }

// Snapshot is as cheap as Health.
func (m *Memory) Snapshot() Snapshot {
	h := Snapshot{SchemaVersion: 1, Backend: m.settings.Backend, Mode: m.settings.Mode, CheckedAt: m.now()}
	backups, _ := os.ReadDir(m.backups)
	h.Counts.Backups = len(backups)
	_, err := m.ritualSchedule()
	h.note("schedule_invalid", err != nil)
	h.note("write_unfinished", m.exists(pendingFile))
	err = m.checkQueue(&h)
	if err == nil && m.remote == nil {
		err = m.checkIndex(&h)
	}
	h.note("index_damaged", errors.Is(err, search.ErrDamaged))
	h.note("health_check_failed", err != nil && !errors.Is(err, search.ErrDamaged))
	return h
}

func (m *Memory) checkQueue(h *Snapshot) error {
	items, err := m.items()
	// Every attempt and every retry replaces or removes a file in the queue's folder.
	info, _ := os.Stat(m.path(itemsDir))
	for _, it := range items {
		if it.dead() {
			h.Counts.Dead++
			continue
		}
		h.Counts.Pending++
		if info != nil && m.now().Sub(it.Next) > stalledAfter && m.now().Sub(info.ModTime()) > stalledAfter {
			h.note("work_stalled", true)
		}
	}
	h.note("dead_letters", h.Counts.Dead > 0)
	h.note("capture_pending", h.Counts.Pending > 0)
	return err
}

func (m *Memory) checkIndex(h *Snapshot) error {
	var indexed map[string]string
	if name := m.generations().Current; m.exists(indexFile(name)) {
		index, err := m.openGeneration(name)
		if err != nil {
			return err
		}
		defer index.Close()
		counts, err := index.Counts()
		if err == nil {
			indexed, err = index.Files()
		}
		if err != nil {
			return err
		}
		h.Counts.Files, h.Counts.Entries, h.Counts.Live, h.Counts.Embedded = counts.Files, counts.Entries, counts.Live, counts.Embedded
		h.note("embedding_mismatch", errors.Is(index.CheckModel(), search.ErrModelChanged))
		h.note("vectors_pending", m.embedder != nil && counts.Embedded < counts.Live)
	}
	changed, gone, malformed, err := m.survey(indexed)
	h.Counts.Malformed = malformed
	h.note("malformed_entries", malformed > 0)
	h.note("index_behind", len(changed)+len(gone) > 0)
	return err
}
