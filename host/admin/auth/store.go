// Package auth finds the credential for a model route, and keeps keys and sign-ins in the file at providers.piAuthPath.
// That file is in the format of the pi coding agent, which may be using it too.
package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const maxFileBytes = 1 << 20

// Store is the credential file of one config. It sees other processes' changes at once, and is safe for concurrent use.
type Store struct {
	cfg   *config.Config
	path  string
	learn func(secrets ...string)

	mu sync.Mutex
	// text is what parsed was last made from.
	text    string
	parsed  document
	unsaved map[string]unsaved
}

// document is the file's entries by name. It is shared, and never changed.
type document map[string]json.RawMessage

// Open does no I/O. Before there is a config file, give it config.WithoutFile.
func Open(cfg *config.Config) *Store {
	return &Store{cfg: cfg, path: cfg.Resolve(cfg.Providers.PiAuthPath), learn: func(...string) {}, unsaved: map[string]unsaved{}}
}

// OpenRedacted is Open for a host. It tells learn of the file's secrets now, and of every later one before it is used.
func OpenRedacted(cfg *config.Config, learn func(secrets ...string)) *Store {
	s := Open(cfg)
	s.learn = learn
	_, _ = s.read() // a route that needs the file reports what is wrong with it
	return s
}

// Path is where the file is, or will be.
func (s *Store) Path() string { return s.path }

// Check says what is wrong with the file itself. A missing file is fine.
func (s *Store) Check() (warning string, err error) {
	if info, err := os.Stat(s.path); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
		warning = fmt.Sprintf("other users can read %s; run chmod 600 on it", s.path)
	}
	_, err = s.read()
	return warning, err
}

func (s *Store) read() (document, error) {
	text, err := textutil.Read(s.path, maxFileBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%w; repair it, or set providers.piAuthPath to another file", err)
	case strings.TrimSpace(text) == "":
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if text == s.text {
		return s.parsed, nil
	}
	var doc document
	if err := json.Unmarshal([]byte(text), &doc); err != nil {
		// The parser's own words would quote the file.
		where := ""
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			where = fmt.Sprintf(" (line %d)", 1+strings.Count(text[:syntax.Offset], "\n"))
		}
		return nil, fmt.Errorf("%s is not a JSON object%s; repair it, or move it away and log in again", s.path, where)
	}
	s.learn(doc.secrets(s.cfg.Getenv)...)
	s.text, s.parsed = text, doc
	return doc, nil
}

// write replaces the named entries, and removes those that are nil. The caller holds the lock.
func (s *Store) write(ctx context.Context, changes map[string]*entry) error {
	release, err := s.lockOutPi(ctx)
	if err != nil {
		return err
	}
	defer release()
	doc, err := s.read()
	if err != nil {
		return err
	}
	text, err := jsonutil.MarshalLine(doc.with(changes), jsonutil.WithIndent("  "))
	if err != nil {
		return err
	}
	if len(text) > maxFileBytes {
		return fmt.Errorf("%s would pass its limit of 1 MiB; remove entries from it", s.path)
	}
	if err := replaceFile(s.target(), text); err != nil {
		return s.unwritable(err)
	}
	return nil
}

func (s *Store) unwritable(err error) error {
	return fmt.Errorf("%s cannot be written (%w); make its folder writable, or set providers.piAuthPath to another file", s.path, err)
}

// target is the file itself, where the path is a link to it.
func (s *Store) target() string {
	if resolved, err := filepath.EvalSymlinks(s.path); err == nil {
		return resolved
	}
	return s.path
}

func replaceFile(path string, data []byte) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // after a replacement there is nothing to clean
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// save is write for a caller that does not hold the lock.
func (s *Store) save(ctx context.Context, changes map[string]*entry) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return s.write(ctx, changes)
}
