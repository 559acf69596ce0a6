// Package search finds the entries of memory that fit a question. docs/memory.md describes the ranking.
package search

import (
	"context"
	"time"

	"github.com/mono-agent/mono-agent/store/memindex"
)

// format goes up with any change to the stored features or vectors, the terms package's output included.
const format = 4

type (
	// Doc is one entry.
	Doc = memindex.Doc
	// Filter picks entries for List.
	Filter = memindex.Filter
	// Counts are the sizes of an index.
	Counts = memindex.Counts
)

// ErrDamaged can come from Open or any method, and means: Close, Remove, Open, and fill the index again.
var ErrDamaged = memindex.ErrDamaged

// Embedder turns text into vectors. *embed.Client is one.
type Embedder interface {
	// Model names the model and the length of its vectors.
	Model() (name string, dim int)
	Query(ctx context.Context, text string) ([]float32, error)
	Documents(ctx context.Context, texts []string) ([][]float32, error)
}

// Options configures an Index.
type Options struct {
	// Embedder is nil for search by text alone.
	Embedder Embedder
}

// Query is a question and who asks it.
type Query struct {
	Text string
	// Limit is the most hits to return, 10 if zero.
	Limit int
	// Now, with its time zone, gives "yesterday" its meaning. Zero is the present.
	Now time.Time
	// Audiences are searched as well as the shared entries. All searches every entry.
	Audiences []string
	All       bool
}

// Hit is an entry that was found.
type Hit struct {
	Doc
	// Score is from 0 to 1, and falls down the list.
	Score float64
	// Confident says that the entry is worth showing to a model that did not ask for it.
	Confident bool
}

// Result is the answer to a Query.
type Result struct {
	Hits []Hit
	// Degraded says why vectors were not used, or not for every entry.
	Degraded string
}

// Index is a searchable copy of memory's entries. It is safe for concurrent use, also by several processes.
type Index struct {
	db       *memindex.DB
	embedder Embedder
	cache    cache
}

// Open opens or creates an index, and loads nothing.
func Open(path string, options Options) (*Index, error) {
	db, err := memindex.Open(path, format)
	if err != nil {
		return nil, err
	}
	return &Index{db: db, embedder: options.Embedder}, nil
}

// Remove deletes an index's files. Another process that has it open moves to the new one.
func Remove(path string) error { return memindex.Remove(path) }

// Close releases the index.
func (x *Index) Close() error {
	x.cache.release()
	return x.db.Close()
}

// Files returns the stamp of each indexed file.
func (x *Index) Files() (map[string]string, error) {
	files, err := x.db.Files()
	stamps := make(map[string]string, len(files))
	for _, file := range files {
		stamps[file.Name] = file.Stamp
	}
	return stamps, err
}

// ReplaceFile makes docs the entries of a file, atomically. Unchanged entries are not written again, and a text keeps its vector.
func (x *Index) ReplaceFile(name, stamp string, docs []Doc) error {
	return x.db.ReplaceFile(name, stamp, docs, encodeFeatures)
}

// RemoveFile removes a file's entries.
func (x *Index) RemoveFile(name string) error { return x.db.RemoveFile(name) }

// Purge rewrites the index so that no byte of a removed entry is left in it. Call it after forgetting.
func (x *Index) Purge() error { return x.db.Purge() }

// Check reads the whole index, and returns ErrDamaged if any part is.
func (x *Index) Check() error { return x.db.Check() }

// Get returns the first entry that has an id.
func (x *Index) Get(id string) (doc Doc, found bool, err error) {
	docs, err := x.db.WithID(id)
	if len(docs) == 0 {
		return Doc{}, false, err
	}
	return docs[0], true, err
}

// WithText returns the entries that have exactly this text.
func (x *Index) WithText(text string) ([]Doc, error) { return x.db.WithText(text) }

// List returns the entries that a filter picks, of every audience.
func (x *Index) List(filter Filter) ([]Doc, error) { return x.db.List(filter) }

// Top returns the most salient live entries, of every audience.
func (x *Index) Top(limit int) ([]Doc, error) {
	return x.db.List(Filter{LiveOnly: true, BySalience: true, Limit: limit})
}

// Counts counts files, entries and vectors.
func (x *Index) Counts() (Counts, error) { return x.db.Counts() }
