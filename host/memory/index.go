package memory

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/memory/internal/search"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// indexDir is apart from any other program's files in .index.
	indexDir        = ".index/mono-agent"
	generationsFile = indexDir + "/generations.json"
)

// generations names the index in use, the one that Rollback returns to, and the one that Rebuild is filling.
type generations struct {
	Current  string `json:"current"`
	Previous string `json:"previous,omitempty"`
	Next     string `json:"next,omitempty"`
}

func (m *Memory) generations() (g generations) {
	if readJSON(m.path(generationsFile), &g) != nil || g.Current == "" {
		return generations{Current: "first.db"}
	}
	return g
}

func newGeneration() string { return strings.ToLower(rand.Text()[:12]) + ".db" }

func indexFile(generation string) string { return indexDir + "/" + path.Base(generation) }

// setGenerations also deletes every index that g does not name.
func (m *Memory) setGenerations(g generations) error {
	if err := m.writeFile(m.path(generationsFile), asJSON(g)); err != nil {
		return err
	}
	names, err := m.names(indexDir, "")
	for _, name := range names {
		// SQLite's own files are named after the database, with a dash.
		if generation, _, _ := strings.Cut(path.Base(name), "-"); name != generationsFile && generation != g.Current && generation != g.Previous && generation != g.Next {
			err = errors.Join(err, removeFile(m.path(name)))
		}
	}
	return err
}

func (m *Memory) openGeneration(name string) (*search.Index, error) {
	return search.Open(m.path(indexFile(name)), search.Options{Embedder: m.embedder})
}

func (m *Memory) closeIndex() error {
	index := m.index
	if m.index, m.indexName = nil, ""; index == nil {
		return nil
	}
	return index.Close()
}

// discardIndex gives the new index a new name, so that no process still holding the old one can touch it.
func (m *Memory) discardIndex() error {
	_ = m.closeIndex() // it is being thrown away
	g := m.generations()
	g.Current = newGeneration()
	return m.setGenerations(g)
}

// withIndex runs work under the lock, on an index that matches the files. A damaged one is made again.
func (m *Memory) withIndex(ctx context.Context, progress Progress, work func(*search.Index) error) error {
	return m.locked(ctx, func() error { return m.onIndex(ctx, progress, work) })
}

// onIndex is withIndex for a caller that has the lock.
func (m *Memory) onIndex(ctx context.Context, progress Progress, work func(*search.Index) error) error {
	attempt := func() error {
		if err := m.syncCurrent(ctx, progress); err != nil {
			return err
		}
		return work(m.index)
	}
	err := attempt()
	if !errors.Is(err, search.ErrDamaged) {
		return err
	}
	m.options.Log.Warn("the memory index was damaged, and is being made again from the files")
	if err := m.discardIndex(); err != nil {
		return err
	}
	return attempt()
}

// besideIndex is withIndex for work that calls a service, and so must not hold the lock.
func (m *Memory) besideIndex(ctx context.Context, progress Progress, work func(*search.Index) error) error {
	var index *search.Index
	var failed error
	for range 2 {
		used := index
		err := m.withIndex(ctx, progress, func(current *search.Index) error {
			if index = current; index == used && errors.Is(failed, search.ErrDamaged) {
				return failed
			}
			return nil
		})
		if err != nil {
			return err
		}
		// Work is tried again only on another index: this one may have been replaced, and closed, under it.
		if index == used {
			break
		}
		if failed = work(index); failed == nil {
			break
		}
	}
	return failed
}

func (m *Memory) syncCurrent(ctx context.Context, progress Progress) (err error) {
	if name := m.generations().Current; name != m.indexName {
		_ = m.closeIndex() // it is no longer the index
		if m.index, err = m.openGeneration(name); err != nil {
			return err
		}
		m.indexName = name
		m.nudge()
	}
	return m.sync(ctx, m.index, progress)
}

// survey compares the files with an index. The stamp that an index holds ends with the file's count of problems.
func (m *Memory) survey(indexed map[string]string) (changed, gone []string, malformed int, err error) {
	names, err := m.entryFiles()
	if err != nil {
		return nil, nil, 0, err
	}
	for _, name := range names {
		if stamp, problems, _ := strings.Cut(indexed[name], "#"); stamp == m.stamp(name) {
			count, _ := strconv.Atoi(problems)
			malformed += count
		} else {
			changed = append(changed, name)
		}
		delete(indexed, name)
	}
	for name := range indexed {
		gone = append(gone, name)
	}
	return changed, gone, malformed, nil
}

// sync reads again only the files that have changed.
func (m *Memory) sync(ctx context.Context, index *search.Index, progress Progress) error {
	indexed, err := index.Files()
	if err != nil {
		return err
	}
	changed, gone, _, err := m.survey(indexed)
	if err != nil {
		return err
	}
	for i, name := range changed {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Taken before the read, so that an edit during it is seen next time.
		stamp := m.stamp(name)
		entries, problems := m.readEntries(name)
		if len(problems) > 0 {
			m.options.Log.Warn("memory left something that it cannot read as it is", "first", problems[0].String(), "count", len(problems))
		}
		docs := make([]search.Doc, len(entries))
		for at, e := range entries {
			docs[at] = toDoc(e.Entry, at)
		}
		if err := index.ReplaceFile(name, fmt.Sprintf("%s#%d", stamp, len(problems)), docs); err != nil {
			return err
		}
		m.nudge()
		progress.of("Reading files")(i+1, len(changed))
	}
	// Last, so that the entries of a renamed file keep their vectors.
	for _, name := range gone {
		if err := index.RemoveFile(name); err != nil {
			return err
		}
	}
	return nil
}

// purgeIndex leaves no byte of a forgotten entry in any index.
func (m *Memory) purgeIndex(ctx context.Context) error {
	m.graph = nil
	if err := m.setGenerations(generations{Current: m.generations().Current}); err != nil {
		return err
	}
	return m.onIndex(ctx, nil, (*search.Index).Purge)
}

// payload is the part of an entry that a Doc has no field for.
type payload struct {
	Type       string `json:"t"`
	Status     string `json:"s"`
	Due        string `json:"d,omitempty"`
	Supersedes string `json:"r,omitempty"`
	Origin     Origin `json:"o,omitzero"`
}

func toDoc(e Entry, position int) search.Doc {
	return search.Doc{
		ID: e.ID, Text: e.Text, Created: e.Created, Position: position, Audience: e.Origin.getIndexAudience(), Live: e.live(), Salience: e.Salience,
		Payload: asJSON(payload{e.Type, e.Status, e.Due, e.Supersedes, e.Origin}),
	}
}

func toEntry(doc search.Doc) Entry {
	var p payload
	if json.Unmarshal(doc.Payload, &p) != nil {
		p.Origin = Origin{Private: true, Untrusted: true}
	}
	return Entry{
		ID: doc.ID, Text: doc.Text, Type: p.Type, Status: p.Status, Created: doc.Created, Salience: doc.Salience,
		Due: p.Due, Supersedes: p.Supersedes, Origin: p.Origin, File: doc.File,
	}
}

func get(index *search.Index, id string) (Entry, error) {
	doc, found, err := index.Get(id)
	if err == nil && !found {
		err = noEntry(id)
	}
	return toEntry(doc), err
}

func noEntry(id string) error {
	return fmt.Errorf("the memory %q was %w; `mono-agent memory search` shows ids", textutil.Truncate(id, 80), ErrNotFound)
}

// ready is the work of a caller that only wants the index up to date.
func ready(*search.Index) error { return nil }
