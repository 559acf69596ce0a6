package service

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/service/internal/logfile"
)

// Finding is something about a service that its owner should put right.
type Finding struct {
	// ID is startup, last-good, drift, stale-binary, linger, detached, log-size, shell-only or no-model.
	ID string `json:"id"`
	// Broken means that the agent is not answering. Any other finding is a warning.
	Broken  bool   `json:"broken,omitempty"`
	Message string `json:"message"`
	// Fix is a sentence that says what to do.
	Fix string `json:"fix"`
}

func (f Finding) String() string { return f.Message + ". " + f.Fix }

// Findings examines an installed service, given its Status. It changes nothing.
// A running host has the last-good and drift findings among its own notices too, as their String.
func (s *Service) Findings(status Status) []Finding {
	installed, ok := s.installed()
	if !ok {
		return nil
	}
	var found []Finding
	switch last := s.lastReport(); {
	case status.State == Failing:
		found = append(found, Finding{ID: "startup", Broken: true, Message: status.Error, Fix: "Put that right, then run `mono-agent restart`."})
	case status.State == Running && last.Rejected != "":
		found = append(found, lastGoodFinding(last.Rejected))
	}
	found = append(found, s.driftFinding()...)
	if _, digest, err := ownDigest(); err == nil && installed.Digest != "" && digest != installed.Digest {
		found = append(found, Finding{ID: "stale-binary", Message: "the service runs another build of mono-agent than this one", Fix: "Run `mono-agent restart` to change to this one."})
	}
	switch installed.Manager {
	case Systemd:
		found = append(found, lingerFinding(lingerDir)...)
	case Detached:
		found = append(found, Finding{
			ID:      "detached",
			Message: "neither launchd nor systemd --user answered, so the agent is a detached process and does not survive a reboot",
			Fix:     "Run `mono-agent start` after each boot.",
		})
	}
	for _, file := range s.LogFiles() {
		// The file in use passes the limit for a moment before it is rotated.
		if file.Bytes > 2*logfile.MaxBytes {
			found = append(found, Finding{ID: "log-size", Message: fmt.Sprintf("%s has grown to %d MiB", file.Path, file.Bytes>>20), Fix: "Delete it, and run `mono-agent restart`."})
		}
	}
	return found
}

// ShellFindings names the keys and overrides that the caller's environment has and the service would lack.
// A Broken one is why Start would refuse.
func (s *Service) ShellFindings() []Finding {
	installed, _ := s.installed()
	_, found, err := s.preflight(s.nextRecord(installed))
	if refusal, ok := errors.AsType[shellOnlyError](err); ok {
		return []Finding{refusal.Finding}
	}
	return found
}

// LogFile is one file of the log.
type LogFile struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// LogFiles lists the files of the log that exist, newest first.
func (s *Service) LogFiles() []LogFile {
	var files []LogFile
	for _, path := range logfile.Paths(s.LogPath()) {
		if info, err := os.Stat(path); err == nil {
			files = append(files, LogFile{path, info.Size()})
		}
	}
	return files
}

func lastGoodFinding(rejected string) Finding {
	return Finding{
		ID:      "last-good",
		Message: "the agent is running the last good config, because the present one was refused: " + strings.TrimSuffix(rejected, "."),
		Fix:     "Once that is put right, run `mono-agent reload`.",
	}
}

// driftFinding takes no lock, so the service process can call it too.
func (s *Service) driftFinding() []Finding {
	var installed record
	changed := ""
	switch {
	case readJSON(s.file(recordFile), &installed) != nil:
		changed = s.file(recordFile)
	case !exists(s.file(binaryLink)):
		changed = s.file(binaryLink)
	case drifted(s.managerOf(installed)):
		changed = s.managerOf(installed).path()
	default:
		return nil
	}
	return []Finding{{ID: "drift", Message: "the service's definition has drifted: " + changed + " was changed or removed", Fix: "Run `mono-agent restart` to write it again."}}
}
