package service

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/mono-agent/mono-agent/host/config"
)

// Started is the outcome of a start or a restart.
type Started struct {
	Status Status
	// Config is the config as the service loads it.
	Config *config.Config
	// Warnings name the keys and overrides that the service lacks. Findings has those about the service itself.
	Warnings []Finding
	// Already means that the service was running, and was left alone.
	Already bool
	// Pending means that the agent asked for its own restart, which follows once its running turns have had their grace.
	Pending bool
}

// RestartOptions says how to restart.
type RestartOptions struct {
	// ClearSessions makes every conversation start afresh. Memory and the record of runs are kept.
	ClearSessions bool
}

// Start installs the service and returns once the agent has proven ready. If it does not, the service is removed.
// A bad config is refused before anything is touched, with the error of config.Load.
func (s *Service) Start(ctx context.Context) (Started, error) {
	return s.change(ctx, func(c *change) error {
		if c.result.Already = c.result.Status.State == Running; c.result.Already {
			return nil
		}
		return c.install(ctx)
	})
}

// Restart replaces the process with one that has the present config, binary and PATH, and returns once it has proven
// ready. A service that fails to come back stays installed, and keeps trying. One that is stopped is started.
func (s *Service) Restart(ctx context.Context, options RestartOptions) (Started, error) {
	return s.change(ctx, func(c *change) error {
		c.clearSessions = options.ClearSessions
		if c.result.Status.loaded {
			return c.relaunch(ctx)
		}
		return c.install(ctx)
	})
}

// Stop removes the service, and returns once its process is dead. It reports whether there was one to remove.
func (s *Service) Stop(ctx context.Context) (bool, error) {
	if _, ok := s.installed(); !ok {
		return false, s.Status(ctx).foregroundError()
	}
	if s.calledFromInside() {
		return false, errors.New("the agent cannot stop its own service, since nothing would start it again; use `mono-agent restart`, or run `mono-agent stop` in a terminal")
	}
	release, err := takeTurn(ctx, s.file(commandLock))
	if err != nil {
		return false, err
	}
	defer release()
	defer s.pruneBinaries(ctx)
	if err := s.uninstall(ctx); err != nil {
		return false, err
	}
	if err := s.Status(ctx).foregroundError(); err != nil {
		return true, fmt.Errorf("the service is removed, but %w", err)
	}
	return true, nil
}

// change is one start or restart.
type change struct {
	*Service
	result        Started
	next          record
	inside        bool
	clearSessions bool
	// replaced holds the pids whose word is not about this change.
	replaced []int
}

func (s *Service) change(ctx context.Context, apply func(*change) error) (Started, error) {
	if !filepath.IsAbs(s.home) {
		return Started{}, errors.New("HOME is not set to a folder, and the service keeps its files there; set HOME, or run `mono-agent start --foreground`")
	}
	installed, _ := s.installed()
	c := &change{Service: s, next: s.nextRecord(installed), inside: s.calledFromInside(), replaced: []int{0}}
	if c.inside {
		c.next.Environ = installed.Environ // a tool's command has only a part of it
	}
	var err error
	if c.result.Config, c.result.Warnings, err = s.preflight(c.next); err != nil {
		return Started{}, err
	}
	release, err := takeTurn(ctx, s.file(commandLock))
	if err != nil {
		return Started{}, err
	}
	defer release()
	c.result.Status = s.Status(ctx)
	if err := c.result.Status.foregroundError(); err != nil {
		return Started{}, err
	}
	c.result.Warnings = append(c.result.Warnings, keyFinding(c.result.Config)...)
	err = apply(c)
	if !c.result.Pending { // the process that is about to exit may still need its copy
		s.pruneBinaries(context.WithoutCancel(ctx))
	}
	return c.result, err
}

func (c *change) install(ctx context.Context) error {
	if c.inside {
		return errors.New("nothing would relaunch the agent if it stopped now; run `mono-agent restart` in a terminal")
	}
	if err := c.replaceInstallation(ctx, c.awaitReady); err != nil {
		return fmt.Errorf("the agent did not start: %w", err)
	}
	return nil
}

// relaunch ends the process and leaves the rest to the manager, so the agent comes back even if this command dies with it.
func (c *change) relaunch(ctx context.Context) error {
	installed, _ := c.installed()
	c.next.Manager = installed.Manager
	if err := c.keepsModel(installed); err != nil {
		return err
	}
	// The manager is still where it was found, though this shell may not say so.
	if dir := getenv(installed.Environ, "XDG_RUNTIME_DIR"); dir != "" && getenv(c.next.Environ, "XDG_RUNTIME_DIR") == "" {
		c.next.Environ = append(c.next.Environ, "XDG_RUNTIME_DIR="+dir)
	}
	m := c.managerOf(c.next)
	changed := drifted(m)
	if err := c.publish(ctx); err != nil {
		return err
	}
	lock := c.file(processLock)
	old := lockHolder(lock)
	c.replaced = []int{0, old, c.lastReport().PID}
	if err := m.adopt(ctx, changed && !c.inside); err != nil {
		return err
	}
	if old != 0 && lockHolder(lock) == old {
		_ = syscall.Kill(old, syscall.SIGTERM) // it can only have exited by itself
	}
	// Waiting from inside would hold up the very turn that the host is waiting for.
	if c.result.Pending = c.inside; c.result.Pending {
		return nil
	}
	err := awaitExit(ctx, lock, old)
	if err == nil {
		err = c.awaitReady(ctx)
	}
	if err != nil {
		return fmt.Errorf("the agent did not come back in full: %w\nIts service stays installed; see `mono-agent status`", err)
	}
	return nil
}

// keepsModel refuses to replace an agent that can answer with one that cannot.
func (c *change) keepsModel(installed record) error {
	lacking := keyFinding(c.result.Config)
	if len(lacking) == 0 {
		return nil
	}
	running := c.optionsOf(installed)
	running.LastGood = true
	if old, err := config.Load(running); err == nil && hasModel(old) {
		return fmt.Errorf("%s\nThe running agent was left alone", lacking[0].Message)
	}
	return nil
}

// publish writes all that the next process starts from.
func (c *change) publish(ctx context.Context) (err error) {
	if c.next.Digest, err = c.installBinary(ctx, c.next.Manager); err != nil {
		return err
	}
	if err := writeJSON(c.file(recordFile), c.next); err != nil {
		return err
	}
	if m := c.managerOf(c.next); m.path() != "" {
		if err := writeFile(m.path(), m.definition()); err != nil {
			return err
		}
	}
	if c.clearSessions {
		return writeFile(c.file(clearFile), nil)
	}
	return nil
}

// uninstall keeps the log, and the record too unless the process is proven dead.
func (s *Service) uninstall(ctx context.Context) error {
	if installed, ok := s.installed(); ok {
		m := s.managerOf(installed)
		if err := s.stopProcess(ctx, m); err != nil {
			return err
		}
		if m.path() != "" {
			if err := remove(m.path()); err != nil {
				return err
			}
		}
	}
	return remove(s.file(reportFile), s.file(clearFile), s.file(binaryLink), s.file(recordFile))
}

// stopProcess unloads the service from m and waits for its process to exit. It removes no definition.
func (s *Service) stopProcess(ctx context.Context, m manager) error {
	// A manager that is not running has nothing to unload.
	if _, err := m.probe(ctx); err == nil || lockHolder(s.file(processLock)) != 0 {
		if err := m.unload(ctx); err != nil {
			return err
		}
	}
	return terminate(ctx, s.file(processLock))
}
