package memory

import (
	"context"
	"fmt"
	"path"

	"github.com/mono-agent/mono-agent/host/memory/internal/search"
)

// Report is what a reading of every file finds.
type Report struct {
	Snapshot
	Folder     string         `json:"folder"`
	ByType     map[string]int `json:"byType"`
	Private    int            `json:"private"`
	Untrusted  int            `json:"untrusted"`
	Duplicates int            `json:"duplicates"`
	Entities   int            `json:"entities"`
	Problems   []Problem      `json:"problems"`
}

// Audit reads every file and checks the whole index, which it makes again if it is damaged. It calls no service.
func (m *Memory) Audit(ctx context.Context, progress Progress) (Report, error) {
	r := Report{Folder: m.root, ByType: map[string]int{}, Problems: []Problem{}}
	var err error
	if m.remote == nil && m.exists(".") {
		err = m.withIndex(ctx, progress, func(index *search.Index) error {
			if err := index.Check(); err != nil {
				return err
			}
			return m.auditFiles(&r, progress)
		})
	}
	r.Snapshot = m.Snapshot()
	r.Counts.Malformed = len(r.Problems)
	r.note("malformed_entries", len(r.Problems) > 0)
	r.note("health_check_failed", err != nil)
	return r, err
}

// Stats is Audit, but asks Supermemory for its count of documents.
func (m *Memory) Stats(ctx context.Context, progress Progress) (Report, error) {
	r, err := m.Audit(ctx, progress)
	if m.remote != nil && err == nil {
		_, r.Counts.Entries, err = m.recentRemote(ctx, 1)
		r.Counts.Live = r.Counts.Entries
	}
	return r, err
}

func (m *Memory) auditFiles(r *Report, progress Progress) error {
	names, err := m.allEntryFiles()
	var live []Entry
	first := map[string]placed{}
	for i, name := range names {
		entries, problems := m.readEntries(name)
		r.Problems = append(r.Problems, problems...)
		for _, e := range entries {
			if other, taken := first[e.ID]; taken {
				r.Problems = append(r.Problems, Problem{name, e.last + 1, fmt.Sprintf("the entry at %s:%d has the same id; delete one, or change its id", other.File, other.last+1)})
			}
			if first[e.ID] = e; e.live() && path.Dir(name) != auditDir {
				live = append(live, e.Entry)
			}
		}
		progress.of("Checking files")(i+1, len(names))
	}
	count := map[bool]int{true: 1}
	for _, e := range live {
		r.ByType[e.Type]++
		r.Private, r.Untrusted = r.Private+count[!e.Origin.IsShared()], r.Untrusted+count[e.Origin.Untrusted]
	}
	r.Duplicates = duplicates(live)
	if g, unreadable := m.loadGraph(); unreadable != nil {
		r.Problems = append(r.Problems, Problem{File: graphFile, Message: unreadable.Error()})
	} else {
		r.Entities = len(g.Entities)
		for _, line := range g.Malformed {
			r.Problems = append(r.Problems, Problem{graphFile, line, "this is not a whole entity, relation or association in JSON"})
		}
	}
	return err
}
