package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	pollInterval = 25 * time.Millisecond
	// exitTimeout is how long a process has between SIGTERM and SIGKILL.
	exitTimeout  = 20 * time.Second
	killTimeout  = 5 * time.Second
	respawnDelay = time.Second
)

// holdLock marks this process as alive until it dies. Unlike a pid file, a POSIX lock cannot name a stranger who
// has inherited the number. Its holder must not call lockHolder on it: closing any descriptor drops the lock.
func holdLock(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Not an os.File, which the garbage collector would close.
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	if err := syscall.FcntlFlock(uintptr(fd), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		syscall.Close(fd)
		return fmt.Errorf("another process already runs this service (lock %s: %w)", path, err)
	}
	return nil
}

// lockHolder returns the pid that holds a lock, or zero.
func lockHolder(path string) int {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return 0
	}
	return max(0, int(lock.Pid))
}

// terminate asks the holder of a lock to exit, and returns once it has.
func terminate(ctx context.Context, lock string) error {
	pid := lockHolder(lock)
	if pid == 0 {
		return nil
	}
	_ = syscall.Kill(pid, syscall.SIGTERM) // the wait below is the proof
	return awaitExit(ctx, lock, pid)
}

// awaitExit kills a process that has been asked to exit and does not.
func awaitExit(ctx context.Context, lock string, pid int) error {
	gone := func() bool { return pid == 0 || lockHolder(lock) != pid }
	if poll(ctx, exitTimeout, gone) {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err := syscall.Kill(pid, syscall.SIGKILL)
	if poll(ctx, killTimeout, gone) {
		return nil
	}
	return errors.Join(fmt.Errorf("process %d is still alive after SIGKILL", pid), err)
}

// poll reports whether done became true in time.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := pollInterval; !done(); pause = min(pause+pollInterval/5, 10*pollInterval) {
		if !retry.Sleep(ctx, pause) {
			return false
		}
	}
	return true
}

// takeTurn makes commands that change the same files run one after another.
func takeTurn(ctx context.Context, path string) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*readyTimeout, errors.New("another start, stop or restart is still at work; try again when it has ended"))
	defer cancel()
	lock := flock.New(path, flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// calledFromInside reports whether this process descends from the service, as a tool's command does.
func (s *Service) calledFromInside() bool {
	service := lockHolder(s.file(processLock))
	for pid := os.Getppid(); pid > 1; pid = parentOf(pid) {
		if pid == service {
			return true
		}
	}
	return false
}
