package auth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	lockPatience = time.Minute
	lockPoll     = 20 * time.Millisecond
	// piLockStale is the age at which pi itself takes its lock for abandoned.
	piLockStale = 30 * time.Second
)

func (s *Store) whileLocked(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, lockPatience, fmt.Errorf("another program has kept %s locked for a minute; stop it, or try again", s.path))
}

// lock keeps out other goroutines and processes of mono-agent. The kernel drops it if its holder dies.
func (s *Store) lock(ctx context.Context) (unlock func(), err error) {
	if s.cfg.Getenv("HOME") == "" && strings.HasPrefix(s.cfg.Providers.PiAuthPath, "~/") {
		return nil, errors.New("HOME is not set, so credentials have no place; set it, or set providers.piAuthPath")
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, s.unwritable(err)
	}
	ctx, cancel := s.whileLocked(ctx)
	defer cancel()
	file := flock.New(s.target()+".flock", flock.SetPermissions(0o600))
	switch locked, err := file.TryLockContext(ctx, lockPoll); {
	case locked:
		return func() { file.Close() }, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		return nil, s.unwritable(err)
	}
}

// lockOutPi takes the lock that pi writes under, which is a folder. A crash leaves that behind,
// so it is held for the write alone and never across a request.
func (s *Store) lockOutPi(ctx context.Context) (release func(), err error) {
	ctx, cancel := s.whileLocked(ctx)
	defer cancel()
	for dir := s.path + ".lock"; ; {
		err := os.Mkdir(dir, 0o700)
		if err == nil {
			return func() { os.Remove(dir) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, s.unwritable(err)
		}
		if info, err := os.Lstat(dir); err == nil && time.Since(info.ModTime()).Abs() > piLockStale && os.Remove(dir) == nil {
			continue
		}
		if !retry.Sleep(ctx, lockPoll) {
			return nil, context.Cause(ctx)
		}
	}
}
