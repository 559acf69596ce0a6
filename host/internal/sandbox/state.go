package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mono-agent/mono-agent/host/internal/process"
)

// The values of State.Effective.
const (
	Native  = "native"
	Blocked = "blocked"
	Unsafe  = "unsafe-host-process"
	Off     = "off"
)

const probeTimeout = 20 * time.Second

// State says what happens to commands. Cause and Fix are set when there is no working engine.
type State struct {
	Effective string `json:"effective"`
	Engine    string `json:"engine,omitempty"`
	Cause     string `json:"cause,omitempty"`
	Fix       string `json:"fix,omitempty"`
}

type probed struct {
	State
	program string
}

// State probes the engine on first use, with a real run, and keeps the answer.
func (s *Sandbox) State() State { return s.probed().State }

func (s *Sandbox) probe() probed {
	if s.policy == nil {
		return probed{Effective: Off}
	}
	keepDescriptorsFromChildren()
	p := s.probeEngine()
	switch c := s.options.Config; {
	case p.Cause == "":
		p.Effective = Native
	case c.Fallback == Unsafe && c.UnsafeAllowHostProcess:
		p.Effective = Unsafe
	default:
		p.Effective = Blocked
	}
	return p
}

func (s *Sandbox) probeEngine() probed {
	if s.goos == darwin {
		p := probed{State{Engine: "sandbox-exec"}, sandboxExec}
		if err := try(sandboxExec, "-p", profileStart+"(allow file-read*)", "/usr/bin/true"); err != nil {
			p.Cause, p.Fix = "sandbox-exec does not work: "+err.Error(), "Start mono-agent outside any other sandbox: macOS does not nest them."
		}
		return p
	}
	p := probed{Engine: "bubblewrap"}
	var err error
	if p.program, err = process.LookPath("bwrap", "/", s.options.Environ); err != nil {
		p.Cause, p.Fix = "bubblewrap (bwrap) is not on the PATH", installFix(readText("/etc/os-release"))
	} else if s.policy.passesWritable(p.program) && unix.Access(filepath.Dir(p.program), unix.W_OK) == nil {
		p.Cause, p.Fix = p.program+" lies in a writable root, where a command could replace it", "Take its folder out of sandbox.writableRoots or the PATH."
	} else if err := try(append(s.isolation(p.program), "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--", "/bin/sh", "-c", ":")...); err != nil {
		p.Cause, p.Fix = "bubblewrap is installed but does not work: "+err.Error(), deniedFix(p.program, readText)
	}
	return p
}

// keepDescriptorsFromChildren covers the files that the host's own parent left open. Go would pass them on,
// and an open file is beyond the reach of any sandbox.
func keepDescriptorsFromChildren() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
}

func try(argv ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	_, err := run(ctx, process.Command{Argv: argv, Dir: "/"})
	return err
}

// run returns what a command printed, and an error unless it succeeded.
func run(ctx context.Context, c process.Command) (string, error) {
	result, err := process.Run(ctx, c)
	output := strings.TrimSpace(string(result.Output.Head))
	switch {
	case err != nil:
		return "", err
	case result.Stopped:
		return output, errors.New("it did not finish in time")
	case result.Exit.Code != 0:
		return output, fmt.Errorf("%.300s", cmp.Or(output, result.Exit.String()))
	}
	return output, nil
}

func installFix(osRelease string) string {
	lines := strings.Split(strings.NewReplacer(`"`, "", "'", "").Replace(osRelease), "\n")
	commands := map[string]string{
		"debian": "apt-get install", "ubuntu": "apt-get install", "fedora": "dnf install", "rhel": "dnf install",
		"arch": "pacman -S", "suse": "zypper install", "alpine": "apk add", "void": "xbps-install", "gentoo": "emerge",
	}
	for _, id := range slices.Concat(strings.Fields(variable(lines, "ID")), strings.Fields(variable(lines, "ID_LIKE"))) {
		if command, ok := commands[id]; ok {
			return "Run this, then restart the agent: sudo " + command + " bubblewrap"
		}
	}
	return "Install the package bubblewrap, then restart the agent."
}

// deniedFix finds the setting that keeps bubblewrap from making namespaces.
func deniedFix(program string, read func(path string) string) string {
	switch {
	case read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces, as on Ubuntu 24.04. Allow them for bwrap, then restart the agent:\n" +
			"echo 'abi <abi/4.0>, profile bwrap " + resolve(program) + " flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap\n" +
			"sudo apparmor_parser -r /etc/apparmor.d/bwrap"
	case read("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		return "Allow user namespaces, then restart the agent: sudo sysctl -w kernel.unprivileged_userns_clone=1"
	case read("/proc/sys/user/max_user_namespaces") == "0":
		return "Allow user namespaces, then restart the agent: sudo sysctl -w user.max_user_namespaces=15000"
	}
	return "bubblewrap has to make namespaces and mount /proc, which containers and hardened services forbid by default. " +
		`Allow that, or set sandbox.mode to "off" if the container is confinement enough.`
}

func readText(path string) string {
	data, _ := os.ReadFile(path) // A setting that is not there is not the cause.
	return strings.TrimSpace(string(data))
}
