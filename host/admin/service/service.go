// Package service keeps an agent running in the background: under launchd, under systemd --user or,
// where neither exists, as a detached process.
//
// The service runs a private copy of the calling program, which therefore has to be mono-agent.
// Errors, statuses and log lines hold text from outside: clean them before they reach a terminal.
package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/service/internal/logfile"
	"github.com/mono-agent/mono-agent/host/config"
)

// Service is the background service of one config, whether or not it is installed.
type Service struct {
	// configPath is absolute, with the links in its folder resolved, so that one config has one name.
	configPath string
	envFile    string
	// shell is the caller's environment.
	shell []string
	home  string
	hash  string
}

// For returns the service of the config that options name. The config need not be valid, or exist.
// Without options.EnvFile, an installed service keeps the one that it was started with.
func For(options config.Options) (*Service, error) {
	s := &Service{shell: options.Environ, home: getenv(options.Environ, "HOME")}
	path, err := filepath.Abs(options.Path)
	if err == nil && options.EnvFile != "" {
		s.envFile, err = filepath.Abs(options.EnvFile)
	}
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() || err != nil && !strings.Contains(filepath.Ext(path), "json") {
		path = filepath.Join(path, config.FileName)
	}
	s.configPath = filepath.Join(resolveLinks(filepath.Dir(path)), filepath.Base(path))
	sum := sha256.Sum256([]byte(s.configPath))
	s.hash = fmt.Sprintf("%x", sum[:6])
	return s, nil
}

// resolveLinks resolves as much of a path as exists, so that the service of a deleted folder can still be stopped.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return cmp.Or(resolved, path)
	}
	return filepath.Join(resolveLinks(filepath.Dir(path)), filepath.Base(path))
}

// ConfigOptions loads the config as the service does: with its .env file and a few operational variables,
// and nothing else from the shell.
func (s *Service) ConfigOptions() config.Options {
	if installed, ok := s.installed(); ok {
		installed.EnvFile = cmp.Or(s.envFile, installed.EnvFile)
		return s.optionsOf(installed)
	}
	return s.optionsOf(s.newRecord())
}

func (s *Service) optionsOf(r record) config.Options {
	return config.Options{Path: s.configPath, EnvFile: r.EnvFile, Environ: r.Environ}
}

// LogPath is the file that the service is writing. Older ones add .1, .2 and .3.
func (s *Service) LogPath() string { return s.shared("logs", s.name()+".log") }

// Tail returns the last lines of the log, oldest first. There are none if the service has never run.
func (s *Service) Tail(lines int) ([]string, error) { return logfile.Tail(s.LogPath(), lines) }

// Follow shows the last lines of the log and then each new one, across rotations, until ctx ends.
func (s *Service) Follow(ctx context.Context, lines int, show func(line string)) error {
	return logfile.Follow(ctx, s.LogPath(), lines, show)
}

func (s *Service) name() string { return "mono-agent-" + s.hash }

// description tells a person which service this is.
func (s *Service) description() string {
	if s.hash == consoleName {
		return "web console"
	}
	return filepath.Dir(s.configPath)
}

func (s *Service) stateDir() string {
	return (&config.Config{Dir: filepath.Dir(s.configPath)}).StateDir()
}

// shared is a path among the files of all this user's agents.
func (s *Service) shared(parts ...string) string {
	return filepath.Join(s.home, ".mono-agent", filepath.Join(parts...))
}

// The files that each service has to itself.
const (
	recordFile = "service.json"
	reportFile = "report.json"
	// binaryLink is the one path that the definition names, whatever release it leads to.
	binaryLink = "mono-agent"
	// clearFile asks the next process to clear the sessions. Only it can: nobody else gets the ledger between two hosts.
	clearFile      = "clear-sessions"
	commandLock    = "command.lock"
	processLock    = "process.lock"
	supervisorLock = "supervisor.lock"
)

func (s *Service) file(name string) string { return s.shared("services", s.name(), name) }

// The hidden commands through which a manager reaches Run and Supervise.
const (
	RunCommand       = "service-run"
	SuperviseCommand = "service-supervise"
)

func (s *Service) argv(command string) []string {
	if s.hash == consoleName {
		return []string{s.file(binaryLink), consoleName, command}
	}
	return []string{s.file(binaryLink), command, "--config", s.configPath}
}
