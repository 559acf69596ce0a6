package service_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const systemdProgram = "/lib/systemd/systemd"

// bootSystemd starts a real systemd --user that knows no unit of the machine's. It shares our pids, so tests can signal its children.
func bootSystemd(r *rig) (reboot func()) {
	for _, program := range []string{systemdProgram, "systemctl", "bwrap"} {
		if _, err := exec.LookPath(program); err != nil {
			r.t.Skipf("needs the packages systemd and bubblewrap: %v", err)
		}
	}
	r.offer("systemctl", must(exec.LookPath("systemctl")))
	cgroup := newCgroup(r)
	units := filepath.Join(r.root, "units")
	must(0, os.Mkdir(units, 0o700))
	for name, text := range map[string]string{
		"default.target": "", "basic.target": "", "shutdown.target": "DefaultDependencies=no\n",
		"exit.target":   "DefaultDependencies=no\nRequires=leave.service\nAllowIsolate=yes\n",
		"leave.service": "DefaultDependencies=no\nRequires=shutdown.target\nAfter=shutdown.target\nSuccessAction=exit-force\n[Service]\nSlice=-.slice\n",
	} {
		must(0, os.WriteFile(filepath.Join(units, name), []byte("[Unit]\nDescription=test\n"+text), 0o600))
	}
	jail := []string{
		"--unshare-cgroup", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/tmp", "/tmp", "--bind", "/proc", "/proc",
		"--tmpfs", "/run", "--dir", "/run/systemd/system", "--bind", cgroup, "/sys/fs/cgroup",
	}
	if output, err := exec.Command("bwrap", append(jail, "true")...).CombinedOutput(); err != nil {
		r.t.Skipf("bubblewrap cannot make namespaces here: %s", output)
	}
	systemctl := func(args ...string) string {
		command := exec.Command("systemctl", append([]string{"--user"}, args...)...)
		command.Env = r.environ
		output, _ := command.Output() // silence is answer enough
		return string(output)
	}
	var manager *exec.Cmd
	boot := func() {
		manager = exec.Command("/bin/sh", slices.Concat(
			[]string{"-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, cgroup, must(exec.LookPath("bwrap"))},
			jail, []string{systemdProgram, "--user", "--log-target=null"})...)
		manager.Env = append(slices.Clone(r.environ), "FROM_THE_MANAGER=1",
			"SYSTEMD_UNIT_PATH="+filepath.Join(r.home, ".config/systemd/user")+":"+units,
			"SYSTEMD_GENERATOR_PATH=/nonexistent", "SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/nonexistent")
		must(0, manager.Start())
		eventually(r.t, "systemd is up", func() bool { return systemctl("is-active", "default.target") == "active\n" })
	}
	halt := func() {
		systemctl("exit")
		defer time.AfterFunc(patience, func() { _ = manager.Process.Kill() }).Stop()
		if err := manager.Wait(); err != nil {
			r.t.Errorf("systemd did not exit cleanly: %v", err)
		}
		emptyCgroup(r, cgroup)
	}
	boot()
	r.t.Cleanup(halt)
	return func() { halt(); boot() }
}

// newCgroup makes one below this process's own.
func newCgroup(r *rig) string {
	own, _ := os.ReadFile("/proc/self/cgroup") // the mkdir below is the test
	_, path, _ := strings.Cut("\n"+string(own), "\n0::")
	for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		parent := filepath.Join(mount, strings.TrimSpace(path))
		cgroup := filepath.Join(parent, "mono-agent-test-"+filepath.Base(r.root))
		if _, err := os.Stat(filepath.Join(parent, "cgroup.controllers")); err == nil && os.Mkdir(cgroup, 0o755) == nil {
			r.t.Cleanup(func() { must(0, syscall.Rmdir(cgroup)) })
			return cgroup
		}
	}
	r.t.Skip("needs a cgroup v2 that this user may write: run as root, or under `systemd-run --scope -p Delegate=yes`")
	return ""
}

// emptyCgroup removes the groups that systemd made, which the kernel allows only once they have no process.
func emptyCgroup(r *rig, cgroup string) {
	var groups []string
	must(0, filepath.WalkDir(cgroup, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != cgroup {
			groups = append(groups, path)
		}
		return err
	}))
	for _, group := range slices.Backward(groups) {
		eventually(r.t, fmt.Sprintf("%s is empty", group), func() bool { return syscall.Rmdir(group) == nil })
	}
}
