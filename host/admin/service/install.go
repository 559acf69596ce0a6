package service

import (
	"context"
	"errors"
	"fmt"
)

// replaceInstallation installs and loads c.next in place of any installed service, and then calls awaitReady.
// After a failure the service is removed, except that an installed launchd service keeps its plist: a shell that
// cannot start it, such as one over SSH, must not keep it from starting at the next login.
func (c *change) replaceInstallation(ctx context.Context, awaitReady func(context.Context) error) error {
	previous, installed := c.installed()
	keepPrevious := installed && previous.Manager == Launchd
	launchdErr := c.selectManager(ctx)
	if keepPrevious && launchdErr != nil {
		return fmt.Errorf("%w\nIts launchd service stays installed; `stop` removes it", launchdErr)
	}
	var err error
	if keepPrevious {
		err = errors.Join(c.stopProcess(ctx, c.managerOf(previous)), remove(c.file(reportFile), c.file(clearFile)))
	} else {
		err = c.uninstall(ctx)
	}
	if err != nil {
		return err
	}
	if err = c.publish(ctx); err == nil {
		err = c.managerOf(c.next).load(ctx)
	}
	if err == nil {
		err = awaitReady(ctx)
	}
	if err == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if keepPrevious {
		return errors.Join(fmt.Errorf("%w\nIts service is stopped, and stays installed for the next login", err), c.restoreDefinition(ctx, previous))
	}
	if removeErr := c.uninstall(ctx); removeErr != nil {
		return fmt.Errorf("%w\nIts service could not be removed: %w", err, removeErr)
	}
	return fmt.Errorf("%w\nIts service was removed", err)
}

// selectManager sets c.next to the first manager that answers. It returns the reason that launchd is not that one.
func (c *change) selectManager(ctx context.Context) (launchdErr error) {
	session, launchdErr := launchd{c.Service, c.next}.selectSession(ctx)
	if launchdErr == nil {
		c.next.Manager, c.next.LaunchdSession = Launchd, session
		return nil
	}
	c.next.Manager, c.next.LaunchdSession = Systemd, ""
	if _, err := c.managerOf(c.next).probe(ctx); err != nil {
		c.next.Manager = Detached
	}
	return launchdErr
}

// restoreDefinition stops the process of c.next, and writes the record and the definition of previous again.
func (c *change) restoreDefinition(ctx context.Context, previous record) error {
	if err := c.stopProcess(ctx, c.managerOf(c.next)); err != nil {
		return err
	}
	if c.next.Digest != "" {
		previous.Digest = c.next.Digest
	}
	m := c.managerOf(previous)
	return errors.Join(writeJSON(c.file(recordFile), previous), writeFile(m.path(), m.definition()))
}
