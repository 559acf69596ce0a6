// Package memory is an agent's long-term memory. Markdown files are the truth, and the index can always be rebuilt.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/memory/internal/embed"
	"github.com/mono-agent/mono-agent/host/memory/internal/graph"
	"github.com/mono-agent/mono-agent/host/memory/internal/search"
	"github.com/mono-agent/mono-agent/host/memory/internal/supermemory"
	"github.com/mono-agent/mono-agent/host/secret"
)

// Errors to test for with errors.Is.
var (
	ErrNotConfigured = errors.New(`this agent has no memory; add a "memory" block to its config, or run ` + "`mono-agent configure`")
	ErrNotFound      = errors.New("not found")
)

// Call is one request to the model that extracts facts.
type Call struct {
	// Purpose is "memory-extract" or "memory-reconcile". RunID is the run that is being captured.
	Purpose, RunID string
	System, User   string
}

// Options are what the host lends to memory. All may be left out.
type Options struct {
	// Now also gives the time zone in which a day's file is chosen.
	Now func() time.Time
	Log *slog.Logger
	// Redact masks known secrets. The default knows those of the config.
	Redact func(string) string
	// Complete calls the model of memory.llm. Without it, captured turns stay queued.
	Complete func(context.Context, Call) (string, error)
}

// Memory is safe for concurrent use, and several processes may have one folder open.
type Memory struct {
	settings      config.Memory
	options       Options
	root, backups string
	embedder      search.Embedder
	// remote is nil unless the backend is Supermemory.
	remote    *supermemory.Client
	container string
	wake      chan struct{}
	// prunedAt belongs to Work.
	prunedAt time.Time

	// turn is held with the folder's lock, and guards the fields below.
	turn       chan struct{}
	closed     bool
	index      *search.Index
	indexName  string
	graph      *graph.Graph
	graphStamp string
}

// Open reads nothing yet. It returns ErrNotConfigured if the config has no memory block.
func Open(cfg *config.Config, options Options) (*Memory, error) {
	if cfg.Memory == nil {
		return nil, ErrNotConfigured
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Redact == nil {
		options.Redact = secret.NewRedactor(cfg.Secrets()).Text
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	m := &Memory{
		settings: *cfg.Memory, options: options, root: cfg.Resolve(cfg.Memory.Path), backups: BackupDir(cfg),
		wake: make(chan struct{}, 1), turn: make(chan struct{}, 1),
	}
	if s := m.settings.Supermemory; m.settings.Backend == "supermemory" {
		key := cmp.Or(strings.TrimSpace(cfg.Getenv(s.APIKeyEnv)), s.APIKey)
		m.remote = &supermemory.Client{BaseURL: s.BaseURL, Key: key, Timeout: time.Duration(s.TimeoutMs) * time.Millisecond}
		m.container, m.settings.Mode = cmp.Or(s.Container, cfg.SourceID()), ""
	} else if m.settings.Embeddings != nil {
		m.embedder = embed.New(*m.settings.Embeddings, cfg.Getenv)
	}
	return m, nil
}

// Close releases the index. End Work first.
func (m *Memory) Close() error {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	m.closed = true
	return m.closeIndex()
}

func (m *Memory) path(name string) string { return filepath.Join(m.root, name) }

func (m *Memory) exists(name string) bool {
	_, err := os.Stat(m.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// now is as exact as an entry's comment.
func (m *Memory) now() time.Time { return m.options.Now().UTC().Truncate(time.Millisecond) }

// nudge tells Work that there may be something to do.
func (m *Memory) nudge() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// locked runs work while no other goroutine or process uses the folder. Work must call no service.
func (m *Memory) locked(ctx context.Context, work func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.closed {
		return errors.New("memory is closed")
	}
	if err := os.MkdirAll(m.path(workDir), 0o700); err != nil {
		return fmt.Errorf("cannot use the memory folder; check memory.path: %w", err)
	}
	lock := flock.New(m.path(workDir+"/folder.lock"), flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock the memory folder: %w", err)
	}
	defer lock.Close()
	// Reading goes on without it. The next write tries again, and fails with the cause.
	if err := m.finishInterrupted(ctx); err != nil {
		m.options.Log.Warn("memory cannot finish an interrupted write", "error", err)
	}
	return work()
}

func (m *Memory) localOnly(what string) error {
	if m.remote != nil {
		return fmt.Errorf("%s needs the built-in backend, and memory.backend is supermemory", what)
	}
	return nil
}
