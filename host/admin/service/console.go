package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// consoleName stands where an agent's service has the hash of its config, and is also the console's command.
const consoleName = "web"

// Console is the service of the web console. A user has one, whatever the number of agents.
type Console struct{ service *Service }

// ForConsole returns the console's service under the HOME in environ.
func ForConsole(environ []string) (Console, error) {
	s := &Service{shell: environ, home: getenv(environ, "HOME"), hash: consoleName}
	if !filepath.IsAbs(s.home) {
		return Console{}, errors.New("HOME is not set to a folder, and the web console keeps its files there; set HOME")
	}
	return Console{s}, nil
}

// LogPath is as for an agent's Service.
func (c Console) LogPath() string { return c.service.LogPath() }

// Tail is as for an agent's Service.
func (c Console) Tail(lines int) ([]string, error) { return c.service.Tail(lines) }

// Follow is as for an agent's Service.
func (c Console) Follow(ctx context.Context, lines int, show func(line string)) error {
	return c.service.Follow(ctx, lines, show)
}

// Supervise is the body of the console's SuperviseCommand.
func (c Console) Supervise(ctx context.Context) error { return c.service.Supervise(ctx) }

// Status is never Foreground, and has no Info.
func (c Console) Status(ctx context.Context) Status {
	installed, ok := c.service.installed()
	if !ok {
		return Status{State: Stopped}
	}
	m := c.service.managerOf(installed)
	found, unreachable := m.probe(ctx)
	status := Status{State: Failing, Manager: installed.Manager, Name: m.name(), Definition: m.path()}
	switch last := c.service.lastReport(); {
	case unreachable != nil:
		status.Error = fmt.Sprintf("%s cannot be asked about the service: %v", installed.Manager, unreachable)
	case !found.loaded:
		status.State = Stopped
	case found.pid == 0:
		status.Error = fmt.Sprintf("its process has ended (%s) and is about to be started again; see `mono-agent web logs`", cmp.Or(found.lastExit, "cause unknown"))
	case last.PID == found.pid && last.Error != "":
		status.Error = last.Error
	case last.PID == found.pid && last.Ready:
		status.State = Running
	default:
		status.State = Starting
	}
	return status
}

// Restart installs the service in place of any that there is, and returns once it listens. If it does not, it is removed.
func (c Console) Restart(ctx context.Context) error {
	release, err := takeTurn(ctx, c.service.file(commandLock))
	if err != nil {
		return err
	}
	defer release()
	defer c.service.pruneBinaries(context.WithoutCancel(ctx))
	fresh := change{Service: c.service, next: c.service.newRecord()}
	if err := fresh.replaceInstallation(ctx, c.awaitListening); err != nil {
		return fmt.Errorf("the web console did not start: %w", err)
	}
	return nil
}

func (c Console) awaitListening(ctx context.Context) error {
	var status Status
	poll(ctx, readyTimeout, func() bool {
		failed := c.service.lastReport().Error != ""
		status = c.Status(ctx)
		return failed || status.State == Running
	})
	if status.State != Running {
		return errors.New(cmp.Or(c.service.lastReport().Error, status.Error, "it did not listen in time; see `mono-agent web logs`"))
	}
	return nil
}

// Stop removes the service, and returns once its process is dead. It reports whether there was one to remove.
func (c Console) Stop(ctx context.Context) (bool, error) {
	if _, ok := c.service.installed(); !ok {
		return false, nil
	}
	release, err := takeTurn(ctx, c.service.file(commandLock))
	if err != nil {
		return false, err
	}
	defer release()
	defer c.service.pruneBinaries(ctx)
	return true, c.service.uninstall(ctx)
}

// Run is the body of the console's RunCommand. serve calls listening once it listens, and returns when ctx ends.
// If it fails, as it does while its port is taken, it is tried again here, so the manager sees no crash loop.
func (c Console) Run(ctx context.Context, serve func(ctx context.Context, log *slog.Logger, listening func()) error) error {
	r, err := c.service.takeOver()
	if err != nil {
		return err
	}
	defer r.output.Flush()
	r.log.Info("the service is starting", "pid", os.Getpid())
	for delays := restartPolicy.NewBackOff(); ; {
		if err := serve(ctx, r.log, func() { r.tell(report{Ready: true}) }); err != nil {
			r.log.Error("the web console cannot serve, and keeps trying", "error", err)
			r.tell(report{Error: err.Error()})
		}
		if !retry.Sleep(ctx, delays.NextBackOff()) {
			r.log.Info("the service has stopped", "pid", os.Getpid())
			return nil
		}
	}
}
