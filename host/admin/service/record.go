package service

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxFileBytes = 1 << 20

// record is what start settled on. It holds no secret.
type record struct {
	Manager    Manager  `json:"manager"`
	ConfigPath string   `json:"configPath"`
	EnvFile    string   `json:"envFile,omitempty"`
	Environ    []string `json:"environ"`
	// Digest is that of the private copy of the binary.
	Digest string `json:"digest"`
	// LaunchdSession is the plist's LimitLoadToSessionType. It is empty for the domain gui/UID.
	LaunchdSession string `json:"launchdSession,omitempty"`
}

// report is the service process's word on how its start went.
type report struct {
	PID int `json:"pid"`
	// Ready means that a host is running, and that its config has been kept if it is good.
	Ready bool `json:"ready,omitempty"`
	// Error is why no host is running.
	Error string `json:"error,omitempty"`
	// Rejected is why the host runs the last good config.
	Rejected string `json:"rejected,omitempty"`
}

func (s *Service) newRecord() record {
	return record{ConfigPath: s.configPath, EnvFile: s.envFile, Environ: operational(s.shell)}
}

// installed also knows a service by its definition alone, so that one whose record was deleted can be stopped.
func (s *Service) installed() (record, bool) {
	if !filepath.IsAbs(s.home) {
		return s.newRecord(), false
	}
	var saved record
	if readJSON(s.file(recordFile), &saved) == nil {
		return saved, true
	}
	found := s.newRecord()
	found.LaunchdSession = launchd{service: s}.readSession()
	for _, found.Manager = range []Manager{Launchd, Systemd} {
		if _, err := os.Stat(s.managerOf(found).path()); err == nil {
			return found, true
		}
	}
	found.Manager = Detached
	return found, lockHolder(s.file(supervisorLock)) != 0 || lockHolder(s.file(processLock)) != 0
}

// nextRecord is the record of a start from this shell.
func (s *Service) nextRecord(installed record) record {
	next := s.newRecord()
	next.Manager, next.EnvFile = installed.Manager, cmp.Or(s.envFile, installed.EnvFile)
	next.LaunchdSession = installed.LaunchdSession
	return next
}

// lastReport is that of the latest process, which may have died since.
func (s *Service) lastReport() (last report) {
	_ = readJSON(s.file(reportFile), &last) // no process has got that far
	return last
}

func readJSON(path string, into any) error {
	text, err := textutil.Read(path, maxFileBytes)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

func remove(paths ...string) error {
	var errs []error
	for _, path := range paths {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
