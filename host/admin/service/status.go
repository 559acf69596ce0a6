package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
)

const answerTimeout = 5 * time.Second

// State is how an agent stands.
type State string

// The five states.
const (
	Stopped  State = "stopped"
	Starting State = "starting"
	// Running means that the manager's process and the host that answers are one and the same.
	Running State = "running"
	// Foreground is a host that is not the service: start --foreground, tui, ask or an embedding program.
	Foreground State = "foreground"
	// Failing is a service that is installed and does not answer.
	Failing State = "failing"
)

// Status is what the manager and the host say together.
type Status struct {
	State State `json:"state"`
	// Manager, Name and Definition are empty unless the service is installed. A Detached one has no Definition.
	Manager    Manager `json:"manager,omitempty"`
	Name       string  `json:"name,omitempty"`
	Definition string  `json:"definition,omitempty"`
	// Error says why the service is Failing.
	Error string `json:"error,omitempty"`
	// Info is set if the state is Running or Foreground.
	Info *client.Info `json:"-"`

	loaded bool
	// stranger is the pid of a host that has the folder and is not the service.
	stranger int
}

// Status needs no valid config, and changes nothing.
func (s *Service) Status(ctx context.Context) Status {
	info, silence := s.askHost(ctx)
	installed, ok := s.installed()
	if !ok {
		switch {
		case silence == nil:
			return Status{State: Foreground, Info: &info, stranger: info.PID}
		case errors.Is(silence, client.ErrNotRunning):
			return Status{State: Stopped}
		}
		return Status{State: Failing, Error: silence.Error()}
	}
	m := s.managerOf(installed)
	found, unreachable := m.probe(ctx)
	status := Status{State: Failing, Manager: installed.Manager, Name: m.name(), Definition: m.path(), loaded: found.loaded}
	process, last := lockHolder(s.file(processLock)), s.lastReport()
	if silence == nil && info.PID != process && info.PID != last.PID {
		status.stranger = info.PID
	}
	switch {
	case silence == nil && info.PID == found.pid:
		status.State, status.Info = Running, &info
	case status.stranger != 0 && !found.loaded:
		status.State, status.Info = Foreground, &info
	case status.stranger != 0:
		status.Error = fmt.Sprintf("another host (pid %d) has the folder; the service takes over when that one stops", info.PID)
	case unreachable != nil:
		status.Error = fmt.Sprintf("%s cannot be asked about the service: %v", installed.Manager, unreachable)
	case !found.loaded && process != 0:
		status.Error = fmt.Sprintf("process %d is alive, but nothing would respawn it; run `mono-agent restart`", process)
	case !found.loaded:
		status.State = Stopped
	case found.pid == 0:
		status.Error = fmt.Sprintf("its process has ended (%s) and is about to be started again; see `mono-agent logs`", cmp.Or(found.lastExit, "cause unknown"))
	case last.PID == found.pid && last.Error != "":
		status.Error = last.Error
	case errors.Is(silence, context.DeadlineExceeded):
		status.Error = fmt.Sprintf("process %d does not answer; run `mono-agent restart`", found.pid)
	default:
		status.State = Starting
	}
	return status
}

func (s *Service) askHost(ctx context.Context) (client.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	host := client.New(s.stateDir())
	defer host.Close()
	info, err := host.Info(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the host in this folder did not answer in %v: %w", answerTimeout, err)
	}
	return info, err
}

func (s Status) foregroundError() error {
	if s.stranger == 0 {
		return nil
	}
	return fmt.Errorf("this agent is running outside the service, as pid %d (`start --foreground`, `tui` or `ask`); end that process first, with Ctrl+C in its terminal", s.stranger)
}
