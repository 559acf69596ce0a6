package service

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// detached is the manager of last resort: a second process of ours, which respawns the first.
type detached struct {
	service *Service
	record  record
}

func (m detached) name() string { return m.service.name() }

func (detached) path() string { return "" }

func (detached) definition() []byte { return nil }

func (m detached) probe(context.Context) (job, error) {
	if lockHolder(m.service.file(supervisorLock)) == 0 {
		return job{}, nil
	}
	return job{loaded: true, pid: lockHolder(m.service.file(processLock))}, nil
}

func (m detached) load(ctx context.Context) error {
	argv := m.service.argv(SuperviseCommand)
	supervisor := exec.Command(argv[0], argv[1:]...)
	supervisor.Dir, supervisor.Env, supervisor.SysProcAttr = "/", m.record.Environ, &syscall.SysProcAttr{Setsid: true}
	if err := supervisor.Start(); err != nil {
		return err
	}
	go supervisor.Wait() //nolint:errcheck // only so that a long-lived caller keeps no zombie
	if !poll(ctx, exitTimeout, func() bool { return lockHolder(m.service.file(supervisorLock)) != 0 }) {
		return errors.Join(errors.New("the detached supervisor did not start"), supervisor.Process.Kill())
	}
	return nil
}

func (detached) adopt(context.Context, bool) error { return nil }

func (m detached) unload(ctx context.Context) error {
	return terminate(ctx, m.service.file(supervisorLock))
}

// Supervise is the body of SuperviseCommand. It relaunches the service process until ctx ends, and then stops it.
func (s *Service) Supervise(ctx context.Context) error {
	if err := holdLock(s.file(supervisorLock)); err != nil {
		return err
	}
	argv := s.argv(RunCommand)
	for {
		child := exec.CommandContext(ctx, argv[0], argv[1:]...)
		child.Env, child.WaitDelay = s.shell, exitTimeout-killTimeout
		child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
		_ = child.Run() // however it ended, it is started again
		if !retry.Sleep(ctx, respawnDelay) {
			return nil
		}
	}
}
