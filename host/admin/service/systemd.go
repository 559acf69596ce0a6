package service

import (
	"context"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

type systemd struct {
	service *Service
	record  record
}

func (m systemd) name() string { return m.service.name() + ".service" }

func (m systemd) path() string {
	return filepath.Join(m.service.home, ".config", "systemd", "user", m.name())
}

// A shell starts the program because systemd refuses one whose path has a quote or a backslash, but takes any argument.
// KillMode=mixed lets the host end its own children in order, and OOMPolicy=continue spares it when one runs out of memory.
const unitTemplate = `# Written by mono-agent start, and replaced by mono-agent restart. Put changes in a drop-in.
[Unit]
Description=mono-agent (%s)
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
Environment=%s
Environment=%s
Restart=always
RestartSec=%.0f
TimeoutStopSec=%.0f
KillMode=mixed
OOMPolicy=continue

[Install]
WantedBy=default.target
`

func (m systemd) definition() []byte {
	var words []string
	for _, word := range append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, m.service.argv(RunCommand)...) {
		words = append(words, unitQuote(strings.ReplaceAll(word, "$", "$$")))
	}
	return fmt.Appendf(nil, unitTemplate, strings.ReplaceAll(m.service.description(), "%", "%%"), strings.Join(words, " "),
		unitQuote("HOME="+m.service.home), unitQuote("PATH="+getenv(m.record.Environ, "PATH")), respawnDelay.Seconds(), exitTimeout.Seconds())
}

func unitQuote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

func (m systemd) control(ctx context.Context, args ...string) (string, error) {
	environ := m.record.Environ
	// su and cron leave this unset. With a borrowed HOME, the account's own manager is not the one meant.
	if getenv(environ, "XDG_RUNTIME_DIR") == "" {
		if account, err := user.Current(); err == nil && account.HomeDir == m.service.home {
			environ = append(slices.Clone(environ), "XDG_RUNTIME_DIR=/run/user/"+account.Uid)
		}
	}
	return control(ctx, environ, "systemctl", append([]string{"--user"}, args...)...)
}

func (m systemd) probe(ctx context.Context) (job, error) {
	text, err := m.control(ctx, "show", m.name(), "--property=ActiveState,MainPID,ExecMainCode,ExecMainStatus")
	if err != nil {
		return job{}, err
	}
	unit := properties(text, "")
	// In a chroot, and under the stand-ins that some containers have, systemctl succeeds and says nothing.
	if unit["ActiveState"] == "" {
		return job{}, fmt.Errorf("systemctl gave no state for %s", m.name())
	}
	found := job{loaded: unit["ActiveState"] != "inactive" && unit["ActiveState"] != "failed"}
	found.pid, _ = strconv.Atoi(unit["MainPID"])
	switch unit["ExecMainCode"] {
	case "1":
		found.lastExit = "exit code " + unit["ExecMainStatus"]
	case "2", "3":
		found.lastExit = "signal " + unit["ExecMainStatus"]
	}
	return found, nil
}

func (m systemd) load(ctx context.Context) error {
	if err := m.adopt(ctx, true); err != nil {
		return err
	}
	_, err := m.control(ctx, "start", m.name())
	return err
}

// adopt enables the unit by its path, which links it in if the manager looks for units elsewhere.
func (m systemd) adopt(ctx context.Context, _ bool) error {
	_, err := m.control(ctx, "enable", "--no-reload", m.path())
	if err == nil {
		_, err = m.control(ctx, "daemon-reload")
	}
	return err
}

func (m systemd) unload(ctx context.Context) error {
	const notLoaded = 5
	// This fails for a unit whose file is gone, which no login starts either.
	_, _ = m.control(ctx, "disable", "--no-reload", m.name())
	if _, err := m.control(ctx, "stop", m.name()); err != nil && exitCode(err) != notLoaded {
		return err
	}
	_, _ = m.control(ctx, "reset-failed", m.name()) // only a unit that had to be killed has failed
	return nil
}

// lingerDir is where logind marks the users whose manager outlives their sessions.
const lingerDir = "/var/lib/systemd/linger"

func lingerFinding(dir string) []Finding {
	account, err := user.Current()
	if err != nil || exists(filepath.Join(dir, account.Username)) {
		return nil
	}
	return []Finding{{
		ID:      "linger",
		Message: "lingering is off, so the agent stops when you log out and does not start at boot",
		Fix:     "Run `loginctl enable-linger " + account.Username + "`.",
	}}
}
