package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"howett.net/plist"
)

// The exit codes of launchctl that are not the end of the matter.
const (
	launchdNoProcess  = 3
	launchdIOError    = 5
	launchdInProgress = 36
	launchdAlready    = 37
	launchdNoService  = 113
	// Either of these is the answer about gui/UID while the user is not logged in at the screen.
	launchdNoDomain          = 112
	launchdUnsupportedDomain = 125
)

// backgroundSession is the session type of the domain user/UID, which exists for an SSH login too.
// Without LimitLoadToSessionType a job loads only in gui/UID.
const backgroundSession = "Background"

func isDomainMissing(err error) bool {
	return exitCode(err) == launchdNoDomain || exitCode(err) == launchdUnsupportedDomain
}

type launchd struct {
	service *Service
	record  record
}

func (m launchd) name() string { return "com.mono-agent." + m.service.hash }

func (m launchd) path() string {
	return filepath.Join(m.service.home, "Library", "LaunchAgents", m.name()+".plist")
}

func (m launchd) domain() string {
	if m.record.LaunchdSession == backgroundSession {
		return "user/" + strconv.Itoa(os.Getuid())
	}
	return "gui/" + strconv.Itoa(os.Getuid())
}

// selectSession returns the session type of the first domain that exists. It prefers gui/UID, because only there can
// macOS ask the user for a privacy grant.
func (m launchd) selectSession(ctx context.Context) (session string, err error) {
	m.record.LaunchdSession = ""
	if _, err = m.control(ctx, "print", m.domain()); isDomainMissing(err) {
		m.record.LaunchdSession = backgroundSession
		_, err = m.control(ctx, "print", m.domain())
	}
	return m.record.LaunchdSession, err
}

// readSession returns the session type in the installed plist, which is empty if it has none.
func (m launchd) readSession() string {
	var keys struct{ LimitLoadToSessionType string }
	if data, err := os.ReadFile(m.path()); err == nil {
		_, _ = plist.Unmarshal(data, &keys) // an unreadable plist is reported as drift
	}
	return keys.LimitLoadToSessionType
}

func (m launchd) target() string { return m.domain() + "/" + m.name() }

// definition names no output file, since launchd would let one grow without limit.
func (m launchd) definition() []byte {
	keys := map[string]any{
		"Label":                m.name(),
		"ProgramArguments":     m.service.argv(RunCommand),
		"EnvironmentVariables": map[string]string{"HOME": m.service.home, "PATH": getenv(m.record.Environ, "PATH")},
		"RunAtLoad":            true,
		"KeepAlive":            true,
		"ThrottleInterval":     int(respawnDelay.Seconds()),
		"ExitTimeOut":          int(exitTimeout.Seconds()),
		// launchd throttles the CPU and I/O of any other type, and of its child processes.
		"ProcessType": "Interactive",
	}
	if m.record.LaunchdSession != "" {
		keys["LimitLoadToSessionType"] = m.record.LaunchdSession
	}
	text, _ := plist.MarshalIndent(keys, plist.XMLFormat, "\t") // these types always encode
	return append(text, '\n')
}

func (m launchd) control(ctx context.Context, args ...string) (string, error) {
	return control(ctx, m.record.Environ, "launchctl", args...)
}

func (m launchd) probe(ctx context.Context) (job, error) {
	text, err := m.control(ctx, "print", m.target())
	if exitCode(err) == launchdNoService || isDomainMissing(err) {
		return job{}, nil
	}
	if err != nil {
		return job{}, err
	}
	printed := properties(text, "\t")
	found := job{loaded: true}
	found.pid, _ = strconv.Atoi(printed["pid"])
	if signal := printed["last terminating signal"]; signal != "" {
		found.lastExit = "signal " + signal
	} else if code := printed["last exit code"]; code != "" && code != "(never exited)" {
		found.lastExit = "exit code " + code
	}
	return found, nil
}

func (m launchd) load(ctx context.Context) error {
	if _, err := m.control(ctx, "enable", m.target()); err != nil {
		return err
	}
	// launchd refuses a label for some seconds after it was booted out.
	var err error
	poll(ctx, exitTimeout, func() bool {
		_, err = m.control(ctx, "bootstrap", m.domain(), m.path())
		return exitCode(err) != launchdIOError && exitCode(err) != launchdAlready
	})
	if err != nil {
		return err
	}
	// RunAtLoad is sometimes put off. This fails if the job is already starting, and readiness is proven either way.
	_, _ = m.control(ctx, "kickstart", m.target())
	return nil
}

// adopt has to boot the job out, since launchd reads a plist only once. Nothing may stop it halfway.
func (m launchd) adopt(ctx context.Context, changed bool) error {
	if !changed {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if err := m.unload(ctx); err != nil {
		return err
	}
	return m.load(ctx)
}

func (m launchd) unload(ctx context.Context) error {
	_, err := m.control(ctx, "bootout", m.target())
	if isDomainMissing(err) {
		return nil
	}
	if code := exitCode(err); err != nil && code != launchdNoProcess && code != launchdInProgress && code != launchdNoService {
		return err
	}
	// bootout returns while the process is still exiting.
	if !poll(ctx, exitTimeout+killTimeout, func() bool {
		_, err := m.control(ctx, "print", m.target())
		return exitCode(err) == launchdNoService
	}) {
		return fmt.Errorf("launchd still has %s after booting it out", m.name())
	}
	return nil
}
