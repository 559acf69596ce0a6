package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Manager is what keeps an agent running.
type Manager string

// The three managers. A Detached agent is respawned after a crash, and does not survive a reboot.
const (
	Launchd  Manager = "launchd"
	Systemd  Manager = "systemd"
	Detached Manager = "detached"
)

// manager drives one service. Every manager relaunches the process whenever it exits.
type manager interface {
	// name is how the manager's own tools know the service.
	name() string
	// path is that of the definition, and is empty if the manager needs none.
	path() string
	definition() []byte
	// probe fails if the manager cannot be reached.
	probe(ctx context.Context) (job, error)
	// load starts the service from its definition, now and at each login.
	load(ctx context.Context) error
	// adopt makes the next process start from a rewritten definition. It may end the present one.
	adopt(ctx context.Context, changed bool) error
	// unload ends the process, and the relaunching.
	unload(ctx context.Context) error
}

// job is a manager's view of a service.
type job struct {
	// loaded means that the manager runs the process, or is about to.
	loaded bool
	pid    int
	// lastExit describes how the last process ended, if the manager knows.
	lastExit string
}

func (s *Service) managerOf(r record) manager {
	switch r.Manager {
	case Launchd:
		return launchd{s, r}
	case Systemd:
		return systemd{s, r}
	}
	return detached{s, r}
}

// drifted reports whether the definition on disk is other than the one that start would write.
func drifted(m manager) bool {
	if m.path() == "" {
		return false
	}
	found, err := os.ReadFile(m.path())
	return err != nil || !bytes.Equal(found, m.definition())
}

// control runs a manager's own tool, from the PATH in environ.
func control(ctx context.Context, environ []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*exitTimeout)
	defer cancel()
	for _, folder := range filepath.SplitList(getenv(environ, "PATH")) {
		path, err := exec.LookPath(filepath.Join(folder, program))
		if err != nil {
			continue
		}
		var stdout, stderr strings.Builder
		command := exec.CommandContext(ctx, path, args...)
		command.Env, command.Stdout, command.Stderr, command.WaitDelay = environ, &stdout, &stderr, time.Second
		if err := command.Run(); err != nil {
			return "", fmt.Errorf("`%s %s` failed: %s (%w)", program, strings.Join(args, " "), strings.TrimSpace(cmp.Or(stderr.String(), stdout.String())), err)
		}
		return stdout.String(), nil
	}
	return "", fmt.Errorf("%s is not on the PATH", program)
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// properties reads the lines of "name=value" that have exactly this indent.
func properties(text, indent string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if line, ok := strings.CutPrefix(line, indent); ok && !strings.HasPrefix(line, "\t") {
			name, value, _ := strings.Cut(line, "=")
			found[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return found
}
